"""Archives positional logs into a SQL table.

claim the files -> cut and type the columns -> load the table, write rolling files -> move to the backup
"""

import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import files
from typing import Any

import yaml

from beam_events.delivery.settings import Delivery
from beam_events.errors import ConfigError
from beam_events.positional import PositionalFormat, load_layout
from beam_events.rows.encoding import check_encodable, encode_rows
from beam_events.sql import DEFAULT_URL, PASSWORD_VARIABLE, Database, SqlTable
from beam_events.units import parse_duration
from pipelines.archiving.places import BackupPlaces
from pipelines.archiving.run import ArchiveJob, ArchiveRun
from pipelines.runtime.common import BACKUP, FILE_OPTIONS, OUTPUT, RUN_OPTIONS, file_settings, require
from pipelines.runtime.job import Program
from pipelines.runtime.main import main
from pipelines.runtime.options import Option, Values
from transforms.sql import LoadTable, RouteRows

NAME = "log_archive"
_TABLE, _FILES = "table", "files"
OPTIONS = (
    Option("layout", "the columns of the files", "FILE.yaml", is_path=True),
    Option(
        "database", f"a URL, or none; the password may be in {PASSWORD_VARIABLE}", "URL", default=DEFAULT_URL
    ),
    Option("table", "the table to load, which is created if it is missing", "NAME", default="logs"),
    BACKUP,
    Option("retry_time", "how long an outage of the database is retried", "DURATION", default="60s"),
    Option(
        "quiet_time",
        "where open writers cannot be seen, how long a file must stay unchanged to count as finished",
        "DURATION",
        default="1h",
    ),
    *RUN_OPTIONS,
    replace(OUTPUT, help="also write the rows to rolling files in this folder"),
    Option("format", "the rolling files' format", "jsonl|avro", default="jsonl"),
    *(option for option in FILE_OPTIONS if option.name not in ("format", "indent", "window_by")),
)


def configure(values: Values, _: Mapping[str, yaml.Node]) -> ArchiveJob:
    require(values, "input", "layout", "backup")
    layout, places = load_layout(values["layout"]), BackupPlaces(values["backup"], values["input"])
    table = _table(values, layout.schema)
    # `reprocess --output` may name the backup folder, just to find the ledger.
    output = values["output"] if values["output"] != values["backup"] else None
    if not (table or output):
        raise ConfigError("with --database none, --output is required, and must differ from --backup")
    check_encodable(layout.schema, values["format"])
    destinations = (_TABLE,) * bool(table) + (_FILES,) * bool(output)

    def work(batches: Any) -> Any:
        routed = batches | RouteRows(destinations)
        return routed | LoadTable(table, _TABLE) if table else routed

    settings = file_settings(values, NAME)
    delivery = Delivery.to(
        output or places.folder, settings, state=values["state"], rejects=values["rejects"]
    )
    own_files = (str(places.folder), str(delivery.output / _FILES), values["layout"])
    return ArchiveJob(
        PositionalFormat(layout),
        destinations,
        work,
        encode_rows,
        delivery,
        recorded={"database": table.database.url if table else "none", "table": values["table"]},
        own_files=(*own_files, *(table.database.files if table else ())),
        growing_format=PositionalFormat(layout, is_growing=True),
        places=places,
        table=table,
    )


def _table(values: Values, schema: Any) -> SqlTable | None:
    if values["database"].lower() == "none":
        return None
    database = Database.from_url(values["database"])
    return SqlTable(database, values["table"], schema, parse_duration(values["retry_time"]))


def _example() -> Values:
    return {"layout": str(files("pipelines") / "examples" / NAME / "layout.yaml")}


def _example_in(folder: str) -> Values:
    """The job takes its input away, so it gets a copy."""
    logs = os.path.join(folder, "logs")
    os.makedirs(logs)
    shutil.copyfile(str(files("pipelines") / "examples" / NAME / "app.log"), os.path.join(logs, "app.log"))
    return {
        "input": [logs],
        "backup": os.path.join(folder, "backup"),
        "database": f"sqlite:///{folder}/logs.db",
    }


PROGRAM = Program(
    NAME,
    __doc__.partition("\n")[0],
    OPTIONS,
    configure,
    _example,
    example_in=_example_in,
    not_with_example=("layout", "database", "backup"),
    make_run=ArchiveRun,
)

if __name__ == "__main__":
    sys.exit(main(PROGRAM))
