"""What the first pass learns of one member: its blocks, and which earlier checkpoints it starts with."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import xxhash

from beam_events.errors import UnreadableInput
from beam_events.inputs.arrivals import Arrival
from beam_events.inputs.model import Block, Checkpoint, InputFile, Place
from beam_events.ledger.traces import Rows, Traces, editions_in


class BlockAddress(NamedTuple):
    offset: int
    size: int
    digest: int
    place: Place
    records: int
    context: Any
    following: int


class Outline:
    """Takes the blocks of one member in order."""

    def __init__(self, history: list[Checkpoint]) -> None:
        self.blocks: list[BlockAddress] = []
        self.matches: list[Checkpoint] = []
        """Shortest first, each with its records as this pass counts them."""
        self.failure: UnreadableInput | None = None
        self.seekable = False
        self.waits_until: float | None = None
        self.meta: Mapping[str, str] = {}
        self._history = history
        self._ahead = sorted(history, key=lambda checkpoint: checkpoint.length)[::-1]
        self._hash = xxhash.xxh3_128()
        self._offset, self._place = 0, Place(record=1, line=1)
        self._end = (0, self._hash.hexdigest())
        self._trailer: list[Rows] = []

    def add(self, block: Block) -> None:
        data, end = memoryview(block.data), self._offset + len(block.data)
        hashed = 0
        self.meta = block.meta or self.meta
        while self._ahead and self._ahead[-1].length <= end:
            earlier = self._ahead.pop()
            self._hash.update(data[hashed : earlier.length - self._offset])
            hashed = earlier.length - self._offset
            if earlier.records and self._hash.hexdigest() == earlier.digest:
                self.matches.append(self._counted_anew(earlier, block))
        self._hash.update(data[hashed:])
        if block.records:
            digest = xxhash.xxh3_64_intdigest(data)
            self.blocks.append(
                BlockAddress(
                    self._offset,
                    len(data),
                    digest,
                    self._place,
                    block.records,
                    block.context,
                    len(block.following),
                )
            )
            self._end = (end, self._hash.hexdigest())
        if block.traces is not None and sum(map(len, self._trailer)) < self._place.record:
            self._trailer.append(block.traces)
        lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        self._offset, self._place = end, Place(self._place.record + block.records, self._place.line + lines)

    def _counted_anew(self, earlier: Checkpoint, block: Block) -> Checkpoint:
        """Goes by the bytes that were read, since the config may have changed. A record that has grown is new."""
        earlier = earlier._replace(continued=0, continued_line=0)
        if block.spans is None:
            return earlier
        cut, records = earlier.length - self._offset, self._place.record - 1
        for start, end in block.spans:
            if start > cut or block.data[cut:end].strip():
                if half := block.data[start:cut].lstrip():
                    line = self._place.line + block.data.count(b"\n", 0, cut - len(half))
                    earlier = earlier._replace(continued=earlier.records, continued_line=line)
                break
            records += 1
        return earlier._replace(records=records)

    def taken_of(self, block: Block) -> int:
        """How many bytes of the next block an earlier run has read."""
        for earlier in self._ahead:
            size, digest = earlier.length - self._offset, self._hash.copy()
            digest.update(block.data[:size])
            if digest.hexdigest() == earlier.digest:
                return size
        return 0

    def delivered(self) -> dict[str, int]:
        return {name: match.records for match in self.matches for name in match.destinations}

    def arrivals(self, file: InputFile) -> tuple[Arrival, ...]:
        """When the records that are not new were first read."""
        earlier = self.matches
        if not earlier and (before := self._predecessor(file)):
            earlier = [before._replace(records=self._place.record - 1)]
        return tuple(Arrival(each.records, each.created) for each in earlier if each.created)

    @cached_property
    def _traces(self) -> Rows | None:
        """None also if events have been added or removed since the trailer was written."""
        rows = np.vstack(self._trailer) if self._trailer else None
        return rows if rows is not None and len(rows) == self._place.record - 1 else None

    def editions(self) -> set[tuple[int, int]]:
        return set() if self._traces is None else editions_in(self._traces)

    def traces_of(self, blocks: Sequence[BlockAddress]) -> Traces | None:
        first, end = blocks[0].place.record, blocks[-1].place.record + blocks[-1].records
        return (
            None if self._traces is None else Traces(np.arange(first, end), self._traces[first - 1 : end - 1])
        )

    def checkpoint(self, file: InputFile, member: str, destinations: tuple[str, ...]) -> Checkpoint:
        length, digest = self._end
        input_id = xxhash.xxh3_128_hexdigest(repr((file.path, member, digest)).encode())
        if before := self._predecessor(file):
            input_id = before.input_id
        own = [each for each in self._history if each.input_id == input_id]
        return Checkpoint(
            input_id,
            member,
            length,
            digest,
            self._place.record - 1,
            destinations,
            stream=own[0].stream
            if own
            else xxhash.xxh3_64_intdigest(repr((file.job, input_id)).encode()) >> 1,
            edition=max(each.edition for each in own) + bool(file.again_for) if own else 0,
            continued=before.continued if before and self.matches else 0,
            continued_line=self.matches[-1].continued_line if self.matches else 0,
        )

    def _predecessor(self, file: InputFile) -> Checkpoint | None:
        """The checkpoint of the input that this content is, or continues."""
        if not self.matches:
            # In another encoding, the same file has other content.
            return self._history[-1] if self._history and file.again_for and file.is_unchanged else None
        longest = self.matches[-1]
        has_branched = longest.length < self._end[0] and any(
            other.input_id == longest.input_id and other.length > longest.length for other in self._history
        )
        return None if has_branched and not file.is_unchanged else longest
