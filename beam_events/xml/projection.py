"""Cuts records down to the few fields that a decision depends on.

Records that agree in those fields become equal bytes, so a decision is made once and then looked up.
Elements are matched by local name. That may keep more than is needed, but never less.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from beam_events.xml.buffer import Pieces, Positions, distinct, ranges, taken
from beam_events.xml.forms import Forms
from beam_events.xml.scanned import Scanned
from beam_events.xml.syntax import ATTRIBUTE, NAME, UNPARSED, is_namespace_declaration
from beam_events.xml.tags import Tags

ANY = "*"
Path = tuple[str, ...]
"""Local names, or ANY, from a child of the record downwards."""

_TAG_WITH_ATTRIBUTES = re.compile(
    rb"""(<%b)((?:\s++%b\s*+=\s*+(?:"[^<"]*+"|'[^<']*+'))++)|%b""" % (NAME, NAME, UNPARSED)
)


@dataclass(frozen=True)
class Fields:
    elements: frozenset[Path] = frozenset()
    """Kept without their content. The ancestors of every path are kept likewise."""
    values: frozenset[Path] = frozenset()
    """Kept with their content."""
    attributes: frozenset[str] = frozenset()
    """Local names, or ANY, kept on every element that is kept."""


class Projected(NamedTuple):
    distinct: list[bytes]
    """In the order of the records that first have them."""
    of_record: Positions
    """For each record, the index of its projection."""
    among: int
    """How many records the distinct projections are of."""


class Projector:
    """Projects one list of records. Destinations that read the same fields share the work."""

    def __init__(self, records: Sequence[bytes]) -> None:
        self.memo: dict[object, dict[str, list[int]]] = {}
        """For what its users derive from the projections, and can share in turn."""
        self._records = records
        self._projected: dict[Fields, Projected] = {}

    def project(self, fields: Fields) -> Projected:
        if fields not in self._projected:
            records = self._records = Scanned.of(self._records)
            self._projected[fields] = _distinct(
                taken(_project(records.forms, fields), records.places), fields
            )
        return self._projected[fields]

    def project_ahead(self, fields: Fields) -> Projected:
        """The same, but small files that were scanned together share one list of distinct projections."""
        records = self._records = Scanned.of(self._records)
        if not records.is_as_read:
            return self.project(fields)
        memo, key = records.forms.memo, (Projected, fields)
        if key not in memo:
            memo[key] = _distinct(_project(records.forms, fields), fields)
        projected: Projected = memo[key]
        return projected._replace(of_record=projected.of_record[records.places])


def _project(forms: Forms, fields: Fields) -> Pieces:
    """The tags to keep are found in each form, and have the same places in its records."""
    if fields in forms.memo:
        return forms.memo[fields]
    firsts, lasts = _kept_tags(forms.distinct_tags, fields)
    form_starts = forms.distinct_tags.level(1)[0]
    first_spans = firsts.searchsorted(form_starts)
    counts = np.diff(first_spans, append=len(firsts))[forms.of_record]
    spans = ranges(first_spans[forms.of_record], counts)
    shifts = np.repeat(forms.first_tags - form_starts[forms.of_record], counts)
    tags = forms.tags
    kept = tags.spans(tags.starts[firsts[spans] + shifts], tags.lasts[lasts[spans] + shifts] + 1)
    return forms.memo.setdefault(fields, kept.between(kept.edges[np.append(0, np.cumsum(counts))]))


def _kept_tags(tags: Tags, fields: Fields) -> tuple[Positions, Positions]:
    """The first and the last tag of each span to keep, in order."""
    everything = np.arange(len(tags.level(1)[0]))
    firsts, lasts = (np.concatenate(side) for side in zip(*_spans(tags, fields, (), everything), strict=True))
    order = np.lexsort((-lasts, firsts))
    firsts, lasts = firsts[order], lasts[order]
    # One span lies within another where a field is both a value and the ancestor of another.
    is_outermost = firsts > np.append(-1, np.maximum.accumulate(lasts)[:-1])
    return firsts[is_outermost], lasts[is_outermost]


def _distinct(pieces: Pieces, fields: Fields) -> Projected:
    """Tags were kept whole, and now lose the attributes that are not read."""
    found, of_record = distinct(pieces)
    projections = found.to_pylist()
    if ANY in fields.attributes or b"=" not in b"".join(projections):
        return Projected(projections, of_record, len(pieces))

    def strip(tag: re.Match[bytes]) -> bytes:
        return tag[1] + _kept_attributes(tag[2], fields.attributes) if tag[1] else tag[0]

    places: dict[bytes, int] = {}
    moved = [places.setdefault(_TAG_WITH_ATTRIBUTES.sub(strip, each), len(places)) for each in projections]
    return Projected(list(places), np.array(moved)[of_record], len(pieces))


def _spans(
    tags: Tags, fields: Fields, path: Path, chosen: Positions
) -> Iterator[tuple[Positions, Positions]]:
    """The spans to keep of the elements at `path`, which are the `chosen` ones of their level."""
    opens, closes = (side[chosen] for side in tags.level(len(path) + 1))
    if path in fields.values:
        yield opens, closes
        return
    yield opens, opens
    yield closes, closes
    deeper = (other for other in fields.elements | fields.values if len(other) > len(path))
    names = {other[len(path)] for other in deeper if other[: len(path)] == path}
    if not names or not len(chosen):
        return
    children = tags.level(len(path) + 2)[0]
    first = children.searchsorted(opens)
    inside = ranges(first, children.searchsorted(closes) - first)
    for name in names:
        named = inside if name == ANY else inside[tags.may_be_named(children[inside], name.encode())]
        yield from _spans(tags, fields, (*path, name), named)


@lru_cache(maxsize=1024)
def _kept_attributes(attributes: bytes, names: frozenset[str]) -> bytes:
    return b"".join(
        b" %b=%b" % (name, value)
        for name, value in ATTRIBUTE.findall(attributes)
        if is_namespace_declaration(name)
        or name.startswith(b"xml:")
        or name.split(b":")[-1].decode() in names
    )
