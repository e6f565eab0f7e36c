"""Says which raw record each translated event came from, so that a later translation can take its place.

A trace is a row of four numbers: the stream (one input of one job), its edition (how often it was rerun),
the record's position in it, and the branch, which tells apart the events that one record gave.
docs/translate.md describes the form that they take in a file.
"""

import base64
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from beam_events.errors import UnreadableInput

VERSION = 1
STREAM, EDITION, POSITION, BRANCH = range(4)
ROW_SIZE = 32
MAX_TRAILER_PER_EVENT, MAX_TRAILER_OVERHEAD = 44, 80

Rows = NDArray[np.int64]

_ROWS_PER_INSTRUCTION = 1 << 14
_INSTRUCTION = re.compile(rb"<\?beam-events-trace (\d{1,9}) ([^?]*)\?>")


@dataclass(frozen=True, eq=False)
class Traces:
    """The traces of some records of an input, by ascending record number."""

    numbers: Rows
    rows: Rows

    def of(self, numbers: Sequence[int]) -> Rows:
        return self.rows[self.numbers.searchsorted(numbers)]

    @staticmethod
    def joined(parts: Sequence["Traces | None"]) -> "Traces | None":
        """None unless every part is there."""
        if len(known := [part for part in parts if part]) < len(parts):
            return None
        return Traces(
            np.concatenate([each.numbers for each in known]), np.vstack([each.rows for each in known])
        )


def as_rows(traces: Sequence[Sequence[int]] | bytes) -> Rows:
    flat = np.frombuffer(traces, "<i8") if isinstance(traces, bytes) else np.array(traces, "<i8")
    return flat.reshape(-1, 4)


def editions_in(rows: Rows) -> set[tuple[int, int]]:
    """Each stream with each of its editions."""
    pairs = rows[:, :POSITION]
    changes = np.flatnonzero((pairs[1:] != pairs[:-1]).any(axis=1)) + 1
    return {(stream, edition) for stream, edition in (*pairs[:1].tolist(), *pairs[changes].tolist())}


def pack(rows: Rows) -> bytes:
    """Neighbours differ little, so their differences compress to almost nothing."""
    return zlib.compress(np.diff(rows, axis=0, prepend=0).T.astype("<i8").tobytes())


def unpack(packed: bytes, max_rows: int = 0) -> Rows:
    columns = np.frombuffer(zlib.decompressobj().decompress(packed, max_rows * ROW_SIZE), "<i8")
    return columns.reshape(4, -1).T.cumsum(axis=0)


def trailer(rows: Rows) -> Iterator[bytes]:
    """Processing instructions to follow the root, where no schema and no reader of events meets them."""
    for first in range(0, len(rows), _ROWS_PER_INSTRUCTION):
        packed = pack(rows[first : first + _ROWS_PER_INSTRUCTION])
        yield b"<?beam-events-trace %d %b?>\n" % (VERSION, base64.b64encode(packed))


def read_trailer(text: bytes) -> Iterator[Rows]:
    for version, encoded in _INSTRUCTION.findall(text):
        if int(version) > VERSION:
            raise UnreadableInput(f"its trace has format {int(version)}; this release reads up to {VERSION}")
        try:
            yield unpack(base64.b64decode(encoded), _ROWS_PER_INSTRUCTION)
        except (ValueError, zlib.error) as error:
            raise UnreadableInput(f"the trace after its root is damaged: {error}") from error
