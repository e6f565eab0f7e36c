"""SQLite, through the standard library."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from beam_events.sql.dialect import CONNECT_SECONDS, Dialect, Failure, SqlType, python_rows
from beam_events.sql.rounding import finer_than

_EXACT_DIGITS = 15  # SQLite keeps a fraction as a double
_ROWS_PER_STATEMENT = 500
_OUTAGES = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)

# A file has one writer at a time. Threads queue here, because SQLite would have them poll and starve.
_turns: dict[str | None, threading.Lock] = {}


class Sqlite(Dialect):
    name = "sqlite"
    module = "sqlite3"

    def create_engine(self, url: sa.URL) -> sa.Engine:
        engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args={"timeout": CONNECT_SECONDS})

        @sa.event.listens_for(engine, "connect")
        def configure(connection: sqlite3.Connection, _: Any) -> None:
            connection.isolation_level = None
            connection.execute("PRAGMA synchronous = EXTRA")  # with less, a power cut can undo a commit
            connection.execute("PRAGMA foreign_keys = ON")

        sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
        return engine

    @contextmanager
    def connect(self, engine: sa.Engine) -> Iterator[sa.Connection]:
        path = str(engine.url.database)
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        except OSError as error:
            raise sqlite3.OperationalError(f"cannot make its folder: {error.strerror}") from error
        with _turns.setdefault(path, threading.Lock()), engine.connect() as connection:
            yield connection

    @contextmanager
    def committing(self, connection: sa.Connection, lock: str) -> Iterator[None]:
        yield  # every transaction locks the whole file
        connection.commit()

    def insert(self, connection: sa.Connection, table: str, rows: pa.RecordBatch) -> None:
        # Many rows a statement: executemany would drop and retake the GIL for every row.
        driver: Any = connection.connection.driver_connection
        quote = connection.dialect.identifier_preparer.quote_identifier
        # OR ABORT overrides a table's ON CONFLICT clause, which could drop or replace rows in silence.
        head = f"INSERT OR ABORT INTO {quote(table)} ({', '.join(map(quote, rows.schema.names))}) VALUES "
        marks = f"({','.join('?' * rows.num_columns)})"
        matrix = python_rows(
            pa.record_batch([_storable(column) for column in rows.columns], rows.schema.names)
        )
        step = min(
            _ROWS_PER_STATEMENT, driver.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) // rows.num_columns
        )
        for start in range(0, len(matrix), step):
            part = matrix[start : start + step]
            driver.execute(head + ",".join([marks] * len(part)), part.ravel().tolist())

    def diagnose(self, error: Exception) -> tuple[Failure, str]:
        if isinstance(error, sqlite3.IntegrityError | sqlite3.DataError):
            return Failure.BAD_ROW, str(error)
        is_outage = getattr(error, "sqlite_errorcode", 0) & 0xFF in _OUTAGES
        return Failure.OUTAGE if is_outage else Failure.PERMANENT, str(error)

    def canonical_name(self, connection: sa.Connection, table: str) -> str:
        return table.encode().lower().decode()  # SQLite ignores the case of ASCII letters only

    def decimal_type(self, precision: int, scale: int) -> SqlType:
        return sa.Numeric(precision, scale) if precision - scale <= _EXACT_DIGITS else sa.Text()

    def holds(self, column: SqlType, kind: pa.DataType) -> bool:
        if isinstance(column, sa.types.NullType):  # declared with no type
            return True
        if pa.types.is_floating(kind):
            return isinstance(column, sa.Float)
        if isinstance(column, sa.String) and (pa.types.is_temporal(kind) or pa.types.is_decimal(kind)):
            return True
        return super().holds(column, kind) or (isinstance(column, sa.Float) and pa.types.is_decimal(kind))

    def changes(self, column: SqlType, values: pa.Array) -> Iterator[tuple[pa.BooleanArray, str]]:
        if pa.types.is_floating(values.type):
            yield pc.is_nan(values), "is NaN, which SQLite would store as null"
        elif pa.types.is_timestamp(values.type):
            yield from finer_than(values, 6)
        elif pa.types.is_decimal(values.type) and isinstance(column, sa.Numeric | sa.Float):
            too_many = rf"^[^E]*[1-9](?:\.?[0-9]){{{_EXACT_DIGITS - 1},}}\.?[1-9]"
            cause = f"has more than {_EXACT_DIGITS} significant digits, which needs a TEXT column in SQLite"
            yield pc.match_substring_regex(values.cast(pa.string()), too_many), cause


def _storable(values: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(values.type):
        # As SQLite's datetime() writes them, so that a comparison with '2026-03-01 10:00:00' works.
        seconds = values.cast(pa.timestamp("s"), safe=False)
        is_whole = pc.equal(seconds, values)
        text = seconds.cast(pa.string())
        return pc.if_else(is_whole, text, values.cast(pa.string())) if is_whole.false_count else text
    if pa.types.is_date(values.type) or pa.types.is_decimal(values.type):
        return values.cast(pa.string())
    return values
