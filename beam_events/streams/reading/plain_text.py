"""The short way for default XML and text: one pattern reads a message that is written in the usual way."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from beam_events.streams.reading.reader import Field, Row
from beam_events.streams.values import Type

# So few digits that no value can be out of range.
_DECIMAL = r"-?+[0-9]{1,30}+(?:\.[0-9]++)?+"
_VALUES = {
    Type.INT: r"-?+[0-9]{1,9}+",
    Type.LONG: r"-?+[0-9]{1,18}+",
    Type.FLOAT: _DECIMAL,
    Type.DOUBLE: _DECIMAL,
    Type.BOOL: "true|false",
}
_CONVERTERS: dict[Type, Callable[[str], Any]] = {
    Type.INT: int,
    Type.LONG: int,
    Type.FLOAT: float,
    Type.DOUBLE: float,
    Type.BOOL: "true".__eq__,
}


def value_pattern(field: Field, string: str) -> str:
    return f"({_VALUES.get(field.attribute.type, string)})"


class PlainText:
    def __init__(self, fields: Sequence[Field], pattern: str, string: Callable[[str], str] = str) -> None:
        """The pattern has a `value_pattern` for each field. Its strings must not take lone surrogates."""
        self._match = re.compile(pattern).fullmatch
        self._converters = [_CONVERTERS.get(field.attribute.type, string) for field in fields]

    def rows(self, messages: Sequence[bytes]) -> list[Row | None]:
        matches = [self._match(message.decode(errors="surrogateescape")) for message in messages]
        columns = zip(*[match.groups() for match in matches if match], strict=True)
        rows = zip(*map(map, self._converters, columns), strict=True)
        return [next(rows) if match else None for match in matches]
