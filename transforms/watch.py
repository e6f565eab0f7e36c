"""Reading folders and buckets without end, as their files arrive."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import apache_beam as beam
from apache_beam.transforms import userstate, window
from apache_beam.transforms.periodicsequence import PeriodicSequence
from apache_beam.utils.timestamp import MAX_TIMESTAMP

from beam_events.delivery.committer import Committer
from beam_events.delivery.settings import Delivery
from beam_events.delivery.staging import Spoiled
from beam_events.errors import InputChanged
from beam_events.inputs.listing import list_inputs
from beam_events.inputs.model import InputFile
from beam_events.inputs.rounds import FILE_BYTES, rounds
from beam_events.inputs.settling import Settling
from beam_events.inputs.survey import FileReader, Range
from beam_events.ledger.state import Ledger
from transforms.read import ReadFiles
from transforms.step import PCollection

Find = Callable[[], Sequence[InputFile]]
Prepare = Callable[[Sequence[InputFile]], Sequence[InputFile]]

_SHORTEST_POLL = 0.05


class WatchFiles(beam.PTransform):
    """Gives each file of `patterns` that the ledger of `delivery` lacks, once it has settled. Unbounded.

    It starts at its one input element, and looks every `poll` seconds. The files of one look share a fixed
    window, which `CommitEachWindow` commits whole. The next are given only after that commit, so the ledger
    alone says where a restarted job goes on. While nothing arrives, it finishes the open files that are due.

    `find` gives the pending inputs in place of `patterns`. `prepare` may change those about to be given.
    """

    def __init__(
        self,
        patterns: Sequence[str],
        delivery: Delivery,
        destinations: Sequence[str],
        *,
        settle: float = 2,
        poll: float = 1,
        find: Find | None = None,
        prepare: Prepare = list,
        rest_per_listing: float = 4,
    ) -> None:
        super().__init__()
        self._poll = max(poll, _SHORTEST_POLL)
        self._look = _LookFn(
            find or _Finder(patterns, delivery, destinations), prepare, delivery, settle, rest_per_listing
        )

    def expand(self, start: PCollection) -> PCollection:
        poll = self._poll
        return (
            start
            | "From now on" >> beam.Map(lambda _: (time.time(), MAX_TIMESTAMP, poll))
            | "Tick" >> PeriodicSequence()
            | "One looker" >> beam.Map(lambda _: ("", b"")).with_output_types(tuple[str, bytes])
            | "Look" >> beam.ParDo(self._look).with_output_types(Any)
            | "Window" >> beam.WindowInto(window.FixedWindows(poll))
        )


class _SpoilingReader(FileReader):
    def read(self, *parts: Range) -> Iterator[Any]:
        try:
            yield from super().read(*parts)
        except InputChanged:
            yield from (Spoiled(part.path) for part in parts)


class ReadWatched(ReadFiles):
    """As `ReadFiles`. A file that changes meanwhile spoils its window, since a failed bundle would be
    retried for ever.
    """

    _reader_type = _SpoilingReader


@dataclass
class _Finder:
    patterns: Sequence[str]
    delivery: Delivery
    destinations: Sequence[str]

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self.delivery.state)

    def __call__(self) -> list[InputFile]:
        files = list_inputs(self.patterns, self.delivery.folders())
        return list(self._ledger.refresh().pending(files, self.destinations))


@dataclass
class _Memory:
    settling: Settling
    next_look: float = 0
    in_flight: InputFile | None = None
    """One file of the last round. Its receipt says that all of that round is committed."""


class _LookFn(beam.DoFn):
    MEMORY = userstate.ReadModifyWriteStateSpec("memory", beam.coders.PickleCoder())

    def __init__(self, find: Find, prepare: Prepare, delivery: Delivery, settle: float, rest: float) -> None:
        self._find, self._prepare, self._delivery = find, prepare, delivery
        self._settle, self._rest = settle, rest

    def setup(self) -> None:
        self._ledger = Ledger(self._delivery.state)
        self._committer = Committer(self._delivery, self._ledger)

    def process(
        self,
        _: Any,
        tick: Any = beam.DoFn.TimestampParam,
        state: Any = beam.DoFn.StateParam(MEMORY),  # noqa: B008
    ) -> list[InputFile]:
        memory = state.read() or _Memory(Settling(self._settle))
        if float(tick) < memory.next_look:
            return []
        started = time.time()
        files = self._look(memory, started)
        # A folder that is slow to list is listed less often, and ticks that queued up are passed over.
        memory.next_look = started + self._rest * (time.time() - started)
        state.write(memory)
        return files

    def _look(self, memory: _Memory, now: float) -> list[InputFile]:
        ledger = self._ledger.refresh()
        if self._committer.next_deadline() <= now:
            self._committer.commit([], keep_open=True)
        if memory.in_flight and memory.in_flight.revision == ledger.revision(memory.in_flight.path):
            return []
        settled, _ = next(rounds(memory.settling.settled(self._find(), now), FILE_BYTES), ([], True))
        memory.settling.leave_for_a_while(settled, now)
        files = list(self._prepare(settled)) if settled else []
        memory.in_flight = files[0] if files else None
        return files
