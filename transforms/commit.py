"""Stage in the step that reads, gather the parts' names, then commit."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.utils.windowed_value import WindowedValue

from beam_events.accounting import Measure, Tally
from beam_events.delivery.committer import Committer, staging_folder
from beam_events.delivery.settings import Delivery
from beam_events.delivery.staging import Encoder, Staged, Stager, unless_spoiled
from beam_events.ledger.state import Ledger
from transforms.step import PCollection, report


class InWindow(NamedTuple):
    """An element whose files must be those of this span of time, in milliseconds."""

    element: Any
    window: tuple[int, int]


class CommitEachWindow(beam.PTransform):
    """All of a window's pane is one commit, however many workers shared it. Returns finished paths.

    So a file's records and its receipt are committed together, and a job that starts afresh neither loses
    nor doubles any. With `keep_open`, the windows only gather: files stay open until they are full or due.
    A window with a `Spoiled` in it delivers nothing, and its inputs stay pending.
    """

    def __init__(
        self, delivery: Delivery, encode: Encoder, keep_open: bool = True, merge_windows: bool = False
    ) -> None:
        super().__init__()
        self._delivery = delivery
        self._stage, self._commit = _StageFn(delivery, encode), _CommitFn(delivery, keep_open, merge_windows)

    def expand(self, elements: PCollection) -> PCollection:
        return (
            elements
            | "Stage" >> beam.ParDo(self._stage).with_output_types(tuple[str, Any])
            | "Gather" >> beam.GroupByKey()
            | "Commit" >> beam.ParDo(self._commit)
        )

    def display_data(self) -> dict[str, str]:
        return {"output": str(self._delivery.output)}


class _StageFn(beam.DoFn):
    def __init__(self, delivery: Delivery, encode: Encoder) -> None:
        self._delivery, self._encode = delivery, encode

    def start_bundle(self) -> None:
        self._stagers: dict[Any, Stager] = {}
        self._timestamps: dict[Any, Any] = {}

    def process(
        self, element: Any, at: Any = beam.DoFn.WindowParam, timestamp: Any = beam.DoFn.TimestampParam
    ) -> Iterable[tuple[str, Any]]:
        if at not in self._stagers:
            self._stagers[at] = Stager(self._delivery, staging_folder(self._delivery), self._encode)
        self._stagers[at].add(*element if isinstance(element, InWindow) else [element])
        self._timestamps[at] = max(self._timestamps.get(at, timestamp), timestamp)
        return ()

    def finish_bundle(self) -> Iterator[Any]:
        for at, stager in self._stagers.items():
            staged = stager.finish()
            report(_written(staged))
            yield WindowedValue(("", staged), self._timestamps[at], [at])


def _written(staged: Staged) -> Tally:
    written = Tally("")
    for group, parts in staged.parts.items():
        if group.destination is not None:
            written.add(group.destination, Measure.WRITTEN, sum(part.records for part in parts))
    return written


class _CommitFn(beam.DoFn):
    def __init__(self, delivery: Delivery, keep_open: bool, merge_windows: bool) -> None:
        self._delivery, self._keep_open, self._merge_windows = delivery, keep_open, merge_windows

    def setup(self) -> None:
        self._committer = Committer(self._delivery, Ledger.at(self._delivery.state))

    def process(self, gathered: tuple[str, Iterable[Any]]) -> Iterable[str]:
        bundles = unless_spoiled(list(gathered[1]))
        published = self._committer.commit(bundles, self._keep_open, self._merge_windows)
        for receipt in (receipt for bundle in bundles for receipt in bundle.receipts if receipt.problem):
            logging.getLogger("beam_events.inputs").warning("%s: %s", receipt.path, receipt.problem)
        return [file.finished for file in published if file.destination is not None]
