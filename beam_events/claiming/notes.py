"""Small versioned JSON files in the state folder, which appear whole and never change."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from beam_events import disk
from beam_events.errors import RunFailed

VERSION = 1
_Content = TypeVar("_Content")


def write_note(note: Path, fields: Mapping[str, Any]) -> None:
    disk.make_folder(note.parent)
    draft = note.with_name("draft")
    with open(draft, "wb") as file:
        file.write(json.dumps({"version": VERSION, **fields}).encode())
        disk.sync_file(file)
    disk.rename_new(draft, note)
    disk.sync_folder(note.parent)


def read_note(note: Path, make: Callable[..., _Content]) -> _Content:
    """`make` gets the fields as keywords."""
    try:
        fields = json.loads(note.read_bytes())
        if (version := fields.pop("version")) > VERSION:
            raise RunFailed(f"{note} has format {version}; this release reads up to {VERSION}")
        return make(**fields)
    except (ValueError, KeyError, TypeError) as error:
        raise RunFailed(f"{note} is damaged ({error}); restore it from a backup") from error
