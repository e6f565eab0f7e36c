import random
from dataclasses import replace

import pytest

from beam_events.accounting import Origin, Replay
from beam_events.stroom.rereading import Rereader, read_batches
from beam_events.xml.batch import Batch
from beam_events.xml.reader import XmlFormat
from beam_events.xslt.selector import XsltSelector
from tests.beam_events.stroom.calling import batch_of, each_record, evaluate, run, value_of
from tests.support import document, write

COUNTER = (
    """<xsl:variable name="n" select="xs:integer((s:get('n'), 0)[1]) + 1"/>"""
    + value_of("s:put('n', string($n)), a[. != ''] ! s:put('heading', .)")
    + value_of("$n, s:get('heading')")
)
OUT_OF_REACH = "rejected: stroom:get: this record has not put 'n', and the records before it are out of reach"


def batches_in(path, block_size):
    with open(path, "rb") as raw:
        items = read_batches(XmlFormat(block_size=block_size), raw, "", Origin(str(path), "id"))
        return [item for item in items if isinstance(item, Batch)]


@pytest.fixture
def log(tmp_path):
    records = [f"<r><a>{'' if n % 7 else n}</a></r>" for n in range(30)]
    records.insert(10, "<r>&malformed;</r>")
    return write(tmp_path / "log.xml", document(records, "<in>"))


def test_within_a_record(tmp_path):
    call = (
        "s:get('never'), s:put('x', a), s:put('y', s:hash(s:get('x'))), s:get('x'), string-length(s:get('y'))"
    )
    assert evaluate(tmp_path, call, ["p", "q"]) == ["p 64", "q 64"]


def test_a_value_that_changes_between_gets_is_refused(tmp_path):
    assert evaluate(
        tmp_path, "s:put('k', a), s:get('k'), s:put('k', b), s:get('k')", [("x", "x"), ("x", "y")]
    ) == [
        "x x",
        "rejected: stroom:get: 'k' changes between two gets; use a variable or two keys",
    ]


@pytest.mark.parametrize("block_size", [20, 100, 10_000])
def test_results_do_not_depend_on_batches_their_order_or_workers(tmp_path, log, block_size):
    sheet, chance = each_record(tmp_path, COUNTER, rereader=Rereader(XmlFormat())), random.Random(block_size)
    workers, batches = [XsltSelector(sheet), XsltSelector(sheet)], batches_in(log, block_size)
    chance.shuffle(batches)
    found = {batch.numbers[0]: run(chance.choice(workers), batch) for batch in batches}
    assert [each for first in sorted(found) for each in found[first]] == [
        f"{n + 1} {n // 7 * 7}" for n in range(30)
    ]


def test_a_replay_catches_up_unless_the_input_has_changed(tmp_path, log):
    sheet = each_record(tmp_path, COUNTER, rereader=Rereader(XmlFormat()))
    (whole,) = batches_in(log, 10_000)
    again = replace(
        whole.take([7, 20]),
        origin=replace(whole.origin, replay=Replay(None, frozenset(), frozenset({"", "X"}))),
    )
    assert run(sheet, again) == ["8 7", "21 14"]
    write(log, document(["<other/>"] * 31, "<in>"))
    assert run(sheet, again) == [OUT_OF_REACH] * 2
    log.unlink()
    assert run(sheet, again) == [OUT_OF_REACH] * 2


def test_without_a_rereader_values_last_until_a_record_is_missed(tmp_path):
    selector = XsltSelector(each_record(tmp_path, COUNTER))
    assert run(selector, batch_of(["h", ""])) == ["1 h", "2 h"]
    assert run(selector, batch_of([""], first=3)) == ["3 h"]
    assert run(selector, batch_of([""], first=5)) == [OUT_OF_REACH]
