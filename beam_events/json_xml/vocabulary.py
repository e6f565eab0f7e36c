"""Writes decoded JSON as elements."""

from functools import lru_cache
from typing import TypeAlias

from beam_events.text.markup import escape_attribute, escape_text

NAMESPACE = "http://www.w3.org/2013/XSL/json"
MAP_ROOT = f'<map xmlns="{NAMESPACE}">'.encode()
ARRAY_ROOT = f'<array xmlns="{NAMESPACE}">'.encode()
MAX_DEPTH = 500
TOO_DEEP = f"the value is nested more than {MAX_DEPTH} levels deep"

Json: TypeAlias = "str | bytes | bool | list[Json] | tuple[tuple[str, Json], ...] | None"
"""A number is the bytes of its spelling. An object is its pairs, so that a repeated key loses nothing."""

_LONGEST_CACHED_KEY = 100


class TooDeep(ValueError):
    pass


def to_element(value: Json, key: str | None, depth: int) -> str:
    """`depth` counts the objects and arrays around the value."""
    parts: list[str] = []
    _write(value, "" if key is None else _key_attribute(key), depth, parts)
    return "".join(parts)


def _key_attribute(key: str) -> str:
    return f' key="{escape_attribute(key)}"'


_cached_key_attribute = lru_cache(maxsize=4096)(_key_attribute)


def _write(value: Json, key: str, depth: int, parts: list[str]) -> None:
    if isinstance(value, str):
        parts.append(f"<string{key}>{escape_text(value)}</string>")
    elif isinstance(value, bytes):
        parts.append(f"<number{key}>{value.decode()}</number>")
    elif isinstance(value, bool):
        parts.append(f"<boolean{key}>{'true' if value else 'false'}</boolean>")
    elif value is None:
        parts.append(f"<null{key}/>")
    elif depth >= MAX_DEPTH:
        raise TooDeep(TOO_DEEP)
    elif isinstance(value, list):
        parts.append(f"<array{key}>")
        for item in value:
            _write(item, "", depth + 1, parts)
        parts.append("</array>")
    else:
        parts.append(f"<map{key}>")
        for name, item in value:
            attribute = _key_attribute if len(name) > _LONGEST_CACHED_KEY else _cached_key_attribute
            _write(item, attribute(name), depth + 1, parts)
        parts.append("</map>")
