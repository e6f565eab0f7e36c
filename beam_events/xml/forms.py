"""Cuts records into their values and their form, which is the record with the values left out.

A million events have few forms, so whatever depends only on markup is worked out once for each. The values
are the texts of elements without children, and those of attributes.
"""

import re
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from beam_events.xml.buffer import Gathered, Pieces, Positions, distinct, taken
from beam_events.xml.tags import Tags, Tangled

_MAY_BE_WRONG = ~np.isin(np.arange(256), list(b'\t\r\n!"#$%'))
# Single quotes may hold double ones, and a namespace or a prefixed attribute can change what markup means.
_SPECIAL_ATTRIBUTE = re.compile(rb"'|xmlns|:[^\s<>=:]*+\s*+=")


class Form(NamedTuple):
    markup: bytes
    values: int
    """How many were cut out. Markup alone does not say, since an empty attribute may have been left in."""


class Forms:
    """Of the records in `data`, which ends with one. What stands before a record is part of its form."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        tags = self.tags = Tags(data)
        self.first_tags, last_tags = tags.level(1)
        self.starts, self.ends = tags.starts[self.first_tags], tags.lasts[last_tags] + 1
        if self.ends[-1] != len(data):
            raise Tangled
        self._rare = _rare_positions(tags.bytes.view(np.int8))
        self._rare_bytes = tags.at(self._rare)
        leaves = tags.leaves()
        texts = np.empty(2 * len(leaves) + 2, np.intp)
        texts[0], texts[-1] = 0, len(data)
        texts[1:-1:2], texts[2:-1:2] = tags.lasts.take(leaves) + 1, tags.starts[1:].take(leaves)
        attributes = self._attribute_edges()
        self._cut(np.sort(np.concatenate((texts, attributes)), kind="stable") if len(attributes) else texts)
        self.memo: dict[object, Any] = {}
        """For what is derived for all the records at once. Batches that were scanned together share it."""

    def _attribute_edges(self) -> Positions:
        """Where each value in double quotes starts and ends, except in tags with a special attribute."""
        tags, quotes = self.tags, self._rare[self._rare_bytes == ord('"')]
        owners = tags.starts.searchsorted(quotes) - 1
        is_in_tag = (quotes < tags.lasts[owners]) & (owners >= 0)
        edges: Positions = quotes[is_in_tag]
        owners = owners[is_in_tag]
        if not (len(edges) and np.array_equal(owners[::2], owners[1::2])):
            return edges[:0]
        before = np.maximum(tags.starts[owners[::2]], np.append(0, edges[1:-1:2]))
        names, of_value = distinct(tags.spans(before, edges[::2]).pieces)
        is_special = np.array([bool(_SPECIAL_ATTRIBUTE.search(each)) for each in names.to_pylist()])
        edges[::2] += 1
        return edges[~np.isin(owners, owners[::2][is_special[of_value]])] if is_special.any() else edges

    def _cut(self, edges: Positions) -> None:
        """Between the edges lie markup and values, in turn."""
        self._edges, self._pieces = edges, self.tags.between(edges)
        markup = Gathered(taken(self._pieces, np.arange(0, len(self._pieces), 2)))
        ends = np.append(0, self.ends)
        self.first_values = edges.searchsorted(ends) // 2
        """For each record, and for the end, how many values come before it."""
        form_edges = markup.edges[self.first_values] + ends - edges[2 * self.first_values]
        forms, self.of_record = distinct(markup.between(form_edges))
        counts = np.zeros(len(forms), np.intp)
        counts[self.of_record] = np.diff(self.first_values)
        self.distinct = list(map(Form._make, zip(forms.to_pylist(), counts.tolist(), strict=True)))

    def values(self, indices: Positions) -> Pieces:
        return taken(self._pieces, 2 * indices + 1)

    def line_breaks(self) -> Positions:
        return self._rare.compress(self._rare_bytes == ord("\n"))

    def doubtful_values(self) -> list[bytes]:
        """Each distinct one that may be malformed. All others are plain ASCII, with no reference and no ']]>'."""
        positions = np.append(self._rare[_MAY_BE_WRONG[self._rare_bytes]], self.tags.closers_after_brackets)
        pieces = self._edges.searchsorted(positions, "right") - 1
        is_new_value = (pieces % 2 == 1) & (np.diff(pieces, prepend=-1) != 0)
        doubtful: list[bytes] = distinct(taken(self._pieces, pieces[is_new_value]))[0].to_pylist()
        return doubtful

    def markup(self, record: int) -> list[bytes]:
        """What stands before, between and after the values of one record."""
        first, after = 2 * self.first_values[record : record + 2]
        edges = [self.starts[record], *self._edges[first + 1 : after + 1], self.ends[record]]
        return [self.data[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]

    @cached_property
    def records_and_gaps(self) -> Pieces:
        return self.tags.between(np.column_stack((self.starts, self.ends)).ravel())

    @cached_property
    def distinct_tags(self) -> Tags:
        """A record has the same tags, in the same order, as its form."""
        if len(self.distinct) == len(self.starts):
            return self.tags  # which matters to the memory for one huge record
        return Tags(b"".join(form.markup for form in self.distinct))


def _rare_positions(signed: NDArray[np.int8]) -> Positions:
    """One search finds quotes, line breaks, references, and all bytes beyond ASCII, which are negative."""
    is_rare = signed <= ord("&")
    is_rare &= signed != ord(" ")
    if np.count_nonzero(is_rare) > len(signed) // 16:  # in another script, a run's first byte stands for it
        is_rare[1:] &= (signed[1:] & signed[:-1]) >= 0
    return is_rare.nonzero()[0]
