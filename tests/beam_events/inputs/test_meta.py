import zipfile

import pytest

from beam_events.errors import UnreadableInput
from beam_events.inputs.meta import read_meta


@pytest.mark.parametrize("name", ["a.meta", "a.log.meta", "a.log.gz.meta"])
def test_beside_the_data(tmp_path, name):
    (tmp_path / name).write_bytes(b"\xef\xbb\xbffeed: WEB\r\n\r\nAt:09:00\nAuthorization:Bearer x\n")
    assert read_meta(str(tmp_path / "a.log.gz")) == {"Feed": "WEB", "At": "09:00"}
    assert read_meta(str(tmp_path / "b.log")) == {}


def test_a_member_of_a_zip_overrides_the_zip(tmp_path):
    (tmp_path / "a.meta").write_text("Site:north\nTeam:red\n")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("001.hdr", "SITE:south\n")
    assert read_meta(str(tmp_path / "a.zip"), "001.dat") == {"SITE": "south", "Team": "red"}


def test_the_size_is_limited(tmp_path):
    (tmp_path / "a.meta").write_text("k:" + "v" * 70_000)
    with pytest.raises(UnreadableInput, match="is larger than 64 KiB"):
        read_meta(str(tmp_path / "a.log"))
