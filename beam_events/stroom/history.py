"""Carries what records have put on to the later records of their input, however the input was divided."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise

from beam_events.errors import UnreadableInput
from beam_events.stroom.memory import Memory
from beam_events.stroom.rereading import Rereader
from beam_events.xml.batch import Batch
from beam_events.xslt.documents import Result

Run = Callable[[Batch, Memory], Sequence[Result]]
"""Runs the stylesheet on each record of a batch in turn, starting from a memory."""


class History:
    """Where the last batch left off. Each thread needs its own."""

    def __init__(self, run: Run, rereader: Rereader | None) -> None:
        self._run, self._rereader = run, rereader
        self._input: object = None
        self._last = 0
        self._memory = Memory({}, is_whole=True)

    def run(self, batch: Batch) -> Sequence[Result]:
        origin, numbers = batch.origin, batch.numbers
        this_input = (origin.source, origin.input_id, dict(origin.meta))
        if this_input != self._input or numbers[0] <= self._last:
            self._input, self._last, self._memory = this_input, 0, Memory({}, is_whole=True)
        try:
            return [result for stretch in self._stretches(batch) for result in self._run_stretch(stretch)]
        except BaseException:
            self._input = None
            raise

    def _run_stretch(self, batch: Batch) -> Sequence[Result]:
        if batch.numbers[0] != self._last + 1 and not self._catch_up(batch):
            # Any of the records that were missed may have changed any value.
            self._memory = Memory({}, is_whole=False)
        return self._advance(batch)

    def _advance(self, batch: Batch) -> Sequence[Result]:
        results = self._run(batch, self._memory)
        for result in results:
            self._memory.values.update(result.puts)
        self._last = batch.numbers[-1]
        return results

    def _catch_up(self, batch: Batch) -> bool:
        """Runs the records that come before the batch, for their puts alone. False if they cannot be had."""
        if not self._rereader:
            return False
        with suppress(FileNotFoundError, KeyError, UnreadableInput):
            for earlier in self._rereader.batches(batch.origin, self._last):
                if before := bisect_left(earlier.numbers, batch.numbers[0]):
                    self._advance(earlier.take(range(before)))
                if before < len(earlier):
                    return earlier.records[before] == batch.records[0]  # else it is another file by now
        return False

    def _stretches(self, batch: Batch) -> list[Batch]:
        """Cuts a batch where records are missing. Among records as read, those are the parser's rejects."""
        if self._rereader and not batch.origin.replay:
            return [batch]
        numbers = batch.numbers
        starts = [at for at in range(len(batch)) if at == 0 or numbers[at] != numbers[at - 1] + 1]
        return [batch.take(range(start, end)) for start, end in pairwise([*starts, len(batch)])]
