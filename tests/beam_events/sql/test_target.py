from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from beam_events.errors import ConfigError
from beam_events.sql import Loaded


def load(prepared, database, **columns):
    rows = pa.record_batch(columns)
    return prepared(database.url, rows.schema).load(rows, range(1, rows.num_rows + 1), "input")


def test_every_type_keeps_its_value(database, prepared):
    early, late = datetime(1, 1, 1), datetime(2009, 6, 3, 16, 42, 50, 123456)
    load(
        prepared,
        database,
        n=[-(2**63), 2**63 - 1, None],
        f=[0.1, 1.7976931348623157e308, None],
        b=[True, False, None],
        small=pa.array([Decimal("-1.25"), Decimal("0"), None], pa.decimal128(6, 2)),
        big=pa.array([Decimal("1" * 30 + ".5"), Decimal("0.1"), None], pa.decimal128(38, 1)),
        d=[date(9999, 12, 31), date(1969, 1, 2), None],
        t=[early, late, None],
        z=pa.array([late.replace(tzinfo=UTC), None, None], pa.timestamp("ns", "Europe/Paris")),
    )
    first, second, third = database.run("SELECT * FROM logs")
    assert third == (None,) * 8
    big = "1" * 30 + ".5"
    if database.kind == "sqlite":
        assert first == (-(2**63), 0.1, 1, -1.25, big, "9999-12-31", "0001-01-01 00:00:00", str(late))
        assert second == (2**63 - 1, 1.7976931348623157e308, 0, 0, "0.1", "1969-01-02", str(late), None)
    else:
        zoned = late.replace(tzinfo=UTC) if database.kind == "postgresql" else late
        assert first == (
            -(2**63),
            0.1,
            True,
            Decimal("-1.25"),
            Decimal(big),
            date(9999, 12, 31),
            early,
            zoned,
        )
        assert second == (
            2**63 - 1,
            1.7976931348623157e308,
            False,
            0,
            Decimal("0.1"),
            date(1969, 1, 2),
            late,
            None,
        )


def test_names_and_values_stay_data(database, prepared):
    name = "a\"bc'; 100% %s :x ?.é"
    values = [
        "",
        None,
        "\\.",
        "a\n\\.\nb",
        "\r\n",
        "'); DROP TABLE x; --",
        '"',
        "\\N",
        "NULL",
        "%s",
        "😀 ",
        "007",
    ]
    rows = pa.record_batch({name: values})
    for _ in range(2):
        prepared(database.url, rows.schema, name.replace(".", "")).load(
            rows, range(len(values)), "it's\0\udc80"
        )
    quoted = '"' + name.replace('"', '""') + '"'
    assert database.run(f"SELECT {quoted} FROM {quoted.replace('.', '')}") == [(value,) for value in values]


def test_an_existing_table_may_have_more_columns_in_another_order_and_case(database, prepared):
    serial = {"sqlite": "INTEGER NOT NULL", "postgresql": "bigserial", "mariadb": "BIGINT AUTO_INCREMENT"}
    columns = "note TEXT, kind INT NOT NULL DEFAULT 7, message VARCHAR(9), n INT"
    database.run(f"CREATE TABLE logs (id {serial[database.kind]} PRIMARY KEY, {columns})")
    load(prepared, database, N=[5], Message=["hello"])
    assert database.run("SELECT * FROM logs") == [(1, None, 7, "hello", 5)]


def test_a_table_that_does_not_fit_is_refused(database, prepared):
    database.run("CREATE TABLE logs (level INTEGER, owner TEXT NOT NULL)")
    with pytest.raises(ConfigError) as refusal:
        load(prepared, database, level=["info"], message=["hello"])
    assert str(refusal.value).endswith(
        ": table 'logs' does not fit: column 'level' is INTEGER, which cannot hold string values; "
        "it has no column 'message'; column 'owner' needs a value, and the rows have none"
    )


