"""Cuts a stream into blocks of whole records, without parsing them."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from beam_events.errors import CutShort, UnreadableInput
from beam_events.inputs.model import Block
from beam_events.positional.layout import Layout
from beam_events.positional.rows import Indices, Rows, record_ends, record_heads, split_rows

BLOCK_BYTES = 1 << 20
_DOS_END_OF_FILE = b"\x1a"
_END_MARKS = b"\r\n" + _DOS_END_OF_FILE
_OPENING_BYTES = 8
_WIDE_TEXT = re.compile(rb"(?:[^\0]\0){4}|(?:\0[^\0]){4}")


def cut_blocks(
    stream: BinaryIO, layout: Layout, block_bytes: int = BLOCK_BYTES, is_growing: bool = False
) -> Iterator[Block]:
    """Yields blocks of about `block_bytes`, without gaps. A block's context is the number of its first line.

    If the file `is_growing`, a last record that its writer could still add to is left out. Raises
    UnreadableInput for a record over the layout's limit or a plainly wrong encoding, and CutShort for an
    unfinished fixed-length record.
    """
    cutter = _Cutter(layout, layout.header)
    for chunk, is_last in _chunks(stream, block_bytes):
        yield from cutter.add(chunk)
        unfinished = b""
        if is_last:
            cutter.pending, unfinished = _without_ending(cutter.pending, layout)
        ends_whole = layout.fixed_length or not is_growing or cutter.pending.endswith((b"\n", b"\r"))
        yield from cutter.take(is_last and ends_whole, is_last and not is_growing)
        if unfinished and not is_growing:
            raise CutShort(
                f"the last record is shorter than {layout.width} {layout.units}: "
                "the file is cut short, or the layout's widths are wrong"
            )


@dataclass
class _Cutter:
    layout: Layout
    header: int  # rows still to skip
    pending: bytes = b""
    offset: int = 0  # of the pending bytes
    line: int = 1

    def add(self, chunk: bytes) -> Iterator[Block]:
        # One record may be held back while another arrives.
        if len(self.pending) > 2 * self.layout.max_record_bytes + BLOCK_BYTES:
            raise _too_long(self.line, self.layout)
        self.pending += chunk
        if not self.offset:
            yield from self._release(_check_opening(self.pending, self.layout), lines=0, records=0)
        if self.layout.fixed_length:
            _check_fixed_length(self.pending, self.offset, self.layout)

    def take(self, ends_row: bool, ends_record: bool) -> Iterator[Block]:
        """The pending records, except what later bytes could add to or turn into a footer."""
        if not self.pending:
            return
        rows = split_rows(self.pending, self.layout)
        whole = len(rows) if ends_row else len(rows) - 1
        first = min(self.header, whole)
        self.header -= first
        stop = max(first, _before_footer(rows, whole, self.layout.footer))
        heads = record_heads(rows, self.layout, first, stop)
        _check_sizes(rows, heads, stop, self.line, self.layout)
        if self.layout.joins_lines and not ends_record and len(heads):
            heads, stop = heads[:-1], int(heads[-1])
        yield from self._release(int(rows.bounds[first]), first, records=0)
        yield from self._release(int(rows.bounds[stop] - rows.bounds[first]), stop - first, len(heads))

    def _release(self, size: int, lines: int, records: int) -> Iterator[Block]:
        if size:
            yield Block(self.pending[:size], records, self.line)
            self.pending, self.offset, self.line = self.pending[size:], self.offset + size, self.line + lines


def _chunks(stream: BinaryIO, size: int) -> Iterator[tuple[bytes, bool]]:
    """Says which chunk is the last. Neither a file's opening nor its end marks are split between chunks."""
    previous = b""
    try:
        while chunk := stream.read(size):
            may_be_ending = not chunk.lstrip(_END_MARKS) and len(previous) < 2 * BLOCK_BYTES
            if len(previous) >= _OPENING_BYTES and not may_be_ending:
                yield previous, False
                previous = b""
            previous += chunk
    except CutShort:
        yield previous, False  # its whole records can be salvaged
        raise
    yield previous, True


def _before_footer(rows: Rows, whole: int, footer: int) -> int:
    """Blank lines after the footer do not count as part of it."""
    if not footer:
        return whole
    filled = np.flatnonzero(rows.filled[:whole])
    return int(filled[-1]) + 1 - footer if len(filled) else 0


def _check_opening(data: bytes, layout: Layout) -> int:
    """Returns the length of the BOM. An opening that contradicts the layout would be misread in silence."""

    def as_seen(mark: bytes) -> bytes:
        return mark.decode(layout.transcode_from, "replace").encode() if layout.transcode_from else mark

    bom = "\ufeff".encode(layout.block_encoding) if layout.block_encoding.startswith("utf") else b""
    if bom and data.startswith(bom):
        return len(bom)
    # UTF-16's own decoder makes nothing of these marks.
    wide_boms = tuple(filter(None, map(as_seen, (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))))
    if layout.has_ascii_line_ends and (data.startswith(wide_boms) or _WIDE_TEXT.match(data)):
        raise UnreadableInput(f"it looks like UTF-16, not {layout.encoding}; set encoding in the layout")
    if data.startswith(as_seen(codecs.BOM_UTF8)):
        raise UnreadableInput(
            f"it has a UTF-8 byte order mark, but the layout's encoding is {layout.encoding}"
        )
    return 0


def _without_ending(data: bytes, layout: Layout) -> tuple[bytes, bytes]:
    """Drops the marks that editors leave at the end, and splits off an unfinished fixed-length record."""
    if not layout.fixed_length:
        return data.rstrip(_DOS_END_OF_FILE), b""
    if layout.has_ascii_line_ends:
        data = data.rstrip(_END_MARKS)
    if not data:
        return b"", b""
    last_start = split_rows(data, layout).starts[-1]
    last = data[last_start:]
    if len(last if layout.units == "bytes" else last.decode("utf-8", "replace")) == layout.width:
        return data, b""
    return data[:last_start], last.strip(_END_MARKS + b" ")


def _check_fixed_length(data: bytes, offset: int, layout: Layout) -> None:
    """With no line ends to recover at, one miscount would shift every later record."""
    if layout.has_ascii_line_ends and (found := data.rstrip(_END_MARKS).find(b"\n")) >= 0:
        raise UnreadableInput(
            f"there is a line end at byte {offset + found}, but the layout says fixed_length"
        )
    if layout.units == "characters":
        try:
            codecs.utf_8_decode(data, "strict", False)
        except UnicodeDecodeError as error:
            raise UnreadableInput(
                f"byte {offset + error.start} is not UTF-8; set encoding in the layout"
            ) from None


def _check_sizes(rows: Rows, heads: Indices, stop: int, line: int, layout: Layout) -> None:
    too_long = heads[record_ends(rows, heads, stop) - rows.starts[heads] > layout.max_record_bytes]
    if len(too_long):
        raise _too_long(line + int(too_long[0]), layout)


def _too_long(line: int, layout: Layout) -> UnreadableInput:
    return UnreadableInput(
        f"the record at line {line} is longer than {layout.max_record_bytes} bytes; "
        "raise max_record_bytes in the layout, or set fixed_length if the file has no line ends"
    )
