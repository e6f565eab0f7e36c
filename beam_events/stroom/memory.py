"""stroom:put and stroom:get, within one record.

XSLT has no memory. The library reports each put and get, and the record runs again with the values that
its gets should have seen, until they all did.
"""

import json
from collections.abc import Iterable, Mapping

Values = dict[str, str | None]


class Unrepeatable(Exception):
    """A get whose result would depend on other records, or that one value per key cannot serve."""


def corrected(given: Mapping[str, str | None], notes: Iterable[tuple[str, str]]) -> Values | None:
    """The values for another run, or None if every get in `notes` saw what was last put."""
    stored: Values = {}
    read: Values = {}
    is_right = True
    for kind, text in notes:
        if kind == "put":
            key, value = json.loads(text)
            stored[key] = value
        elif kind == "get":
            # After the first wrong value, the run may have taken any turn, so the rest is only a guess.
            if is_right and text not in stored:
                raise Unrepeatable(
                    f"stroom:get: this record has not put {text!r}, and values do not pass between records"
                )
            if is_right and read.get(text, stored[text]) != stored[text]:
                raise Unrepeatable(
                    f"stroom:get: {text!r} changes between two gets; use a variable or two keys"
                )
            is_right &= given.get(text) == read.setdefault(text, stored.get(text))
    return None if is_right else stored | read
