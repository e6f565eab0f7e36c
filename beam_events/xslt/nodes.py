"""The planner's picture of a document: kinds of node by their path, and which of them are read."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple, Protocol

from beam_events.errors import Unproven
from beam_events.xml.projection import ANY, Fields, Path

_MAX_DEPTH = 16


class Kind(Enum):
    ELEMENT = auto()
    ATTRIBUTE = auto()
    TEXT = auto()  # comments and processing instructions too


class Step(NamedTuple):
    """A node's kind and name, or a test of them. None is unknown in a node, and any in a test."""

    kind: Kind | None
    uri: str | None = None
    name: str | None = None
    is_partial: bool = False
    """A test that only some nodes of this kind and name pass."""

    def narrowed_by(self, test: "Step") -> "Step | None":
        """What is known of this node once it has passed `test`, or None if it cannot."""
        pairs = list(zip(self[:3], test[:3], strict=True))
        if any(mine is not None and wanted is not None and mine != wanted for mine, wanted in pairs):
            return None
        return Step(self.kind, test.uri if self.uri is None else self.uri, self.name or test.name)

    def surely_passes(self, test: "Step") -> bool:
        return not test.is_partial and self.narrowed_by(test) == self


Node = tuple[Step, ...]
"""The steps from the document. Length 1 is the root, and length 2 the record or an attribute of the root."""
Nodes = frozenset[Node]

DOCUMENT: Node = ()
ANY_NODE = Step(None)


def is_element(node: Node) -> bool:
    return bool(node) and node[-1].kind is Kind.ELEMENT


def passing(nodes: Iterable[Node], test: Step) -> Nodes:
    """Those of `nodes` that may pass `test`."""
    narrowed = ((node, node[-1].narrowed_by(test) if node else None) for node in nodes)
    return frozenset(
        (*node[:-1], step) if step else node for node, step in narrowed if step or test == ANY_NODE
    )


class Reads(Protocol):
    """Navigates a document, and notes what is read."""

    def children(self, parents: Iterable[Node], test: Step) -> Nodes: ...

    def attributes(self, owners: Iterable[Node], test: Step) -> Nodes: ...

    def ancestors(self, nodes: Iterable[Node], only_parents: bool) -> Nodes: ...

    def descendants(self, nodes: Iterable[Node]) -> Nodes: ...

    def read_values(self, nodes: Iterable[Node]) -> None:
        """Notes that the string value of each node is used."""


class PathReads:
    """Navigates a document of one record under its root, and notes all that must survive projection."""

    def __init__(self, root: Step, record: Step) -> None:
        self._top = (root, record)
        self._elements: set[Path] = set()
        self._values: set[Path] = set()
        self._attributes: set[str] = set()

    def fields(self) -> Fields:
        return Fields(frozenset(self._elements), frozenset(self._values), frozenset(self._attributes))

    def children(self, parents: Iterable[Node], test: Step) -> Nodes:
        found: set[Node] = set()
        for parent in parents:
            if parent and not is_element(parent):
                continue
            if len(parent) < len(self._top):
                found |= passing([(*parent, self._top[len(parent)])], test)
                continue
            if len(parent) > _MAX_DEPTH:
                raise Unproven("it walks the whole event")
            for child in passing([(*parent, Step(Kind.ELEMENT)), (*parent, Step(Kind.TEXT))], test):
                found.add(child)
                if is_element(child):
                    self._elements.add(_path(child))
                else:
                    self.read_values([parent])
        return frozenset(found)

    def attributes(self, owners: Iterable[Node], test: Step) -> Nodes:
        found = passing([(*owner, Step(Kind.ATTRIBUTE)) for owner in owners if is_element(owner)], test)
        # The root's attributes are always there.
        self._attributes |= {node[-1].name or ANY for node in found if len(node) > 2}
        return found

    def ancestors(self, nodes: Iterable[Node], only_parents: bool) -> Nodes:
        if only_parents:
            return frozenset(node[:-1] for node in nodes if node)
        return frozenset(node[:length] for node in nodes for length in range(len(node)))

    def descendants(self, nodes: Iterable[Node]) -> Nodes:
        raise Unproven("it searches with //; a full path would let the planner see which fields are read")

    def read_values(self, nodes: Iterable[Node]) -> None:
        """Attributes and text were kept when they were reached."""
        for node in nodes:
            if node == DOCUMENT or is_element(node):
                if len(node) <= len(self._top):
                    raise Unproven("it reads the text of the whole event")
                self._values.add(_path(node))


def _path(node: Node) -> Path:
    return tuple(step.name or ANY for step in node[2:])
