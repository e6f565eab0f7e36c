"""Finds the values that a stylesheet may look into. Any other it can only copy to the result, or drop.

This goes by local names and takes every template, so it holds at any depth of an event.
"""

from collections.abc import Iterable

from beam_events.errors import Unproven
from beam_events.xslt.batching import Batching
from beam_events.xslt.declarations import Declarations
from beam_events.xslt.nodes import DOCUMENT, Kind, Node, Nodes, Step, passing
from beam_events.xslt.stylesheet import Stylesheet
from beam_events.xslt.walk import Context, Walk
from beam_events.xslt.xpath import Scope

_ELEMENT, _ATTRIBUTE, _TEXT = (Step(Kind.ELEMENT),), (Step(Kind.ATTRIBUTE),), (Step(Kind.TEXT),)
_ANYWHERE = frozenset({DOCUMENT, _ELEMENT, _ATTRIBUTE, _TEXT})


class Inspected:
    """Here a node is only its last step, and a text has the name of its parent."""

    def __init__(self) -> None:
        self.element_names: set[str] = set()
        """All text inside these is read, at any depth."""
        self.attribute_names: set[str | None] = set()
        """None stands for all."""

    def children(self, parents: Iterable[Node], test: Step) -> Nodes:
        texts = [(Step(Kind.TEXT, name=parent[0].name),) for parent in passing(parents, *_ELEMENT)]
        return passing([_ELEMENT, *texts], test)

    def attributes(self, owners: Iterable[Node], test: Step) -> Nodes:
        return passing([_ATTRIBUTE], test)

    def ancestors(self, nodes: Iterable[Node], only_parents: bool) -> Nodes:
        return frozenset({DOCUMENT, _ELEMENT})

    def descendants(self, nodes: Iterable[Node]) -> Nodes:
        return frozenset({_ELEMENT, _TEXT})

    def read_values(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if node and node[0].kind is Kind.ATTRIBUTE:
                self.attribute_names.add(node[0].name)
            elif node and node[0].name:
                self.element_names.add(node[0].name)
            else:
                raise Unproven("it may read any text of the event")


def find_inspected(stylesheet: Stylesheet) -> Inspected:
    """Raises Unproven if it cannot tell."""
    if stylesheet.batching is not Batching.ALWAYS:
        raise Unproven("it may see how it is called, or change how its result is written")
    inspected = Inspected()
    try:
        _Inspecting(Declarations.of(stylesheet), inspected).run_all()
    except RecursionError as error:
        raise Unproven("it is too deeply recursive") from error
    return inspected


class _Inspecting(Walk):
    def run_all(self) -> None:
        for template in self._declarations.templates:
            scope = Scope(template, self._globals)
            # As a path from anywhere, a pattern finds all that it matches.
            matched = self._select(scope, Context(_ANYWHERE), "match")
            self._run_template(scope, Context(_ANYWHERE if "name" in template.attrib else matched))

    def _apply_templates(self, nodes: Nodes, mode: str | None, context: Context) -> None:
        pass

    def _call(self, name: str, context: Context) -> None:
        pass

    def _copy_of(self, nodes: Nodes, context: Context) -> None:
        pass

    def _new_element(self, scope: Scope, context: Context) -> None:
        self._fill_element(scope, context)

    def _copy(self, scope: Scope, context: Context) -> None:
        self._run_children(scope, context)

    def _as_text(self, nodes: Nodes, context: Context) -> None:
        if not context.is_output:
            self._reads.read_values(nodes)
