"""Proves, where it can, that a few fields decide what a stylesheet does with an event.

It shows that Saxon takes the same branches on the event's projection as it would on the whole event.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lxml import etree

from beam_events.errors import Unproven
from beam_events.xml.projection import Fields
from beam_events.xslt import patterns
from beam_events.xslt.declarations import Declarations, mode_name
from beam_events.xslt.nodes import ANY_NODE, DOCUMENT, Kind, Node, Nodes, PathReads, Reads, Step, is_element
from beam_events.xslt.stylesheet import Stylesheet
from beam_events.xslt.walk import Context, Walk
from beam_events.xslt.xpath import NOTHING, Scope, Token, variable_name


@dataclass(frozen=True)
class Plan:
    fields: Fields
    """If the stylesheet outputs no record for an event's projection on these, it outputs none for the event."""
    only_copies: bool
    """Every record that it outputs is an exact copy of the event."""


def make_plan(stylesheet: Stylesheet, root: etree.QName, record: etree.QName) -> Plan:
    """The plan for records of one name under a root of one name. Raises Unproven if there is none."""
    reads = PathReads(*(Step(Kind.ELEMENT, name.namespace or "", name.localname) for name in (root, record)))
    walk = _Planning(Declarations.of(stylesheet), reads)
    try:
        walk.apply_to(DOCUMENT, Context(NOTHING))
    except RecursionError as error:
        raise Unproven("it is too deeply recursive") from error
    return Plan(reads.fields(), walk.only_copies)


class _Planning(Walk):
    def __init__(self, declarations: Declarations, reads: Reads) -> None:
        super().__init__(declarations, reads)
        self.only_copies = not declarations.strips_space
        self._visited: set[tuple[object, Context]] = set()
        self._rules = list(self._template_rules())

    def _template_rules(self) -> Iterator[tuple[Scope, Token, float]]:
        for template in self._declarations.templates:
            scope = Scope(template, self._globals)
            for pattern in (
                patterns.alternatives(scope.parse(match)) if (match := template.get("match")) else ()
            ):
                yield (
                    scope,
                    pattern,
                    float(template.get("priority") or patterns.default_priority(pattern, scope)),
                )

    def apply_to(self, node: Node, context: Context) -> None:
        candidates = [
            (scope, priority, match)
            for scope, pattern, priority in self._rules
            if {"#all", context.mode}
            & {mode_name(mode) for mode in scope.element.get("mode", "#default").split()}
            for match in patterns.matches(pattern, node, scope, self._xpath)
        ]
        sure = [priority for _, priority, match in candidates if match.is_sure]
        for scope, priority, match in candidates:
            # Import precedence outranks priority, so with imports every candidate is followed.
            if self._declarations.has_imports or priority >= max(sure, default=priority):
                self._run_template(scope, replace(context, focus=frozenset({match.node})))
        if not sure:
            self._built_in_rule(node, replace(context, focus=frozenset({node})))

    def _run_template(self, scope: Scope, context: Context) -> None:
        if (scope.element, context) not in self._visited:
            self._visited.add((scope.element, context))
            super()._run_template(scope, context)

    def _built_in_rule(self, node: Node, context: Context) -> None:
        rule = self._declarations.on_no_match.get(context.mode, "text-only-copy")
        if rule == "deep-copy":
            self._copy_of(frozenset({node}), context)
            return
        if rule == "fail" or (node and (rule == "deep-skip" or not is_element(node))):
            return
        if rule == "shallow-copy" and node:
            if context.in_root:
                self.only_copies = False
                return
            context = replace(context, in_root=True)
        attributes = NOTHING if rule == "text-only-copy" else self._reads.attributes([node], ANY_NODE)
        for child in attributes | self._reads.children([node], ANY_NODE):
            self.apply_to(child, context)

    def _apply_templates(self, nodes: Nodes, mode: str | None, context: Context) -> None:
        for node in nodes:
            self.apply_to(node, context if mode == "#current" else replace(context, mode=mode_name(mode)))

    def _call(self, name: str, context: Context) -> None:
        for template in self._declarations.templates:
            if variable_name(template.get("name", "")) == name:
                self._run_template(Scope(template, self._globals), context)

    def _new_element(self, scope: Scope, context: Context) -> None:
        if context.in_root:
            self.only_copies = False  # a new record shows in the output, and such an event is then rewritten
        else:
            self._fill_element(scope, context)

    def _copy(self, scope: Scope, context: Context) -> None:
        for node in context.focus:
            if node == DOCUMENT:
                self._run_children(scope, replace(context, focus=frozenset({node})))
            elif is_element(node):
                self._new_element(scope, replace(context, focus=frozenset({node})))

    def _copy_of(self, nodes: Nodes, context: Context) -> None:
        for node in nodes:
            if node == DOCUMENT or is_element(node):
                if not context.in_root and len(node) > 1:
                    raise Unproven("it outputs the event, or a part of it, without a root")
                self.only_copies &= not context.in_root or len(node) == 2

    def _as_text(self, nodes: Nodes, context: Context) -> None:
        self._reads.read_values(nodes)
