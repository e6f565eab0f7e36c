"""Finds the tags in a buffer with array operations, at about a tenth of the cost of parsing it."""

import re
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from beam_events.xml.syntax import START_TAG, UNPARSED

Positions = NDArray[np.intp]
Mask = NDArray[np.bool_]

_UNPARSED = re.compile(UNPARSED)
_ENDS_A_NAME = np.isin(np.arange(256), list(b" \t\r\n/>"))
_OPENS_UNPARSED = np.isin(np.arange(256), list(b"!?"))


class Buffer:
    """Bytes that can be compared at many positions at once."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.bytes = np.frombuffer(data, np.uint8)

    def positions_of(self, character: bytes) -> Positions:
        return np.flatnonzero(self.bytes == ord(character))

    def at(self, positions: Positions) -> NDArray[np.uint8]:
        return self.bytes.take(positions, mode="clip")

    def names_at(self, positions: Positions, name: bytes) -> Positions:
        """The indices of the `positions` at which exactly `name` stands."""
        # The two ends rule out nearly every other name, so few positions need a whole comparison.
        found = np.flatnonzero(self.at(positions) == name[0])
        found = found[_ENDS_A_NAME[self.at(positions[found] + len(name))]]
        spelled = self.at(positions[found, None] + np.arange(len(name))) == np.frombuffer(name, np.uint8)
        return np.compress(spelled.all(axis=1), found)


def plain_elements(data: bytes, name: bytes) -> dict[int, int]:
    """Start and end of each `name` element that holds no comment, CDATA or other element of that name.

    The data need not be well-formed. An entry is right only if a tag really starts at its key.
    """
    buffer = Buffer(data)
    after = buffer.positions_of(b"<") + 1
    opening, closing = buffer.names_at(after, name), buffer.names_at(after, b"/" + name)
    stops = _OPENS_UNPARSED[buffer.at(after)]
    stops[opening] = stops[closing] = True
    stops_at = np.flatnonzero(stops)
    is_opening, is_closing = np.isin(stops_at, opening), np.isin(stops_at, closing)
    pairs = np.flatnonzero(is_opening[:-1] & is_closing[1:])
    starts, ends = after[stops_at[pairs]] - 1, after[stops_at[pairs + 1]] + len(name) + 2
    whole = (ends <= len(data)) & (buffer.at(ends - 1) == ord(">"))
    elements = dict(zip(starts[whole].tolist(), ends[whole].tolist(), strict=True))
    for start in starts[whole & (buffer.at(starts + len(name) + 1) != ord(">"))].tolist():
        if (tag := START_TAG.match(data, start)) and tag["empty"]:
            del elements[start]
    return elements


class Tags(Buffer):
    """The element tags of well-formed records that stand side by side. A record has depth 1."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        marks = self.positions_of(b"<")
        self.starts = self._outside_unparsed(marks)
        self.ends = self._ends(marks) + 1
        closes = self.at(self.starts + 1) == ord("/")
        self._opens: Mask = ~closes
        self._closes: Mask = closes | (self.at(self.ends - 2) == ord("/"))
        steps = self._opens.view(np.int8) - self._closes.view(np.int8)
        self._depths = np.cumsum(steps, dtype=np.int16) + self._closes
        self._levels: dict[int, tuple[Positions, Positions]] = {}

    def _outside_unparsed(self, marks: Positions) -> Positions:
        keep, end = np.ones(len(marks), bool), 0
        for index in np.flatnonzero(_OPENS_UNPARSED[self.at(marks + 1)]).tolist():
            if marks[index] >= end and (match := _UNPARSED.match(self.data, marks[index])):
                end = match.end()
                keep[index : marks.searchsorted(end)] = False
        return marks[keep] if end else marks

    def _ends(self, marks: Positions) -> Positions:
        closers = self.positions_of(b">")
        if len(closers) == len(marks) == len(self.starts):
            return closers
        first = closers.searchsorted(self.starts)
        ends: Positions = closers[first]
        # Where another '>' follows before the next tag, the first one may be inside an attribute.
        for index in np.flatnonzero(np.diff(first, append=len(closers)) > 1).tolist():
            if tag := START_TAG.match(self.data, self.starts[index]):
                ends[index] = tag.end() - 1
        return ends

    def level(self, depth: int) -> tuple[Positions, Positions]:
        """For each element at `depth`, the index of its start tag and of its end tag."""
        if depth not in self._levels:
            tags = np.flatnonzero(self._depths == depth)
            self._levels[depth] = tags[self._opens[tags]], tags[self._closes[tags]]
        return self._levels[depth]

    @cached_property
    def _colons(self) -> Positions:
        return np.append(self.positions_of(b":"), len(self.data))

    def may_be_named(self, tags: Positions, local_name: bytes) -> Mask:
        """True for each start tag with this local name, whatever its prefix, and rarely for another."""
        starts, named = self.starts[tags], np.zeros(len(tags), bool)
        named[self.names_at(starts + 1, local_name)] = True
        colons = self._colons[self._colons.searchsorted(starts)]
        prefixed = np.flatnonzero(colons < self.ends[tags])
        named[prefixed[self.names_at(colons[prefixed] + 1, local_name)]] = True
        return named
