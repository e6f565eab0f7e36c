"""Stroom's metadata for a stream: the `key:value` lines of a `.meta` file beside the data, or in its zip."""

import errno
import os
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import IO

from beam_events.errors import UnreadableInput
from beam_events.inputs.content import explaining_damage, open_member, open_zip
from beam_events.units import KIB

FEED, CREATED_TIME = "Feed", "CreatedTime"

_SUFFIXES_IN_ZIP = (".meta", ".met", ".hdr", ".header")
_SPELLINGS = {key.casefold(): key for key in (FEED, CREATED_TIME, "EffectiveTime", "StreamType", "Pipeline")}
# A .meta file holds the headers of a request, and metadata is copied into rejects.
_SECRETS = ("authorization", "proxy-authorization", "cookie")
_MAX_SIZE = 64 * KIB

Opener = Callable[[str], IO[bytes]]


def _open_local(path: str) -> IO[bytes]:
    return open(path, "rb")


def read_meta(path: str, member: str = "", open_file: Opener = _open_local) -> dict[str, str]:
    """What the `.meta` files say of a file, or of a member of a zip. Raises UnreadableInput."""
    meta: dict[str, str] = {}
    for name in _sidecar_names(path, (".meta",)):
        try:
            with open_file(name) as file:
                meta = _parse(file, name)
            break
        except OSError as error:
            if (
                not isinstance(error, FileNotFoundError | IsADirectoryError)
                and error.errno != errno.ENAMETOOLONG
            ):
                raise
    if not member:
        return meta
    with open_file(path) as raw, open_zip(raw) as archive:
        return overlay(meta, meta_in_zip(archive, member))


def meta_in_zip(archive: zipfile.ZipFile, member: str) -> dict[str, str]:
    for name in _sidecar_names(member, _SUFFIXES_IN_ZIP):
        with suppress(KeyError), explaining_damage(), open_member(archive, name) as file:
            return _parse(file, name)
    return {}


def overlay(*layers: Mapping[str, str]) -> dict[str, str]:
    """Later layers win. Keys that differ only in case are the same key."""
    pairs = {key.casefold(): (key, value) for layer in layers for key, value in layer.items()}
    return {_SPELLINGS.get(folded, key): value for folded, (key, value) in pairs.items()}


def created_at(seconds: float) -> dict[str, str]:
    moment = datetime.fromtimestamp(seconds, UTC)
    return {CREATED_TIME: moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")}


def _sidecar_names(name: str, suffixes: tuple[str, ...]) -> Iterator[str]:
    """For a.log.gz: a.log.gz.meta, a.log.meta, then a.meta."""
    stem = os.path.splitext(name)[0]
    stems = dict.fromkeys((name, stem, os.path.splitext(stem)[0]))
    return (each + suffix for each in stems for suffix in suffixes if each + suffix != name)


def _parse(file: IO[bytes], name: str) -> dict[str, str]:
    content = file.read(_MAX_SIZE + 1)
    if len(content) > _MAX_SIZE:
        raise UnreadableInput(f"{name} is larger than {_MAX_SIZE // KIB} KiB, the limit for metadata")
    try:
        lines = content.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise UnreadableInput(f"{name} is not UTF-8: {error}") from error
    pairs = ((key.strip(), value.strip()) for key, _, value in (line.partition(":") for line in lines))
    return overlay({key: value for key, value in pairs if key and key.casefold() not in _SECRETS})
