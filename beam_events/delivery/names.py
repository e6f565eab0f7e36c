"""Stroom's substitution variables, for folders and file names."""

import os
import re
import socket
import uuid
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import PurePath

from beam_events.errors import ConfigError

_VARIABLE = re.compile(r"\$\{([^}]*)\}")
_CLOCK = {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M", "second": "%S"}
_OF_THE_FILE = {
    "destination",
    "sourceId",
    "streamId",
    "partNo",
    "streamNo",
    "searchId",
    "ms",
    "millis",
    "uuid",
    *_CLOCK,
}
_OF_THE_OPEN_NAME = {"fileName", "fileStem", "fileExtension"}


def bind(template: str, job: Mapping[str, str | None], is_rolled_name: bool = False) -> str:
    """Fills in the variables that are fixed for the job, and checks that the others are known."""

    def value(variable: re.Match[str]) -> str:
        name = variable[1]
        if name in _OF_THE_FILE or (is_rolled_name and name in _OF_THE_OPEN_NAME):
            return variable[0]
        if name == "node":
            return _portable(socket.gethostname())
        if given := job.get(name):
            return _portable(given)
        for key in (name, name.upper().replace(".", "_")):
            if key in os.environ:
                return os.environ[key]
        hint = (
            f"give --{name}"
            if name in job
            else "it is neither a variable of this name nor in the environment"
        )
        raise ConfigError(f"{variable[0]} in {template!r} has no value: {hint}")

    return _VARIABLE.sub(value, template)


def file_variables(destination: str, source: str, ms: int) -> dict[str, str]:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=ms)
    source_id = _portable(PurePath(source).name.split(".")[0])
    return {name: moment.strftime(code) for name, code in _CLOCK.items()} | {
        "destination": destination,
        "ms": str(ms),
        "millis": f"{ms % 1000:03}",
        "sourceId": source_id,
        "streamId": source_id,
        "partNo": "1",
        "streamNo": "1",
        "searchId": "",
    }


def open_name_variables(name: str) -> dict[str, str]:
    path = PurePath(name)
    return {"fileName": name, "fileStem": path.stem, "fileExtension": path.suffix.lstrip(".")}


def fill(template: str, variables: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda at: str(uuid.uuid4()) if at[1] == "uuid" else variables[at[1]], template)


def variations(name: str) -> Iterator[str]:
    """`name`, then `name` with _2, _3 and so on before its extensions."""
    yield name
    stem, dot, extensions = name.partition(".")
    yield from (f"{stem}_{number}{dot}{extensions}" for number in count(2))


def _portable(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]|^\.", "_", text)
