"""MySQL and MariaDB, through PyMySQL and many-row INSERTs.

LOAD DATA LOCAL is not used: it turns errors into warnings, and lets the server ask for the client's files.
"""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from beam_events.errors import ConfigError
from beam_events.sql.dialect import CONNECT_SECONDS, LOCK_SECONDS, Dialect, Failure, SqlType, python_rows
from beam_events.sql.rounding import server_changes

_LONGEST_NAME = 64
_LOCK_WAIT_TIMEOUT = 1205
# Nulls, duplicates, ranges, bad values, lengths, foreign keys, partitions, a trigger's SIGNAL, JSON, checks.
_BAD_ROWS = {1048, 1062, 1586, 1264, 1690, 1265, 1292, 1366, 1367, 1406, 1452, 1526, 1644, 3140, 3819, 4025}
# A full disk, too many connections, shutdown, locks, a read-only replica, a killed query, lost connections.
_OUTAGES = {1021, 1114, 1040, 1053, _LOCK_WAIT_TIMEOUT, 1213, 1290, 1317, 1927, 0, 2002, 2003, 2006, 2013}
_SESSION = (
    "SET time_zone = '+00:00', sql_mode = "
    "'STRICT_ALL_TABLES,NO_ZERO_DATE,NO_ZERO_IN_DATE,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'"
)
_HAS_TRANSACTIONS = sa.text("SELECT transactions FROM information_schema.engines WHERE engine = :engine")


class MySql(Dialect):
    name = "mysql"
    module = "pymysql"
    text_type = mysql.LONGTEXT()
    table_options: ClassVar[dict[str, Any]] = {"mysql_engine": "InnoDB", "mysql_charset": "utf8mb4"}

    def create_engine(self, url: sa.URL) -> sa.Engine:
        import pymysql  # an optional dependency

        known = inspect.signature(pymysql.connect).parameters
        if unknown := [key for key in url.query if key not in known and not key.startswith("ssl_")]:
            raise ConfigError(f"the URL has options that PyMySQL does not know: {', '.join(unknown)}")
        defaults = {"connect_timeout": str(CONNECT_SECONDS), "read_timeout": str(5 * LOCK_SECONDS)}
        query = {**defaults, **url.query, "charset": "utf8mb4", "init_command": _SESSION}
        url = url.set(drivername="mysql+pymysql", query=query)
        try:
            engine = sa.create_engine(
                url, isolation_level="READ COMMITTED", pool_pre_ping=True, max_overflow=-1
            )
            # The driver checks the values as it makes a connection, before it opens one.
            options: dict[str, Any] = {**engine.dialect.create_connect_args(url)[1], "defer_connect": True}
            pymysql.connect(**options)
        except (ValueError, TypeError, AttributeError, OSError, NotImplementedError) as error:
            raise ConfigError(f"an option in the URL has a value that PyMySQL cannot use: {error}") from None
        return engine

    @contextmanager
    def committing(self, connection: sa.Connection, lock: str) -> Iterator[None]:
        import pymysql

        if not connection.scalar(sa.select(sa.func.get_lock(lock, LOCK_SECONDS))):
            raise pymysql.OperationalError(
                _LOCK_WAIT_TIMEOUT, "another session holds the lock on the progress"
            )
        try:
            yield
            connection.commit()
        except BaseException:
            connection.invalidate()  # the lock ends with the session
            raise
        connection.execute(sa.select(sa.func.release_lock(lock)))

    def insert(self, connection: sa.Connection, table: str, rows: pa.RecordBatch) -> None:
        quote = connection.dialect.identifier_preparer.quote_identifier
        columns, marks = ", ".join(map(quote, rows.schema.names)), ", ".join(["%s"] * rows.num_columns)
        # Arrow writes dates as text much faster than the driver does.
        arrays = [
            array.cast(pa.string()) if pa.types.is_temporal(array.type) else array for array in rows.columns
        ]
        values = python_rows(pa.record_batch(arrays, rows.schema.names)).tolist()
        driver: Any = connection.connection.driver_connection
        with driver.cursor() as cursor:  # which joins the rows into statements of about 1 MB
            cursor.executemany(f"INSERT INTO {quote(table)} ({columns}) VALUES ({marks})", values)

    def diagnose(self, error: Exception) -> tuple[Failure, str]:
        code, message = error.args if len(error.args) == 2 else (None, str(error))
        if code in _BAD_ROWS:
            return Failure.BAD_ROW, message
        return (
            Failure.OUTAGE if code in _OUTAGES else Failure.PERMANENT,
            message or "the connection is closed",
        )

    def canonical_name(self, connection: sa.Connection, table: str) -> str:
        return table.lower() if connection.scalar(sa.text("SELECT @@lower_case_table_names")) else table

    def name_fault(self, name: str) -> str | None:
        if "`" in name:  # SQLAlchemy misreads it in a table's description
            return "must not hold a backtick in MySQL"
        return (
            f"is longer than {_LONGEST_NAME} characters" if name[_LONGEST_NAME:] else super().name_fault(name)
        )

    def table_fault(self, connection: sa.Connection, table: sa.Table) -> str | None:
        engine = table.kwargs.get("mysql_engine")
        if engine and connection.scalar(_HAS_TRANSACTIONS, {"engine": engine}) != "YES":
            return f"its engine, {engine}, has no transactions, so a retry would load rows twice; use InnoDB"
        return None

    def timestamp_type(self, has_zone: bool) -> SqlType:
        return mysql.DATETIME(fsp=6)

    def changes(self, column: SqlType, values: pa.Array) -> Iterator[tuple[pa.BooleanArray, str]]:
        yield from server_changes(column, values, second_digits=getattr(column, "fsp", None) or 0)
        if pa.types.is_floating(values.type):
            yield pc.invert(pc.is_finite(values)), "is not finite, which MySQL cannot store"
