"""Parses a block of positional records, a column at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beam_events.errors import UnreadableInput
from beam_events.positional.cutter import BLOCK_BYTES, Block, Position, Readable, cut_blocks
from beam_events.positional.faults import Faults
from beam_events.positional.layout import Layout
from beam_events.positional.rows import Indices, continues, record_ends, record_heads, slices, split_rows
from beam_events.positional.values import BLANKS, convert

_THE_REST = 2**31 - 1


@dataclass(frozen=True)
class BadRecord:
    """`data` is the record as it was, in the layout's `block_encoding`, without its final line end."""

    record: int
    line: int
    reason: str
    data: bytes
    encoding: str

    @property
    def text(self) -> str:
        """`data` for people to read, with any byte that is not in its encoding shown as an escape."""
        return self.data.decode(self.encoding, "backslashreplace")


@dataclass(frozen=True)
class Parsed:
    """Each record of a block is in `rows` or in `bad`. `records` and `lines` number the rows."""

    rows: pa.RecordBatch
    records: Indices
    lines: Indices
    bad: list[BadRecord]
    _originals: pa.BinaryArray = field(repr=False)
    _encoding: str = field(repr=False)

    def refused(self, record: int, reason: str) -> BadRecord:
        """Describes a record of `rows` that a later step, such as a database, would not take."""
        index = int(np.searchsorted(self.records, record))
        return BadRecord(
            record, int(self.lines[index]), reason, self._originals[index].as_py(), self._encoding
        )


def parse_block(block: Block, layout: Layout) -> Parsed:
    """Bad data never raises: it is reported in `bad`, and the other records stay on the fast path."""
    return parse_records(block.data, layout, block.start.record, block.start.line)


def parse_records(data: bytes, layout: Layout, first_record: int = 1, first_line: int = 1) -> Parsed:
    """As `parse_block`, for whole records with no header or footer, such as a BadRecord's to be replayed."""
    rows = split_rows(data, layout)
    heads = record_heads(rows, layout, 0, len(rows))
    originals = first_lines = slices(data, rows.starts[heads], rows.ends[heads])
    later_lines = None
    faults = Faults()
    if layout.joins_lines:
        ends = record_ends(rows, heads, len(rows))
        originals = slices(data, rows.starts[heads], ends)
        later_lines = pc.replace_substring_regex(slices(data, rows.ends[heads], ends), r"\r\n?", "\n")
        faults.add(continues(first_lines[:1], layout), "a continuation line with no record before it")
    batch = pa.RecordBatch.from_arrays(
        _columns(first_lines, later_lines, layout, faults), schema=layout.schema
    )

    records, lines = first_record + np.arange(len(heads)), first_line + heads
    encoding = layout.block_encoding
    bad = [
        BadRecord(int(records[index]), int(lines[index]), reason, originals[index].as_py(), encoding)
        for index, reason in sorted(faults.reasons.items())
    ]
    if bad:
        good = np.delete(np.arange(len(heads)), list(faults.reasons))
        batch, records, lines, originals = batch.take(good), records[good], lines[good], originals.take(good)
    return Parsed(batch, records, lines, bad, originals, encoding)


def survey(
    stream: Readable, layout: Layout, start: Position | None = None, block_bytes: int = BLOCK_BYTES
) -> Iterator[Block]:
    """`cut_blocks`, then UnreadableInput if the file has records and none fits. It parses until one does."""
    fits = start is not None and start.record > 1
    first_bad = None
    for block in cut_blocks(stream, layout, start, block_bytes=block_bytes):
        if not fits:
            parsed = parse_block(block, layout)
            fits = parsed.rows.num_rows > 0
            first_bad = first_bad or next(iter(parsed.bad), None)
        yield block
    if first_bad and not fits:
        example = f"line {first_bad.line}: {first_bad.reason}"
        raise UnreadableInput(f"no line fits, so the layout or its encoding is probably wrong; {example}")


def _columns(
    lines: pa.BinaryArray, later_lines: pa.BinaryArray | None, layout: Layout, faults: Faults
) -> list[pa.Array]:
    by_bytes = layout.units == "bytes"
    if not by_bytes:
        lines = _decode(lines, layout, faults)
    is_ascii = not by_bytes and not pc.string_is_ascii(lines).false_count

    def cut(start: int, stop: int) -> pa.StringArray:
        if by_bytes:
            return _decode(pc.binary_slice(lines, start, stop), layout, faults)
        if is_ascii:  # several times faster than counting characters
            return pc.binary_slice(lines.view(pa.binary()), start, stop).view(pa.string())
        return pc.utf8_slice_codeunits(lines, start, None if stop == _THE_REST else stop)

    if layout.short_lines == "reject" or layout.fixed_length:
        lengths = pc.binary_length(lines) if by_bytes else pc.utf8_length(lines)
        faults.add(pc.less(lengths, layout.width), f"shorter than the layout's {layout.width} {layout.units}")
    arrays = []
    start = 0
    for column in layout.columns:
        stop = _THE_REST if column.width is None else start + column.width
        faults.subject = f"column {column.name or '(skipped)'}: "
        if not column.skip:
            text = cut(start, stop)
            if column.width is None and later_lines is not None:
                text = pc.binary_join_element_wise(text, _decode(later_lines, layout, faults), "")
            arrays.append(convert(text, column, layout.trim if column.trim is None else column.trim, faults))
        start = stop
    if start != _THE_REST:
        surplus = pc.ascii_trim(cut(start, _THE_REST), BLANKS)
        faults.add(pc.not_equal(surplus, ""), 'lies beyond its width; widen it, or use "*"', surplus)
    return arrays


def _decode(values: pa.BinaryArray, layout: Layout, faults: Faults) -> pa.StringArray:
    """Faults the values that are not in the encoding, and makes them null."""
    encoding = layout.block_encoding
    text = values.view(pa.string())  # ASCII is UTF-8 already
    to_decode = ~np.array(pc.string_is_ascii(text)) if encoding == "utf-8" else np.ones(len(text), np.bool_)
    if not to_decode.any():
        return text
    decoded = pa.array(
        [_decode_one(value, encoding) for value in values.filter(to_decode).to_pylist()], pa.string()
    )
    text = decoded if to_decode.all() else pc.replace_with_mask(text, to_decode, decoded)
    or_split = ", or a width ends inside a character" * (layout.units == "bytes")
    faults.add(text.is_null(), f"not valid {encoding}: the layout's encoding is wrong{or_split}")
    return text


def _decode_one(value: bytes, encoding: str) -> str | None:
    try:
        return value.decode(encoding)
    except UnicodeDecodeError:
        return None
