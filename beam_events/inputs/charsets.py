"""Which of Python's codecs an input can be written in."""

import codecs

# These turn bytes into text too, but are notations for host names or string literals.
_NOTATIONS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape")


def is_charset(name: str) -> bool:
    try:
        b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        return False
    return codecs.lookup(name).name not in _NOTATIONS
