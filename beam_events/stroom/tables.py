"""Reference data in the form in which it travels to Saxon."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple


class Table(NamedTuple):
    """One map at one effective time."""

    effective: str | None
    """None means all times."""
    documents: tuple[bytes, ...]
    """Its entries, as compressed reference-data:2 documents."""
    starts: str
    owners: str
    """With `starts`, the result of `cut_ranges`, as numbers between spaces."""


Series = tuple[Table, ...]
"""Tables that replace one another, the latest first. A map is a list of series, which are tried in order."""


def cut_ranges(ranges: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Cuts inclusive ranges, which may overlap, into stretches that do not.

    Gives the start of each, and the place from 1 of the range that owns it, or 0 for a gap. Of the ranges
    that hold a number, the one that starts last wins, then the narrowest, then the last one given.
    """
    waiting = sorted(((low, high, place) for place, (low, high) in enumerate(ranges, 1)), reverse=True)
    opened: list[tuple[int, int, int]] = []
    stretches: list[tuple[int, int]] = []
    for edge in sorted({edge for low, high in ranges for edge in (low, high + 1)}):
        while waiting and waiting[-1][0] == edge:
            low, high, place = waiting.pop()
            heapq.heappush(opened, (-low, high, -place))
        while opened and opened[0][1] < edge:
            heapq.heappop(opened)
        owner = -opened[0][2] if opened else 0
        if not stretches or stretches[-1][1] != owner:
            stretches.append((edge, owner))
    return stretches
