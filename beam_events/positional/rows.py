"""Finds the rows (lines, or fixed-length records) in some bytes, and which of them start a record."""

import codecs
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from beam_events.positional.layout import Layout

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
_LF, _CR, _SPACE = b"\n\r "


@dataclass(frozen=True)
class Rows:
    """Row n takes up `data[bounds[n]:bounds[n + 1]]`. Its text, from start to end, has no BOM or line end."""

    data: bytes
    bounds: Indices
    starts: Indices
    ends: Indices
    filled: Mask  # holds more than white space and control characters

    def __len__(self) -> int:
        return len(self.starts)


def split_rows(data: bytes, layout: Layout) -> Rows:
    octets = np.frombuffer(data, np.uint8)
    if layout.fixed_length:
        bounds = _fixed_length_bounds(octets, layout)
        starts, ends = bounds[:-1], bounds[1:]
    else:
        bounds, ends = _line_bounds(octets)
        starts = _after_bom(octets, bounds[:-1], ends) if layout.block_encoding == "utf-8" else bounds[:-1]
    filled = starts < ends
    # Few rows begin with a blank, and only those need a closer look.
    unsure = np.flatnonzero(filled & (octets.take(starts, mode="clip") <= _SPACE))
    filled[unsure] = matches(slices(data, starts[unsure], ends[unsure]), r"[^\x00-\x20]")
    return Rows(data, bounds, starts, ends, filled)


def record_heads(rows: Rows, layout: Layout, first: int, stop: int) -> Indices:
    """The rows, from `first` up to `stop`, that start a record. The first filled one always does."""
    filled = first + np.flatnonzero(rows.filled[first:stop])
    if not layout.joins_lines:
        return filled
    is_head = ~continues(slices(rows.data, rows.starts[filled], rows.ends[filled]), layout)
    is_head[:1] = True
    return filled[is_head]


def record_ends(rows: Rows, heads: Indices, stop: int) -> Indices:
    """Where each record's last filled row ends."""
    latest_end = np.maximum.accumulate(np.where(rows.filled, rows.ends, 0))
    last_rows: Indices = np.append(heads, stop)[1:] - 1
    return latest_end[last_rows]


def continues(lines: pa.BinaryArray, layout: Layout) -> Mask:
    text = lines.view(pa.string())  # unchecked, since RE2 just fails to match a byte that is not UTF-8
    if layout.record_start is not None:
        return ~matches(text, f"^(?:{layout.record_start})")
    return matches(text, f"^(?:{layout.continuation})")


def slices(data: bytes, starts: Indices, ends: Indices) -> pa.BinaryArray:
    """`data[start:end]` for each pair. The pairs must be in order."""
    offsets = np.concatenate(([0], np.column_stack((starts, ends)).ravel())).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    gaps_and_slices = pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)
    return gaps_and_slices.take(np.arange(1, len(offsets), 2))


def matches(values: pa.Array, regex: str) -> Mask:
    return np.array(pc.match_substring_regex(values, regex), dtype=np.bool_)


def _line_bounds(octets: NDArray[np.uint8]) -> tuple[Indices, Indices]:
    """LF, CRLF and a lone CR each end a line."""
    controls = np.flatnonzero(octets <= _CR)
    marks = controls[np.isin(octets[controls], (_LF, _CR))]
    starts_crlf = (octets[marks] == _CR) & (octets.take(marks + 1, mode="clip") == _LF)
    ends = marks[~np.roll(starts_crlf, 1)]
    bounds = np.concatenate(([0], marks[~starts_crlf] + 1))
    if bounds[-1] < len(octets):
        return np.append(bounds, len(octets)), np.append(ends, len(octets))
    return bounds, ends


def _fixed_length_bounds(octets: NDArray[np.uint8], layout: Layout) -> Indices:
    if layout.units == "bytes":
        starts = np.arange(0, len(octets), layout.width)
    else:
        starts = np.flatnonzero(octets & 0xC0 != 0x80)[:: layout.width]  # UTF-8's later bytes are 10xxxxxx
    return np.append(starts, len(octets))


def _after_bom(octets: NDArray[np.uint8], starts: Indices, ends: Indices) -> Indices:
    """Joining files with `cat` leaves a BOM at the start of any line."""
    has_bom = ends - starts >= len(codecs.BOM_UTF8)
    for index, octet in enumerate(codecs.BOM_UTF8):
        has_bom &= octets.take(starts + index, mode="clip") == octet
    return starts + len(codecs.BOM_UTF8) * has_bom
