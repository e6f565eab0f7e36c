import pytest

from beam_events.sql import Database, SqlTable
from tests.databases import database, mariadb_server, postgresql_server, server_database  # noqa: F401


@pytest.fixture
def prepared():
    """Makes prepared tables, and closes them afterwards."""
    tables = []

    def prepare(url, schema, name="logs", **options):
        tables.append(SqlTable(Database.from_url(url), name, schema, **options))
        tables[-1].prepare()
        return tables[-1]

    yield prepare
    for table in tables:
        table.close()
