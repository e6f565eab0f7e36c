"""Rounds bound the memory, the staging space and the work that a crash undoes."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

from beam_events.units import GIB

FILE_BYTES = 4 * GIB
_ITEMS = 5_000


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


_Item = TypeVar("_Item")
_SizedItem = TypeVar("_SizedItem", bound=_Sized)


def rounds(items: Iterable[_SizedItem], max_bytes: int) -> Iterator[tuple[list[_SizedItem], bool]]:
    """The items of each round, and whether it is the last."""
    has_ended = False

    def watched() -> Iterator[_SizedItem]:  # looking a round ahead would keep two in memory
        nonlocal has_ended
        yield from items
        has_ended = True

    for some in packed(watched(), lambda item: item.size, max_bytes, _ITEMS):
        yield some, has_ended


def packed(
    items: Iterable[_Item], size_of: Callable[[_Item], int], limit: int, max_items: int = sys.maxsize
) -> Iterator[list[_Item]]:
    """In order, in lists whose sizes add up to at most `limit`. A larger item has a list to itself."""
    some: list[_Item] = []
    total = 0
    for item in items:
        size = size_of(item)
        if some and (len(some) == max_items or total + size > limit):
            yield some
            some, total = [], 0
        some.append(item)
        total += size
    if some:
        yield some
