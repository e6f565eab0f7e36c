"""Loads Arrow batches into SQLite, PostgreSQL or MySQL/MariaDB, each record exactly once.

table = SqlTable(Database.from_url(url), "logs", schema)
table.prepare()                                # once, before any work
loaded = table.load(rows, records, input_id)   # from any thread or worker
"""

from beam_events.sql.database import PASSWORD_VARIABLE, Database
from beam_events.sql.table import Loaded, SqlTable

__all__ = ["PASSWORD_VARIABLE", "Database", "Loaded", "SqlTable"]
