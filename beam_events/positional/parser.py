"""Parses a block of positional records, a column at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beam_events.positional.faults import Faults
from beam_events.positional.layout import Layout
from beam_events.positional.rows import Indices, continues, record_ends, record_heads, slices, split_rows
from beam_events.positional.values import BLANKS, convert

_THE_REST = 2**31 - 1


class BadRecord(NamedTuple):
    """`data` is the record as it was, in the layout's `block_encoding`, without its final line end."""

    record: int
    line: int
    reason: str
    data: bytes


@dataclass(frozen=True)
class Parsed:
    """Each record is in `rows` or in `bad`. `records`, `lines` and `originals` go with the rows."""

    rows: pa.RecordBatch
    records: Indices
    lines: Indices
    originals: pa.BinaryArray
    bad: list[BadRecord]


def parse_records(data: bytes, layout: Layout, first_record: int = 1, first_line: int = 1) -> Parsed:
    """Parses whole records, with no header or footer.

    Bad data never raises: it is reported in `bad`, and the other records stay on the fast path.
    """
    rows = split_rows(data, layout)
    heads = record_heads(rows, layout, 0, len(rows))
    originals = first_lines = slices(data, rows.starts[heads], rows.ends[heads])
    if layout.joins_lines:
        originals = slices(data, rows.starts[heads], record_ends(rows, heads, len(rows)))
    records = first_record + np.arange(len(heads))
    return _parse(originals, first_lines, layout, records, first_line + heads, Faults())


def parse_each(texts: Sequence[bytes], layout: Layout, records: Indices, lines: Indices) -> Parsed:
    """As `parse_records`, for texts that must each stay one record, whatever they hold."""
    originals = first_lines = pa.array(texts, pa.binary())
    faults = Faults()
    if not layout.fixed_length:
        first_lines = pc.replace_substring_regex(originals, r"(?s)[\r\n].*", "")
        if not layout.joins_lines:
            cause = "holds several lines, and the layout has no record_start or continuation"
            faults.add(pc.not_equal(first_lines, originals), cause)
    return _parse(originals, first_lines, layout, records, lines, faults)


def _parse(
    originals: pa.BinaryArray,
    first_lines: pa.BinaryArray,
    layout: Layout,
    records: Indices,
    lines: Indices,
    faults: Faults,
) -> Parsed:
    if layout.refuses_nul:
        _fault_nuls(originals, faults)
    later_lines = None
    if layout.joins_lines:
        later_lines = pc.replace_substring_regex(originals, r"^[^\r\n]+", "", max_replacements=1)
        later_lines = pc.replace_substring_regex(later_lines, r"\r\n?", "\n")
        faults.add(continues(first_lines, layout), "a continuation line with no record before it")
    batch = pa.RecordBatch.from_arrays(
        _columns(first_lines, later_lines, layout, faults), schema=layout.schema
    )
    _fault_untyped(batch, layout, faults)
    bad = [
        BadRecord(int(records[index]), int(lines[index]), reason, originals[index].as_py())
        for index, reason in sorted(faults.reasons.items())
    ]
    if bad:
        good = np.delete(np.arange(len(records)), list(faults.reasons))
        batch, records, lines, originals = batch.take(good), records[good], lines[good], originals.take(good)
    return Parsed(batch, records, lines, originals, bad)


def _fault_nuls(originals: pa.BinaryArray, faults: Faults) -> None:
    octets = np.frombuffer(originals.buffers()[2] or b"", np.uint8)
    if not octets.min(initial=1):  # far cheaper than a search in each record
        faults.add(pc.match_substring(originals, "\0"), "holds NUL characters, so its columns may be shifted")


def _fault_untyped(batch: pa.RecordBatch, layout: Layout, faults: Faults) -> None:
    """Any text fits a string, so only a typed value shows that a line follows the layout."""
    typed = [column for column in layout.columns if column.type != "string" and not column.skip]
    expected = next((column for column in typed if column.required is not False), None)
    if expected and all(batch[column.name].null_count for column in typed):
        faults.subject = f"column {expected.name}: "
        is_untyped = np.all([np.array(batch[column.name].is_null()) for column in typed], axis=0)
        faults.add(
            is_untyped, "is empty, and the record has no typed value; to allow that, set required: false"
        )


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
