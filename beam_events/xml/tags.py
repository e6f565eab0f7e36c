"""Finds the tags in a buffer with array operations, at a fraction of the cost of parsing it."""

import re
from functools import cached_property

import numpy as np

from beam_events.xml.buffer import BANG, QUERY, SLASH, Buffer, Mask, Positions
from beam_events.xml.syntax import START_TAG, UNPARSED

_UNPARSED = re.compile(UNPARSED)


class Tangled(Exception):
    """The data is so far from well-formed that its tags cannot be told apart, or do not balance."""


class Tags(Buffer):
    """The element tags of records that stand side by side. A record has depth 1.

    The tags are right as far as the data is well-formed. Beyond that, they are at least in order.
    """

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        marks = self.positions_of(b"<")
        second = self.at(marks, 1)
        unparsed = ((second == BANG) | (second == QUERY)).nonzero()[0]
        self.is_tag = self._outside(unparsed, marks) if len(unparsed) else None
        """For each '<', if there are any comments, CDATA sections or instructions."""
        self.starts = marks if self.is_tag is None else marks[self.is_tag]
        closers = self.positions_of(b">")
        self.lasts = self._lasts(marks, closers)
        """The position of each tag's '>'."""
        others = closers if len(closers) > len(self.lasts) else closers[:0]
        self.closers_after_brackets: Positions = others[self.at(others - 1) == ord("]")]
        """Every ']]>' outside the tags ends at one of these."""
        is_end_tag = (second if self.is_tag is None else second[self.is_tag]) == SLASH
        self.opens: Mask = ~is_end_tag
        self.closes: Mask = is_end_tag | (self.at(self.lasts - 1) == SLASH)
        after = np.cumsum(self.opens.view(np.int8) - self.closes.view(np.int8), dtype=np.int16)
        if not len(after) or after[-1] or after.min() < 0:
            raise Tangled
        self._depths = after + self.closes
        self._levels: dict[int, tuple[Positions, Positions]] = {}

    def _outside(self, unparsed: Positions, marks: Positions) -> Mask:
        keep, end = np.ones(len(marks), bool), 0
        for index, start in zip(unparsed.tolist(), marks[unparsed].tolist(), strict=True):
            if start >= end and (match := _UNPARSED.match(self.data, start)):
                end = match.end()
                keep[index : index + match[0].count(b"<")] = False
        return keep

    def _lasts(self, marks: Positions, closers: Positions) -> Positions:
        following = marks[1:]
        if self.is_tag is None and len(closers) == len(marks):
            lasts = closers
        else:
            first = closers.searchsorted(self.starts)
            lasts = np.append(closers, -1)[first]
            following = following if self.is_tag is None else following[self.is_tag[:-1]]
            # Where another '>' follows before the next tag, the first one may be inside an attribute.
            for index in (np.diff(first, append=len(closers)) > 1).nonzero()[0].tolist():
                if tag := START_TAG.match(self.data, self.starts[index]):
                    lasts[index] = tag.end() - 1
        if (lasts < self.starts).any() or (lasts[: len(following)] > following).any():
            raise Tangled
        return lasts

    def leaves(self) -> Positions:
        """The index of each start tag that has only text, if anything, before its end tag."""
        is_leaf = ~(self.closes[:-1] | self.opens[1:])
        if self.is_tag is not None:
            is_leaf &= np.diff(self.is_tag.nonzero()[0]) == 1
        return is_leaf.nonzero()[0]

    def level(self, depth: int) -> tuple[Positions, Positions]:
        """For each element at `depth`, the index of its start tag and of its end tag."""
        if depth not in self._levels:
            here = (self._depths == depth).nonzero()[0]
            self._levels[depth] = (
                here.compress(self.opens.take(here)),
                here.compress(self.closes.take(here)),
            )
        return self._levels[depth]

    @cached_property
    def _colons(self) -> Positions | None:
        """For each tag, the position of its first ':', or the end of the data. None if no tag holds one."""
        colons = self.positions_of(b":")
        tags = self.starts.searchsorted(colons) - 1
        inside = colons < self.lasts[tags]
        if not inside.any():
            return None
        first = np.full(len(self.starts), len(self.data))
        np.minimum.at(first, tags[inside], colons[inside])
        return first

    def may_be_named(self, tags: Positions, local_name: bytes) -> Mask:
        """True for each start tag with this local name, whatever its prefix, and rarely for another."""
        named = self.has_name(self.starts[tags], local_name, 1)
        return named if self._colons is None else named | self.has_name(self._colons[tags], local_name, 1)
