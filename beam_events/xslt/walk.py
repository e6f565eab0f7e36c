"""Follows a stylesheet's instructions over kinds of node instead of real ones, and takes every branch.

It computes no result: Saxon does that. It only notes what is read. An instruction that is not listed is Unproven.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache

from lxml import etree

from beam_events.errors import Unproven
from beam_events.xslt.declarations import Declarations, check_attributes
from beam_events.xslt.nodes import DOCUMENT, Nodes, Reads
from beam_events.xslt.stylesheet import XSL
from beam_events.xslt.xpath import NOTHING, Scope, XPathReads, variable_name

_MAX_INSTRUCTIONS = 20_000
_VALUE_TEMPLATE = re.compile(r"\{\{|\{([^{}]*)\}")


@dataclass(frozen=True)
class Context:
    focus: Nodes
    mode: str | None = None
    in_root: bool = False
    """Whether output goes inside the result's root element, where each element is a record."""
    is_output: bool = True
    """Whether text goes to the result as it is, and not into a variable, a name or a comment."""


class Walk(ABC):
    def __init__(self, declarations: Declarations, reads: Reads) -> None:
        self._declarations = declarations
        self._reads = reads
        self._xpath = XPathReads(reads)
        self._instructions = 0
        self._globals = {name: self._global(name) for name, _ in declarations.variables}

    @abstractmethod
    def _apply_templates(self, nodes: Nodes, mode: str | None, context: Context) -> None: ...

    @abstractmethod
    def _call(self, name: str, context: Context) -> None: ...

    @abstractmethod
    def _new_element(self, scope: Scope, context: Context) -> None: ...

    @abstractmethod
    def _copy(self, scope: Scope, context: Context) -> None: ...

    @abstractmethod
    def _copy_of(self, nodes: Nodes, context: Context) -> None: ...

    @abstractmethod
    def _as_text(self, nodes: Nodes, context: Context) -> None: ...

    def _global(self, name: str) -> Callable[[], Nodes]:
        """Like Saxon, looks at a global variable only when it is used."""
        context = Context(frozenset({DOCUMENT}))
        elements = [element for other, element in self._declarations.variables if other == name]
        return cache(
            lambda: NOTHING.union(*(self._value(Scope(each, self._globals), context) for each in elements))
        )

    def _run_template(self, scope: Scope, context: Context) -> None:
        check_attributes(scope.element, "match", "mode", "name", "priority")
        self._run_children(scope, context)

    def _run_children(self, scope: Scope, context: Context) -> None:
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

    def _run(self, scope: Scope, context: Context) -> None:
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
            getattr(self, run)(scope, context)
        else:
            raise Unproven(f"it uses xsl:{name}")

    def _select(
        self, scope: Scope, context: Context, attribute: str = "select", default: str = "()"
    ) -> Nodes:
        return self._xpath.nodes(scope.parse(scope.element.get(attribute, default)), context.focus, scope)

    def _value_template(self, text: str, scope: Scope, context: Context) -> None:
        if "{" in _VALUE_TEMPLATE.sub("", text):
            raise Unproven(f"the planner does not follow {text!r}")
        for expression in filter(None, _VALUE_TEMPLATE.findall(text)):
            self._as_text(self._xpath.nodes(scope.parse(expression), context.focus, scope), context)

    def _value(self, scope: Scope, context: Context) -> Nodes:
        """The nodes that a variable may hold."""
        check_attributes(scope.element, "name", "select", "as", "required")
        self._text_only(scope, replace(context, is_output=False))
        nodes = self._select(scope, context)
        if not re.match(r"\s*(element|node|item|attribute)\(", scope.element.get("as", "item()")):
            self._reads.read_values(nodes)
        return nodes

    def _text_only(self, scope: Scope, context: Context) -> None:
        """Content whose nodes do not go to the output, so that a copy of the event must not be among them."""
        for child in scope.element.iterdescendants("*"):
            if child.tag not in (f"{XSL}text", f"{XSL}value-of"):
                raise Unproven(f"xsl:{etree.QName(scope.element).localname} builds a tree")
        self._run_children(scope, context)

    def _fill_element(self, scope: Scope, context: Context) -> None:
        is_instruction = str(scope.element.tag).startswith(XSL)
        for name, value in scope.element.items():
            if name.startswith((XSL, "_")) or (is_instruction and name.startswith("use-")):
                if name != f"{XSL}exclude-result-prefixes":
                    raise Unproven(f"a new element has the attribute {name}")
            else:
                self._value_template(value, scope, replace(context, is_output=not is_instruction))
        self._run_children(scope, replace(context, in_root=True))

    def _copy_each(self, scope: Scope, context: Context) -> None:
        self._copy_of(self._select(scope, context), context)
        self._run_children(scope, context)

    def _apply_to_each(self, scope: Scope, context: Context) -> None:
        _refuse_children(scope.element)
        self._apply_templates(
            self._select(scope, context, default="node()"), scope.element.get("mode"), context
        )

    def _call_template(self, scope: Scope, context: Context) -> None:
        _refuse_children(scope.element)
        self._call(variable_name(scope.element.attrib["name"]), context)

    def _for_each(self, scope: Scope, context: Context) -> None:
        self._run_children(scope, replace(context, focus=self._select(scope, context)))

    def _branch(self, scope: Scope, context: Context) -> None:
        self._select(scope, context, "test")
        self._run_children(scope, context)

    def _text(self, scope: Scope, context: Context) -> None:
        for attribute in ("name", "namespace", "separator"):
            self._value_template(scope.element.get(attribute, ""), scope, replace(context, is_output=False))
        self._as_text(self._select(scope, context), context)
        self._text_only(scope, context)

    def _comment(self, scope: Scope, context: Context) -> None:
        self._text(scope, replace(context, is_output=False))


def _refuse_children(instruction: etree._Element) -> None:
    for child in instruction.iterchildren("*"):
        raise Unproven(f"it uses xsl:{etree.QName(child).localname}")


# The method that follows each, and the attributes that it understands.
_INSTRUCTIONS: Mapping[str, tuple[str, ...]] = {
    "apply-templates": ("_apply_to_each", "select", "mode"),
    "attribute": ("_text", "name", "namespace", "select", "separator"),
    "call-template": ("_call_template", "name"),
    "choose": ("_branch",),
    "comment": ("_comment", "select"),
    "copy": ("_copy",),
    "copy-of": ("_copy_each", "select"),
    "for-each": ("_for_each", "select"),
    "if": ("_branch", "test"),
    "otherwise": ("_branch",),
    "sequence": ("_copy_each", "select"),
    "text": ("_text",),
    "value-of": ("_text", "select", "separator"),
    "when": ("_branch", "test"),
}
