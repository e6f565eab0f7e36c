from pathlib import Path

import pytest

from beam_events.claiming.backup import move_to_backup
from beam_events.claiming.claims import Claims
from beam_events.errors import RunFailed
from tests.support import write


@pytest.fixture
def claim(tmp_path):
    log = write(tmp_path / "logs" / "app.log", "ours")
    return Claims(tmp_path).take(str(log), str(tmp_path / "backup" / "app.log"))


def test_a_name_that_was_taken_after_the_claim_is_not_overwritten(claim):
    theirs = write(Path(claim.backup), "theirs")
    assert move_to_backup(claim, lambda: True)
    assert (theirs.read_text(), theirs.with_name("app_2.log").read_text()) == ("theirs", "ours")


def test_a_claim_outlasts_the_absence_of_its_folder(tmp_path, claim):
    (tmp_path / "logs").rename(tmp_path / "away")
    assert Claims(tmp_path).recover() == []
    (tmp_path / "away").rename(tmp_path / "logs")
    assert Claims(tmp_path).recover() == [claim]


def test_a_later_format_is_refused(tmp_path):
    write(tmp_path / "claimed" / "1.json", '{"version": 2}')
    with pytest.raises(RunFailed, match="has format 2; this release reads up to 1"):
        Claims(tmp_path).recover()
