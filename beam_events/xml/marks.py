"""Texts that stand in for a record's values, so that a tree or a result shows where each value went."""

import re
import secrets
from collections.abc import Sequence
from itertools import chain

from lxml import etree

from beam_events.xml.parsing import parse
from beam_events.xml.root import Root

_TOKEN = b"m" + secrets.token_hex(8).encode()  # no input can guess it
MARK = re.compile(_TOKEN + rb"_(\d+)_")


def marked(markup: Sequence[bytes], shown: Sequence[bytes | None] = ()) -> bytes:
    """The record with a mark in place of each value, except those that are `shown`."""
    values = shown or [None] * (len(markup) - 1)
    fillings = (b"%b_%d_" % (_TOKEN, place) if each is None else each for place, each in enumerate(values))
    return b"".join(chain(*zip(markup, fillings, strict=False), markup[-1:]))


def marked_tree(root: Root, markup: Sequence[bytes]) -> etree._Element:
    return parse(root.wrap([marked(markup)]))


def place_of(text: str | None) -> int | None:
    """Which of the record's values this text stands for, if any."""
    mark = MARK.fullmatch((text or "").encode())
    return mark and int(mark[1])
