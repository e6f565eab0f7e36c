"""A checked Data Splitter config. `label` names an element in the reasons for rejects."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass

from beam_events.data_splitter.matchers import Matcher
from beam_events.data_splitter.references import Value

UNLIMITED = sys.maxsize


@dataclass(frozen=True)
class Expression:
    label: str
    matcher: Matcher
    min_match: int
    max_match: int
    only_match: frozenset[int]
    children: tuple[Action, ...]

    @property
    def counted(self) -> bool:
        return self.min_match > 0 or self.max_match < UNLIMITED

    @property
    def unconditional(self) -> bool:
        return not (self.counted or self.only_match)

    def applies_to(self, parent_index: int) -> bool:
        return not self.only_match or parent_index + 1 in self.only_match


@dataclass(frozen=True)
class Group:
    label: str
    value: Value
    any_order: bool
    reverse: bool
    ignore_errors: bool
    children: tuple[Expression, ...]


@dataclass(frozen=True)
class Data:
    name: Value
    value: Value
    children: tuple[Action, ...]


@dataclass(frozen=True)
class Var:
    id: str
    children: tuple[()] = ()


Action = Group | Data | Var
Slot = tuple[str, int]
"""A var's id, and the number of a group that is read from it."""


@dataclass(frozen=True)
class Config:
    expressions: tuple[Expression, ...]
    buffer_size: int
    ignore_errors: bool
    local_slots: frozenset[Slot]
    """Read beside or below their var, so only the latest value matters."""
    array_slots: frozenset[Slot]
    """Read from elsewhere, by match number. These outlive a record."""


def descendants(node: Expression | Action) -> Iterator[Expression | Action]:
    for child in node.children:
        yield child
        yield from descendants(child)
