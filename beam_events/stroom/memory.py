"""stroom:put and stroom:get, for one record.

XSLT has no memory. The library reports each put and get, and the record runs again with the values that
its gets should have seen, until they all did.
"""

import json
from collections import ChainMap
from collections.abc import Iterable, Mapping
from typing import NamedTuple

MAX_KEYS = 100_000

Values = dict[str, str | None]
Notes = Iterable[tuple[str, str]]


class Memory(NamedTuple):
    """What earlier records have put."""

    values: Values
    is_whole: bool
    """No earlier record was missed, so a key that is absent was never put."""


class Unrepeatable(Exception):
    """A get that cannot be given its right value."""


def puts_in(notes: Notes) -> Values:
    return dict(json.loads(text) for kind, text in notes if kind == "put")


def corrected(given: Mapping[str, str | None], notes: Notes, memory: Memory) -> Values | None:
    """The values for another run, or None if every get in `notes` saw what was last put."""
    stored = ChainMap[str, str | None]({}, memory.values)
    read: Values = {}
    is_right = True
    for kind, text in notes:
        if kind == "put":
            stored.update(puts_in([(kind, text)]))
        elif kind == "get":
            # After the first wrong value, the run may have taken any turn, so the rest is only a guess.
            if is_right and text not in stored and not memory.is_whole:
                raise Unrepeatable(
                    f"stroom:get: this record has not put {text!r}, and the records before it are out of reach"
                )
            if is_right and text in read and read[text] != stored.get(text):
                raise Unrepeatable(
                    f"stroom:get: {text!r} changes between two gets; use a variable or two keys"
                )
            is_right &= given.get(text) == read.setdefault(text, stored.get(text))
    return None if is_right else {**stored.maps[0], **read}
