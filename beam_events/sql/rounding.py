"""Finds the values that a server would cut or round in silence, however strict its mode."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from beam_events.sql.dialect import SqlType

_DIGITS_OF_A_SECOND = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def server_changes(
    column: SqlType, values: pa.Array, second_digits: int
) -> Iterator[tuple[pa.BooleanArray, str]]:
    """As `Dialect.changes`. `second_digits` is how many places of a second the column keeps."""
    if isinstance(column, sa.String) and column.length and not isinstance(column, sa.Enum):
        # Servers refuse a surplus, unless it is all spaces.
        yield pc.greater(pc.utf8_length(values), column.length), f"is longer than {column.length} characters"
    elif pa.types.is_decimal(values.type) and isinstance(column, sa.Numeric) and column.precision:
        scale = column.scale or 0
        if scale < values.type.scale:
            rounded = pc.round(values, scale, round_mode="towards_zero")
            yield pc.not_equal(rounded, values), f"has more than {scale} decimal places"
    elif pa.types.is_timestamp(values.type):
        yield from finer_than(values, second_digits)


def finer_than(timestamps: pa.Array, second_digits: int) -> Iterator[tuple[pa.BooleanArray, str]]:
    surplus = _DIGITS_OF_A_SECOND[timestamps.type.unit] - second_digits
    if surplus > 0:
        ticks = timestamps.cast(pa.int64())
        kept = pc.multiply(pc.divide(ticks, 10**surplus), 10**surplus)
        yield pc.not_equal(kept, ticks), f"has more than {second_digits} decimal places of a second"
