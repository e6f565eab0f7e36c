"""Proves, where it can, that a few fields decide what a stylesheet does with an event.

The planner follows the stylesheet over kinds of node instead of real ones, taking every branch. It
computes no result: Saxon does that, on the event's projection. The planner only shows that Saxon
takes the same branches there as it would on the whole event.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

from lxml import etree

from beam_events.errors import Unproven
from beam_events.xml.projection import Fields
from beam_events.xslt import patterns
from beam_events.xslt.declarations import Declarations, check_attributes, mode_name
from beam_events.xslt.nodes import ANY_NODE, DOCUMENT, Kind, Node, Nodes, Reads, Step, is_element
from beam_events.xslt.stylesheet import XSL, Stylesheet
from beam_events.xslt.xpath import NOTHING, Scope, Token, XPathReads, variable_name

_MAX_INSTRUCTIONS = 20_000
_VALUE_TEMPLATE = re.compile(r"\{\{|\{([^{}]*)\}")


@dataclass(frozen=True)
class Plan:
    fields: Fields
    """If the stylesheet outputs no record for an event's projection on these, it outputs none for the event."""
    only_copies: bool
    """Every record that it outputs is an exact copy of the event."""


def make_plan(stylesheet: Stylesheet, root: etree.QName, record: etree.QName) -> Plan:
    """The plan for records of one name under a root of one name. Raises Unproven if there is none."""
    reads = Reads(*(Step(Kind.ELEMENT, name.namespace or "", name.localname) for name in (root, record)))
    walk = _Walk(Declarations.of(stylesheet), reads)
    try:
        walk.apply_templates(DOCUMENT, _Context(NOTHING, mode=None, in_root=False))
    except RecursionError as error:
        raise Unproven("it is too deeply recursive") from error
    return Plan(reads.fields(), walk.only_copies)


@dataclass(frozen=True)
class _Context:
    focus: Nodes
    mode: str | None
    in_root: bool
    """Whether output goes inside the result's root element, where each element is a record."""