def test_a_single_precision_column_is_refused(server_database, prepared):
    server_database.run("CREATE TABLE logs (f FLOAT(24))")
    with pytest.raises(ConfigError, match="cannot hold double values"):
        load(prepared, server_database, f=[0.1])


def test_a_table_without_transactions_is_refused(mariadb_server, prepared):
    database = mariadb_server.new_database()
    database.run("CREATE TABLE logs (n BIGINT) ENGINE = MyISAM")
    with pytest.raises(ConfigError, match="its engine, MyISAM, has no transactions"):
        load(prepared, database, n=[1])


def test_a_name_that_would_be_cut_is_refused(server_database, prepared):
    with pytest.raises(ConfigError, match="is longer than 6"):
        load(prepared, server_database, **{"n" * 65: [1]})


def test_one_bad_row_in_a_thousand_is_refused_alone(database, prepared):
    database.run("CREATE TABLE logs (n BIGINT CHECK (n <> 617))")
    loaded = load(prepared, database, n=range(1, 1001))
    assert (loaded.written, list(loaded.refused)) == (999, [617])
    assert "constraint" in loaded.refused[617].lower()
    assert database.run("SELECT n FROM logs ORDER BY n") == [(n,) for n in range(1, 1001) if n != 617]


def test_the_first_duplicate_wins(database, prepared):
    lax = {"sqlite": "ON CONFLICT REPLACE", "postgresql": "DEFERRABLE INITIALLY DEFERRED", "mariadb": ""}
    database.run(f"CREATE TABLE logs (n BIGINT UNIQUE {lax[database.kind]}, s TEXT)")
    assert list(load(prepared, database, n=[1, 2, 1], s=list("abc")).refused) == [3]
    assert database.run("SELECT s FROM logs ORDER BY n") == [("a",), ("b",)]


def test_nothing_is_cut_or_rounded(server_database, prepared):
    stamp = "DATETIME" if server_database.kind == "mariadb" else "TIMESTAMP(0)"
    server_database.run(f"CREATE TABLE logs (s VARCHAR(3), d DECIMAL(5, 1), t {stamp}, n SMALLINT NOT NULL)")
    noon = datetime(2020, 1, 1, 12)
    loaded = load(
        prepared,
        server_database,
        s=["abc", "abc ", "", "", "", ""],
        d=[Decimal(each) for each in ("1.50", "0", "1.55", "0", "0", "0")],
        t=[noon, noon, noon, noon.replace(microsecond=1), noon, noon],
        n=[1, 2, 3, 4, None, 70_000],
    )
    assert "out of range" in loaded.refused.pop(6).lower()
    assert loaded.refused == {
        2: "column s: the value is longer than 3 characters",
        3: "column d: the value has more than 1 decimal places",
        4: "column t: the value has more than 0 decimal places of a second",
        5: "column n: the value is empty, but the column is NOT NULL",
    }
    assert server_database.run("SELECT * FROM logs") == [("abc", Decimal("1.5"), noon, 1)]


def test_what_only_some_databases_store(database, prepared):
    digits = [Decimal(each) for each in ("12345678901.2345", "0", "0", "12345678901.23456")]
    loaded = load(prepared, database, s=["", "a\0b", "", ""], f=[0.0, 0.0, float("nan"), 0.0], d=digits)
    assert list(loaded.refused) == {"sqlite": [3, 4], "postgresql": [2], "mariadb": [3]}[database.kind]


def test_json_columns(postgresql_server, prepared):
    database = postgresql_server.new_database()
    database.run("CREATE TABLE logs (payload jsonb)")
    loaded = load(prepared, database, payload=['{"a": 1}', '{"a": "\\u0000"}'])
    assert loaded == Loaded(
        1, {2: "unsupported Unicode escape sequence: \\u0000 cannot be converted to text."}
    )
    assert database.run("SELECT * FROM logs") == [({"a": 1},)]
