# ruff: noqa: F811
import pickle

import apache_beam as beam
import pytest
from apache_beam.testing.util import assert_that, equal_to

from beam_events.errors import ConfigError
from beam_events.sql import SqlTable
from tests.databases import PASSWORD, database, mariadb_server, postgresql_server  # noqa: F401
from tests.pipelines.archiving.job import BAD_DAY, LAYOUT, lines
from tests.support import local_pipeline, rejects_in, write
from transforms.events import ToRejects
from transforms.positional import ParsePositional
from transforms.sql import WriteToSql


def messages(scratch):
    return sorted(message for (message,) in scratch.run("SELECT message FROM logs"))


def test_files_are_loaded_once_and_read_on(tmp_path, database):
    log, state = tmp_path / "app.log", tmp_path / "state"
    for text in [lines("a") + BAD_DAY, lines("a") + BAD_DAY + lines("b")]:
        parse = ParsePositional(LAYOUT, write(log, text), state=state)
        load = WriteToSql(database.url, "logs", parse.schema, rejects=tmp_path / "rejected", state=state)
        with local_pipeline() as pipeline:
            _ = pipeline | parse | load
    assert messages(database) == ["a", "b"]
    assert [(each["line"], each["data"]) for each in rejects_in(tmp_path / "rejected")] == [(2, BAD_DAY[:-1])]


def test_one_refused_line_in_a_thousand_even_if_each_load_is_repeated(
    tmp_path, postgresql_server, monkeypatch
):
    once = SqlTable.load
    monkeypatch.setattr(SqlTable, "load", lambda *given, **named: [once(*given, **named) for _ in "12"][1])
    scratch, good = postgresql_server.new_database(), sorted(map(str, range(999)))
    scratch.run(
        "CREATE TABLE logs (logged_at TIMESTAMP, level TEXT, source TEXT, message TEXT CHECK (message <> 'no'))"
    )
    parse = ParsePositional(LAYOUT)
    load = WriteToSql(scratch.url, "logs", parse.schema, rejects=tmp_path)
    with local_pipeline() as pipeline:
        outcomes = pipeline | beam.Create(lines(*good, "no").splitlines()) | parse | load
        assert_that(outcomes | ToRejects() | beam.Map(lambda each: each.stage), equal_to(["load"]))
    assert messages(scratch) == good
    assert [each["data"] for each in rejects_in(tmp_path)] == [lines("no")[:-1]]
    assert PASSWORD.encode() not in pickle.dumps(vars(load)["_table"]) + repr(vars(load)).encode()


def test_a_state_serves_one_table_and_one_numbering(tmp_path):
    def load(table, layout=LAYOUT):
        parse = ParsePositional(layout, log, state=state)
        sink = WriteToSql(f"sqlite:///{tmp_path}/db", table, parse.schema, rejects=tmp_path, state=state)
        with local_pipeline() as pipeline:
            _ = pipeline | parse | sink

    log, state = write(tmp_path / "app.log", lines("a")), tmp_path / "state"
    load("logs")
    with pytest.raises(ConfigError, match=r"\(table: logs\); give the table other a state of its own"):
        load("other")
    with pytest.raises(ConfigError, match=r"other layout settings \(header: 0\)"):
        load("logs", write(tmp_path / "new.yaml", LAYOUT.read_text() + "header: 1"))
