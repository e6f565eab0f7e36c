"""Bytes that are searched, compared and cut at many positions at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from beam_events.units import MIB

Positions = NDArray[np.intp]
Mask = NDArray[np.bool_]
Pieces = Any
"""An Arrow array of bytes."""

LESS, GREATER, SLASH, BANG, QUERY = b"<>/!?"
# Arrow's own allocator would keep a second store of freed memory, beside that of numpy's arrays.
_POOL = pa.system_memory_pool()
_ENDS_A_NAME = np.isin(np.arange(256), list(b" \t\r\n/>"))

# glibc keeps freed memory in proportion to the largest block that it has seen freed. Without this, it hands
# each block's arrays back to the system, and faulting them in again costs more than all the work here.
np.empty(16 * MIB, np.uint8)


class Buffer:
    """Bytes that can be compared at many positions at once."""

    def __init__(self, data: bytes | memoryview) -> None:
        self.data = data
        self.bytes = np.frombuffer(data, np.uint8)

    def positions_of(self, character: bytes) -> Positions:
        return np.flatnonzero(self.bytes == ord(character))

    def at(self, positions: Positions, offset: int = 0) -> NDArray[np.uint8]:
        """Past the end, this gives the last byte."""
        return self.bytes[min(offset, len(self.data) - 1) :].take(positions, mode="clip")

    def has_name(self, positions: Positions, name: bytes, offset: int) -> Mask:
        """Whether exactly `name` stands `offset` bytes after each position."""
        size = offset + len(name)
        if len(self.data) <= size:
            return np.zeros(len(positions), bool)
        # Each item of this view is the text that starts at one byte, so that one comparison tests a name.
        texts = np.ndarray(len(self.data) - size, f"S{len(name)}", self.data, offset, (1,))
        found: Mask = (positions < len(texts)) & _ENDS_A_NAME.take(self.at(positions, size))
        found[found] = texts[positions[found]] == name
        return found

    def between(self, edges: Positions) -> Pieces:
        """The bytes from each edge to the next, without a copy."""
        assert (edges[1:] >= edges[:-1]).all(), "Arrow would read outside the data"
        buffers = [None, pa.py_buffer(edges), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(pa.large_binary(), len(edges) - 1, buffers)

    def spans(self, starts: Positions, ends: Positions) -> "Gathered":
        """The bytes from each start to its end. The spans are in order, and do not overlap."""
        edges = np.zeros(2 * len(starts) + 1, np.intp)
        edges[1::2], edges[2::2] = starts, ends
        return Gathered(taken(self.between(edges), np.arange(1, len(edges), 2)))


class Gathered(Buffer):
    """Pieces side by side."""

    def __init__(self, pieces: Pieces) -> None:
        _, edges, data = pieces.buffers()
        self.pieces = pieces
        self.edges: Positions = np.frombuffer(edges, np.intp, len(pieces) + 1)
        super().__init__(memoryview(data)[: self.edges[-1]])


def taken(pieces: Pieces, indices: Positions) -> Pieces:
    # pa.array would look for pandas first.
    places = pa.Array.from_buffers(pa.int64(), len(indices), [None, pa.py_buffer(indices)])
    return pc.call_function("array_take", [pieces, places], memory_pool=_POOL)


def pieces_of(texts: Sequence[bytes]) -> Pieces:
    return Buffer(b"".join(texts)).between(np.cumsum([0, *map(len, texts)]))


_NOTHING = pieces_of([b""])[0]


def joined(*columns: Pieces) -> Gathered:
    """The pieces in each row, as one."""
    return Gathered(pc.binary_join_element_wise(*columns, _NOTHING, memory_pool=_POOL))


def distinct(pieces: Pieces) -> tuple[Pieces, Positions]:
    """In the order in which they first occur, and for each piece its index among them."""
    encoded = pc.dictionary_encode(pieces, memory_pool=_POOL)
    return encoded.dictionary, np.frombuffer(encoded.indices.buffers()[1], np.int32, len(pieces)).astype(
        np.intp
    )


def ranges(starts: Positions, sizes: Positions) -> Positions:
    """The numbers from each start up to start + size, one range after another."""
    shifts: Positions = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    return shifts + np.arange(len(shifts))
