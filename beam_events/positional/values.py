"""Turns a column's text into values of its type. Null stays null."""

import pyarrow as pa
import pyarrow.compute as pc

from beam_events.positional.column import NUMBERS, Column
from beam_events.positional.faults import Faults
from beam_events.positional.timestamps import TimestampReader

BLANKS = "".join(map(chr, range(0x21)))  # what Java's trim removes; a no-break space is data
_TRUE = ("true", "t", "yes", "y", "1")
_FALSE = ("false", "f", "no", "n", "0")
_DIGITS = r"^[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)"


def convert(text: pa.StringArray, column: Column, trim: bool, faults: Faults) -> pa.Array:
    text = _unpadded(text, column, trim or column.type != "string")
    if column.required:
        faults.add(pc.equal(text, ""), "is empty, but is required")
    if column.type == "string":
        return text
    text = pc.if_else(pc.equal(text, ""), None, text)
    if column.type in ("date", "timestamp"):
        reader = TimestampReader(text, column.date_pattern, faults)
        return reader.read(column.zone, column.base_year).cast(column.arrow_type)
    if column.type == "decimal":
        return _decimals(text, column.arrow_type, faults)
    return {"integer": _integers, "float": _floats, "boolean": _booleans}[column.type](text, faults)


def _unpadded(text: pa.StringArray, column: Column, trim: bool) -> pa.StringArray:
    if trim:
        text = pc.ascii_trim(text, BLANKS)
    if column.pad is None or (column.pad == "0" and column.type in NUMBERS):  # 000 must stay a number
        return text
    strip = {"left": pc.utf8_rtrim, "right": pc.utf8_ltrim, "center": pc.utf8_trim}[column.alignment]
    return strip(text, column.pad + BLANKS * trim)


def _integers(text: pa.StringArray, faults: Faults) -> pa.Array:
    too_large = "does not fit in 64 bits; use type: decimal"
    text = faults.matching(text, r"^[+-]?[0-9]+$", "is not an integer")
    wide = faults.matching(text, r"^[+-]?0*[0-9]{1,19}$", too_large).cast(pa.decimal128(19, 0))
    low, high = (pa.scalar(limit, wide.type) for limit in (-(2**63), 2**63 - 1))
    overflows = pc.or_(pc.less(wide, low), pc.greater(wide, high))
    faults.add(overflows, too_large, text)
    return wide.cast(pa.int64(), safe=False)


def _decimals(text: pa.StringArray, kind: pa.Decimal128Type, faults: Faults) -> pa.Array:
    whole = kind.precision - kind.scale
    text = faults.matching(text, _DIGITS + "$", "is not a decimal number")
    text = faults.matching(
        text, rf"^[+-]?0*[0-9]{{0,{whole}}}(?:\.|$)", f"has more than {whole} whole digits"
    )
    places = rf"^[^.]*(?:\.[0-9]{{0,{kind.scale}}}0*)?$"
    text = faults.matching(
        text, places, f"has more than {kind.scale} decimal places; raise the column's scale"
    )
    if (pc.max(pc.binary_length(text)).as_py() or 0) > 38:  # surplus zeros would overflow Arrow's parser
        text = pc.replace_substring_regex(text, r"(\.[0-9]+?)0*$", r"\1")
    return text.cast(kind)


def _floats(text: pa.StringArray, faults: Faults) -> pa.Array:
    numbers = faults.matching(text, _DIGITS + "(?:[eE][+-]?[0-9]+)?$", "is not a number").cast(pa.float64())
    faults.add(pc.is_inf(numbers), "is too large for a float", text)
    return numbers


def _booleans(text: pa.StringArray, faults: Faults) -> pa.Array:
    index = pc.index_in(pc.ascii_lower(text), pa.array(_TRUE + _FALSE))
    faults.add(pc.and_(text.is_valid(), index.is_null()), f"is not one of {', '.join(_TRUE + _FALSE)}", text)
    return pc.less(index, len(_TRUE))
