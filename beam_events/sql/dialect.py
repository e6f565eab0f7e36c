"""What differs from one kind of database to the next."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import Enum, auto
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import sqlalchemy as sa
from numpy.typing import NDArray

CONNECT_SECONDS = 10
LOCK_SECONDS = 60
SqlType = sa.types.TypeEngine[Any]


class Failure(Enum):
    BAD_ROW = auto()  # rejects that row
    OUTAGE = auto()  # is worth retrying
    PERMANENT = auto()  # such as a wrong password or a missing privilege


class Dialect(ABC):
    name: ClassVar[str]  # also that of the package's extra which installs the driver
    module: ClassVar[str]  # the driver
    text_type: ClassVar[SqlType] = sa.Text()
    table_options: ClassVar[dict[str, Any]] = {}

    @abstractmethod
    def create_engine(self, url: sa.URL) -> sa.Engine:
        """Its sessions are strict, use UTC and UTF-8, and see what others have committed."""

    @abstractmethod
    def insert(self, connection: sa.Connection, table: str, rows: pa.RecordBatch) -> None:
        """By the bulk path. Booleans come as integers, and timestamps as microseconds with no zone."""

    @abstractmethod
    def diagnose(self, error: Exception) -> tuple[Failure, str]:
        """The kind and the message of one of the driver's errors."""

    @abstractmethod
    def committing(self, connection: sa.Connection, lock: str) -> AbstractContextManager[None]:
        """Takes the named lock, runs the body, commits, and only then lets the lock go."""

    @abstractmethod
    def canonical_name(self, connection: sa.Connection, table: str) -> str:
        """The same for all the ways to name one table, and different for any other table."""

    @contextmanager
    def connect(self, engine: sa.Engine) -> Iterator[sa.Connection]:
        with engine.connect() as connection:
            yield connection

    def name_fault(self, name: str) -> str | None:
        return None if name.strip() and name.isprintable() else "is empty or not printable"

    def table_fault(self, connection: sa.Connection, table: sa.Table) -> str | None:
        return None

    def timestamp_type(self, has_zone: bool) -> SqlType:
        return sa.DateTime(timezone=has_zone)

    def decimal_type(self, precision: int, scale: int) -> SqlType:
        return sa.Numeric(precision, scale)

    def holds(self, column: SqlType, kind: pa.DataType) -> bool:
        """Whether an existing column can take such values. `changes` finds the odd one that it cannot."""
        is_exact = isinstance(column, sa.Numeric) and not isinstance(column, sa.Float)
        if pa.types.is_string(kind):
            return isinstance(column, sa.String | sa.JSON | sa.Uuid)
        if pa.types.is_boolean(kind):
            return isinstance(column, sa.Boolean | sa.Integer)
        if pa.types.is_integer(kind):
            return isinstance(column, sa.Integer) or is_exact
        if pa.types.is_floating(kind):
            return isinstance(column, sa.Double) and getattr(column, "scale", None) is None
        if pa.types.is_decimal(kind):
            return is_exact
        return isinstance(column, sa.DateTime) or (pa.types.is_date(kind) and isinstance(column, sa.Date))

    @abstractmethod
    def changes(self, column: SqlType, values: pa.Array) -> Iterator[tuple[pa.BooleanArray, str]]:
        """Marks the values that the database would cut or round without an error, and says how."""


def python_rows(rows: pa.RecordBatch) -> NDArray[np.object_]:
    """A numpy matrix of Python objects, built many times faster than by `to_pylist`."""
    matrix = np.empty((rows.num_rows, rows.num_columns), object)
    for index, column in enumerate(rows.columns):
        present = np.array(column.is_valid()) if column.null_count else slice(None)
        matrix[present, index] = column.drop_null().to_numpy(zero_copy_only=False)
    return matrix
