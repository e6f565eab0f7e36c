"""Rewrites events without Saxon seeing each one.

Saxon runs on a form, with marks in place of the values that the stylesheet cannot look into. Its result is a
stencil, which is filled with the values of every event that has this form and agrees in the other values.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from lxml import etree

from beam_events.routing import Selection
from beam_events.units import MIB
from beam_events.xml.batch import Batch
from beam_events.xml.buffer import ranges
from beam_events.xml.forms import Form
from beam_events.xml.marks import MARK, marked, marked_tree, place_of
from beam_events.xml.parsing import Checker
from beam_events.xml.root import Root
from beam_events.xml.scanned import Scanned, some_of
from beam_events.xslt.documents import Result
from beam_events.xslt.inspection import Inspected
from beam_events.xslt.results import Output, read_results

_CACHE_BYTES = 4 * MIB
# A blank value may make no text node, and Saxon may spell these characters otherwise in a text or an attribute.
_NEEDS_SAXON = r"""^ *$|[\x00-\x1f">\x7f]|\xc2[\x80-\x9f]|\xe2\x80\xa8|&(?:[^alg]|ap)"""


class _Key(NamedTuple):
    root: Root
    form: Form
    shown: tuple[bytes | None, ...]
    """The values that Saxon must see, in their places."""


class _Stencil(NamedTuple):
    root: Root | None
    records: list[tuple[bytes, list[int]]]
    """For each, a format, and the places of the values to fill it with."""


class Stencils:
    """For one stylesheet. `run` gives the results for other records in place of those of a batch."""

    def __init__(self, inspected: Inspected, run: Callable[[Batch, Sequence[bytes]], list[Result]]) -> None:
        self._inspected, self._run = inspected, run
        self._inspected_places: dict[tuple[Root, Form], list[int]] = {}
        self._stencils: dict[_Key, _Stencil | None] = {}
        self._size = 0

    def apply(self, selection: Selection, indices: Sequence[int]) -> list[int]:
        """Rewrites those of the records at `indices` that have a stencil. Returns the indices of the others."""
        if self._size > _CACHE_BYTES:
            self._inspected_places, self._stencils, self._size = {}, {}, 0
        batch = selection.batch
        records = Scanned.of(some_of(batch.records, indices))
        alike = self._group(batch.root, records)
        # A stencil costs a run, so it is worth making for two records.
        new = [key for key, some in alike.items() if len(some) > 1 and key not in self._stencils]
        bodies = [marked(records.markup(alike[key][0][0]), key.shown) for key in new]
        results = self._run(batch, bodies)
        self._size += 3 * sum(map(len, bodies)) + sum(len(each.output) for each in results)
        self._stencils.update(zip(new, map(_stencil, results, read_results(results, Checker())), strict=True))
        settled = set()
        for key, some in alike.items():
            if stencil := self._stencils.get(key):
                for at, values in some:
                    settled.add(at)
                    if stencil.root:
                        made = [
                            text % tuple(map(values.__getitem__, places)) for text, places in stencil.records
                        ]
                        selection.rewrite([indices[at]], stencil.root, made, has_controls=False)
        return [index for at, index in enumerate(indices) if at not in settled]

    def _group(self, root: Root, records: Scanned) -> dict[_Key, list[tuple[int, list[bytes]]]]:
        """The index and the values of each record, by what Saxon must see of it. Rare forms are left out."""
        forms, alike = records.forms, defaultdict(list)
        of_record = forms.of_record[records.places]
        firsts, sizes = forms.first_values[records.places], np.diff(forms.first_values)[records.places]
        pieces = forms.values(ranges(firsts, sizes))
        values = pieces.to_pylist()
        unusual: list[bytes | None] = [None] * len(values)
        for place in pc.indices_nonzero(pc.match_substring_regex(pieces, _NEEDS_SAXON)).to_pylist():
            unusual[place] = values[place]
        edges, counts = pairwise([0, *np.cumsum(sizes).tolist()]), np.bincount(of_record).tolist()
        for at, (number, (first, after)) in enumerate(zip(of_record.tolist(), edges, strict=True)):
            form = forms.distinct[number]
            if counts[number] > 1 and (root, form) not in self._inspected_places:
                self._inspected_places[root, form] = list(self._find_places(root, records.markup(at)))
                self._size += len(form.markup)
            if (places := self._inspected_places.get((root, form))) is not None:
                own, shown = values[first:after], unusual[first:after]
                for place in places:
                    shown[place] = own[place]
                alike[_Key(root, form, tuple(shown))].append((at, own))
        return alike

    def _find_places(self, root: Root, markup: Sequence[bytes]) -> Iterator[int]:
        tree, names = marked_tree(root, markup), self._inspected.attribute_names
        texts: list[str] = []
        for element in tree.iter("*"):
            texts += [value for name, value in element.items() if name in names or None in names]
            if etree.QName(element).localname in self._inspected.element_names:
                texts += element.itertext()
        return (place for place in map(place_of, texts) if place is not None)


def _stencil(result: Result, output: Output) -> _Stencil | None:
    """None if the events must run whole."""
    if result.messages or output.error or output.has_controls:
        return None
    # Values would part the events by their roots, and those of xml:id and xml:space have rules of their own.
    if (output.root and MARK.search(output.root.start_tag)) or b" xml:" in result.output:
        return None
    return _Stencil(
        output.root,
        [
            (MARK.sub(b"%b", each.replace(b"%", b"%%")), list(map(int, MARK.findall(each))))
            for each in output.records
        ],
    )
