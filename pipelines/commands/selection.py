"""The options with which a command finds a job's ledger, and picks a part of it."""

from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path

from beam_events.errors import ConfigError
from beam_events.ledger.history import Filter, History
from pipelines.runtime.common import BACKUP, STATE
from pipelines.runtime.console import tell
from pipelines.runtime.options import Kind, Option, Values

JSON = Option("json", "print JSON", kind=Kind.BOOLEAN, default=False)
SELECTION_OPTIONS = (
    Option("output", "the job's output folder", "DIR", is_path=True),
    BACKUP,
    STATE,
    Option("source", "only these inputs: paths or file names, with wildcards", "GLOB,...", Kind.LIST),
    Option(
        "feed", "only inputs that were read under these feed names, with wildcards", "NAME,...", Kind.LIST
    ),
    Option("destination", "only these destinations", "NAME,...", Kind.LIST),
    Option("since", "only inputs first read at or after this ISO time; UTC unless it has an offset", "TIME"),
    Option("until", "only inputs first read before this ISO time", "TIME"),
)


def state_folder(values: Values) -> Path:
    folder = values["output"] or values["backup"]
    if not (values["state"] or folder):
        raise ConfigError("--output or --state is required, or log_archive's --backup")
    return Path(values["state"] or Path(folder, ".state")).resolve()


def filter_of(values: Values) -> Filter:
    given = {each.name: values[each.name] for each in fields(Filter) if values.get(each.name)}
    given |= {name: _moment(name, given[name]) for name in ("since", "until") if name in given}
    return Filter(**given)


def check_destinations_are_known(history: History, wanted: Filter) -> None:
    known = {name for record in history.inputs.values() for name in record.destinations}
    for name in wanted.destination:
        if name not in known:
            raise ConfigError(f"the ledger has no destination {name!r}; it has {', '.join(sorted(known))}")


def report_missing_files(history: History) -> None:
    for file in history.missing_files:
        tell(f"note: {file} has been removed, so its rejects are left out")


def _moment(name: str, text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ConfigError(
            f"--{name} is written like 2026-03-01 or 2026-03-01T10:00:00Z, not {text!r}"
        ) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
