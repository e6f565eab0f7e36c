"""Decodes one value at a window's position, reading only as much as the verdict needs."""

import json
import re
from typing import NamedTuple, NoReturn

from beam_events.json_xml.vocabulary import TOO_DEEP, Json
from beam_events.text.window import Window

# A verdict this near the end of the view may change with the next read: `1` may become `1.5e3`.
_MARGIN = 16
_SPACE = re.compile(r"[ \t\r\n]*")
_SPACE_IN_LINE = re.compile(r"[ \t\r]*")
_STARTS_SCALAR = '"-0123456789tfn'


class Decoded(NamedTuple):
    value: Json
    key: str | None
    size: int
    """In characters. A position would go stale when the window is filled."""


class Failure(NamedTuple):
    reason: str
    too_long: bool = False
    ran_out: bool = False
    """The input ended while the text was still good."""


class _NotJson(ValueError):
    pass


class _Unexpected(Exception):
    def __init__(self, msg: str, pos: int) -> None:
        self.msg, self.pos = msg, pos


def _refuse_constant(name: str) -> NoReturn:
    raise _NotJson(f"malformed JSON: {name} is not a number in JSON")


_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_int=str.encode, parse_float=str.encode, parse_constant=_refuse_constant
)
_CUT_TOKEN = re.compile(
    r"(?:-|[.eE]|[eE][+-]|t|tr|tru|f|fa|fal|fals|n|nu|nul|\\?u[0-9a-fA-F]{0,4}(?:\\u?[0-9a-fA-F]{0,4})?)?\Z"
)


def decode(window: Window, closer: str, limit: int) -> Decoded | Failure:
    """`closer` ends the object or array whose member this is; it is empty at the top level."""
    enough = limit + 2 * _MARGIN
    while True:
        text, pos = window.text, window.pos
        result, reached = _attempt(window, text, closer)
        if reached is None and len(text) > pos + enough:
            # The fault may lie past the limit, where another read would not have seen it.
            text = text[: pos + enough]
            result, reached = _attempt(window, text, closer)
        if reached is None:
            return result
        decided = window.complete or reached + _MARGIN < len(text)
        if reached - pos > limit and (decided or len(text) >= pos + enough):
            return Failure(f"the value is longer than the limit of {limit:,} characters", too_long=True)
        if decided:
            return result
        window.fill(len(text) - pos + _MARGIN)


def _attempt(window: Window, text: str, closer: str) -> tuple[Decoded | Failure, int | None]:
    """Also says how far the decoder looked, if that is known."""
    pos = window.pos
    try:
        return _decode_member(text, pos, closer) if closer else _decode_top_level(text, pos)
    except (json.JSONDecodeError, _Unexpected) as error:
        reached = len(text) if error.msg.startswith("Unterminated") else error.pos
        line = window.line + text.count("\n", pos, error.pos)
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        ran_out = window.complete and _CUT_TOKEN.match(text, reached) is not None
        return Failure(
            f"malformed JSON on line {line}: {cause[0].lower()}{cause[1:]}", ran_out=ran_out
        ), reached
    except RecursionError:
        return Failure(TOO_DEEP), None
    except _NotJson as error:
        return Failure(str(error)), None


def is_value(line: str) -> bool:
    try:
        _DECODER.decode(line)
    except (ValueError, RecursionError):
        return False
    return True


def _skip(space: re.Pattern[str], text: str, pos: int) -> int:
    found = space.match(text, pos)
    return found.end() if found else pos


def _decode_top_level(text: str, pos: int) -> tuple[Decoded, int]:
    value, end = _DECODER.raw_decode(text, pos)
    after = _skip(_SPACE_IN_LINE, text, end)
    # What follows on the line must be a value too, or `404 not found` would begin with a record.
    if after == len(text) or text[after] in "\n{[":
        return Decoded(value, None, end - pos), after
    if text[after] not in _STARTS_SCALAR or (after == end and text[pos] not in '{["'):
        raise _Unexpected("Unexpected text after the value", after)
    return Decoded(value, None, end - pos), _DECODER.raw_decode(text, after)[1]


def _decode_member(text: str, pos: int, closer: str) -> tuple[Decoded, int]:
    key, start = None, pos
    if closer == "}":
        if text[pos] != '"':
            raise _Unexpected("Expecting property name enclosed in double quotes", pos)
        key, pos = _DECODER.raw_decode(text, pos)
        pos = _skip(_SPACE, text, pos)
        if not text.startswith(":", pos):
            raise _Unexpected("Expecting ':' delimiter", pos)
        pos = _skip(_SPACE, text, pos + 1)
    value, end = _DECODER.raw_decode(text, pos)
    after = _skip(_SPACE, text, end)
    # At the end of the input a number may have lost digits; any other value shows that it is whole.
    if not text.startswith((",", closer), after) and (after < len(text) or isinstance(value, bytes)):
        raise _Unexpected("Expecting ',' delimiter", after)
    return Decoded(value, key, end - start), after