class _Walk:
    def __init__(self, declarations: Declarations, reads: Reads) -> None:
        self.only_copies = not declarations.strips_space
        self._declarations = declarations
        self._reads = reads
        self._xpath = XPathReads(reads)
        self._visited: set[tuple[object, _Context]] = set()
        self._instructions = 0
        self._globals = {name: self._global(name) for name, _ in declarations.variables}
        self._rules = list(self._template_rules())

    def _global(self, name: str) -> Callable[[], Nodes]:
        """Like Saxon, looks at a global variable only when it is used."""
        context = _Context(frozenset({DOCUMENT}), None, False)
        elements = [element for other, element in self._declarations.variables if other == name]
        return cache(
            lambda: NOTHING.union(*(self._value(Scope(each, self._globals), context) for each in elements))
        )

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

    def apply_templates(self, node: Node, context: _Context) -> None:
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

    def _run_template(self, scope: Scope, context: _Context) -> None:
        if (scope.element, context) not in self._visited:
            self._visited.add((scope.element, context))
            check_attributes(scope.element, "match", "mode", "name", "priority")
            self._run_children(scope, context)

    def _built_in_rule(self, node: Node, context: _Context) -> None:
        rule = self._declarations.on_no_match.get(context.mode, "text-only-copy")
        if rule == "deep-copy":
            self._copy_of(node, context)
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
            self.apply_templates(child, context)

    def _run_children(self, scope: Scope, context: _Context) -> None:
        parent = scope.element
        for text in (parent.text, *(child.tail for child in parent)):
            if text and scope.inherited("expand-text") in ("yes", "true", "1"):
                self._value_template(text, scope, context)
        for child in parent.iterchildren("*"):
            scope = replace(scope, element=child)
            if child.tag in (f"{XSL}variable", f"{XSL}param"):
                scope = scope.with_variable(variable_name(child.attrib["name"]), self._value(scope, context))
            else:
                self._run(scope, context)

    def _run(self, scope: Scope, context: _Context) -> None:
        self._instructions += 1
        if self._instructions > _MAX_INSTRUCTIONS:
            raise Unproven("it is too large")
        element = scope.element
        name = etree.QName(element).localname if str(element.tag).startswith(XSL) else None
        if name in (None, "element"):
            self._new_element(scope, context)
        elif name == "message":
            return  # an event that causes a message runs whole
        elif name in _INSTRUCTIONS:
            run, *attributes = _INSTRUCTIONS[name]
            check_attributes(element, *attributes)
            run(self, scope, context)
        else:
            raise Unproven(f"it uses xsl:{name}")

    def _select(
        self, scope: Scope, context: _Context, attribute: str = "select", default: str = "()"
    ) -> Nodes:
        return self._xpath.nodes(scope.parse(scope.element.get(attribute, default)), context.focus, scope)

    def _value_template(self, text: str, scope: Scope, context: _Context) -> None:
        if "{" in _VALUE_TEMPLATE.sub("", text):
            raise Unproven(f"the planner does not follow {text!r}")
        for expression in filter(None, _VALUE_TEMPLATE.findall(text)):
            self._reads.read_values(self._xpath.nodes(scope.parse(expression), context.focus, scope))

    def _value(self, scope: Scope, context: _Context) -> Nodes:
        """The nodes that a variable may hold."""
        check_attributes(scope.element, "name", "select", "as", "required")
        self._text_only(scope, context)
        nodes = self._select(scope, context)
        if not re.match(r"\s*(element|node|item|attribute)\(", scope.element.get("as", "item()")):
            self._reads.read_values(nodes)
        return nodes

    def _text_only(self, scope: Scope, context: _Context) -> None:
        """Content whose nodes do not go to the output, so that a copy of the event must not be among them."""
        for child in scope.element.iterdescendants("*"):
            if child.tag not in (f"{XSL}text", f"{XSL}value-of"):
                raise Unproven(f"xsl:{etree.QName(scope.element).localname} builds a tree")
        self._run_children(scope, context)

    def _new_element(self, scope: Scope, context: _Context) -> None:
        if context.in_root:
            # A new record. It shows in the output, and such an event then runs whole.
            self.only_copies = False
            return
        for name, value in scope.element.items():
            if name.startswith((XSL, "_")) or (
                name.startswith("use-") and str(scope.element.tag).startswith(XSL)
            ):
                if name != f"{XSL}exclude-result-prefixes":
                    raise Unproven(f"the new root has the attribute {name}")
            else:
                self._value_template(value, scope, context)
        self._run_children(scope, replace(context, in_root=True))

    def _copy(self, scope: Scope, context: _Context) -> None:
        for node in context.focus:
            if node == DOCUMENT:
                self._run_children(scope, replace(context, focus=frozenset({node})))
            elif is_element(node):
                self._new_element(scope, replace(context, focus=frozenset({node})))

    def _copy_of(self, node: Node, context: _Context) -> None:
        if node and not is_element(node):
            return
        if not context.in_root and len(node) > 1:
            raise Unproven("it outputs the event, or a part of it, without a root")
        self.only_copies &= not context.in_root or len(node) == 2

    def _copy_each(self, scope: Scope, context: _Context) -> None:
        for node in self._select(scope, context):
            self._copy_of(node, context)
        self._run_children(scope, context)

    def _apply_to_each(self, scope: Scope, context: _Context) -> None:
        _refuse_children(scope.element)
        mode = scope.element.get("mode")
        for node in self._select(scope, context, default="node()"):
            self.apply_templates(
                node, context if mode == "#current" else replace(context, mode=mode_name(mode))
            )

    def _call_template(self, scope: Scope, context: _Context) -> None:
        _refuse_children(scope.element)
        name = variable_name(scope.element.attrib["name"])
        for template in self._declarations.templates:
            if variable_name(template.get("name", "")) == name:
                self._run_template(Scope(template, self._globals), context)

    def _for_each(self, scope: Scope, context: _Context) -> None:
        self._run_children(scope, replace(context, focus=self._select(scope, context)))

    def _branch(self, scope: Scope, context: _Context) -> None:
        self._select(scope, context, "test")
        self._run_children(scope, context)

    def _text(self, scope: Scope, context: _Context) -> None:
        for attribute in ("name", "namespace", "separator"):
            self._value_template(scope.element.get(attribute, ""), scope, context)
        self._reads.read_values(self._select(scope, context))
        self._text_only(scope, context)


def _refuse_children(instruction: etree._Element) -> None:
    for child in instruction.iterchildren("*"):
        raise Unproven(f"it uses xsl:{etree.QName(child).localname}")


_Instruction = tuple[Callable[[_Walk, Scope, _Context], None], *tuple[str, ...]]
_INSTRUCTIONS: Mapping[str, _Instruction] = {
    "apply-templates": (_Walk._apply_to_each, "select", "mode"),
    "attribute": (_Walk._text, "name", "namespace", "select", "separator"),
    "call-template": (_Walk._call_template, "name"),
    "choose": (_Walk._branch,),
    "comment": (_Walk._text, "select"),
    "copy": (_Walk._copy,),
    "copy-of": (_Walk._copy_each, "select"),
    "for-each": (_Walk._for_each, "select"),
    "if": (_Walk._branch, "test"),
    "otherwise": (_Walk._branch,),
    "sequence": (_Walk._copy_each, "select"),
    "text": (_Walk._text,),
    "value-of": (_Walk._text, "select", "separator"),
    "when": (_Walk._branch, "test"),
}
