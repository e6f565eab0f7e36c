"""The little language of `name` and `value` attributes: `$1`, `$heading$1[+1]`, `'text'+$2`."""

import re
from typing import NamedTuple

_PART = re.compile(
    r"(?:'(?P<text>(?:[^']|'')*)'"
    r"|\$(?:(?P<var>[^$'+\[\]]+)\$)?(?P<group>[0-9]*)(?:\[(?P<index>[+-]?[0-9]+)\])?)"
    r"(?:\+(?!\Z)|\Z)"
)


class Reference(NamedTuple):
    """A group of the parent match, or of the match that a var stored."""

    group: int
    var: str | None = None
    position: int = 0
    relative: bool = True
    """Whether `position` is an offset from the current match."""


Value = tuple[str | Reference, ...]


def parse_value(source: str) -> Value:
    if not source.startswith(("$", "'")):
        return (source,) if source else ()
    parts: list[str | Reference] = []
    pos = 0
    while pos < len(source):
        part = _PART.match(source, pos)
        if part is None:
            raise ValueError(f"{source!r} is not a reference such as $1, $id$1 or 'text'+$1")
        if part["text"] is not None:
            parts.append(part["text"].replace("''", "'"))
        else:
            index = part["index"] or "+0"
            parts.append(Reference(int(part["group"] or 0), part["var"], int(index), index[0] in "+-"))
        pos = part.end()
    return tuple(parts)
