import apache_beam as beam
from apache_beam.transforms import window

from beam_events.delivery.committer import Committer
from beam_events.delivery.settings import Delivery
from beam_events.delivery.xml_encoding import encode_events
from beam_events.inputs.listing import list_inputs
from beam_events.ledger.entries import Commit
from beam_events.ledger.state import Ledger
from beam_events.xml.reader import XmlFormat
from tests.support import delivered, document, event, local_pipeline, ready_files, write
from transforms.commit import CommitEachWindow
from transforms.watch import ReadWatched


class Rewriting(XmlFormat):
    """Has `path` rewritten between the two passes over it."""

    def blocks(self, content):
        blocks = list(super().blocks(content))
        if any(b"<Id>9</Id>" in block.data for block in blocks):
            write(self.path, document([event(8)]))
        yield from blocks


def commit(tmp_path, format, second_of):
    """Reads what is pending, each file at its second. Returns the ledger."""
    delivery = Delivery.to(tmp_path / "out")
    ledger = Ledger(delivery.state).refresh()
    files = list(ledger.pending(list_inputs([tmp_path / "in"]), [""]))
    with local_pipeline() as pipeline:
        _ = (
            pipeline
            | beam.Create([files])
            | beam.FlatMap(lambda files: (window.TimestampedValue(each, second_of(each)) for each in files))
            | beam.WindowInto(window.FixedWindows(1))
            | ReadWatched(format)
            | CommitEachWindow(delivery, encode_events)
        )
    Committer(delivery, ledger).commit([])
    return ledger


def test_each_window_is_one_commit_and_they_share_a_file(tmp_path):
    for name, number in (("1a", 1), ("1b", 2), ("2a", 3)):
        write(tmp_path / "in" / name, document([event(number)]))
    ledger = commit(tmp_path, XmlFormat(), lambda file: int(file.path[-2]))
    commits = [each.receipts for each in ledger.entries() if isinstance(each, Commit) and each.receipts]
    assert sorted(sorted(each.path[-2:] for each in receipts) for receipts in commits) == [
        ["1a", "1b"],
        ["2a"],
    ]
    assert (sorted(delivered(tmp_path / "out")), len(ready_files(tmp_path / "out"))) == ([1, 2, 3], 1)


def test_a_file_that_changes_puts_off_its_window_and_no_other(tmp_path):
    for name, number in (("1a", 1), ("1b", 9), ("2a", 3)):
        write(tmp_path / "in" / name, document([event(number)]))
    format = Rewriting()
    object.__setattr__(format, "path", tmp_path / "in/1b")
    ledger = commit(tmp_path, format, lambda file: int(file.path[-2]))
    assert delivered(tmp_path / "out") == [3]
    assert ledger.revision(str(tmp_path / "in/1a")) == 1, "the watcher waits for this"
    commit(tmp_path, XmlFormat(), lambda _: 0)
    assert delivered(tmp_path / "out") == [3, 1, 8]
