"""Works out which nodes an XPath expression can return, and which it reads on the way.

Only what is listed here is understood. Anything else is Unproven, and runs whole in Saxon.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from elementpath import ElementPathError
from elementpath.tdop import Parser
from elementpath.xpath31 import XPath31Parser
from lxml import etree

from beam_events.errors import Unproven
from beam_events.xslt.nodes import ANY_NODE, DOCUMENT, Kind, Nodes, Reads, Step, passing

Token = Any
NOTHING: Nodes = frozenset()

_LITERALS = {"(string)", "(integer)", "(decimal)", "(float)"}
_ON_VALUES = frozenset("= != < <= > >= eq ne lt le gt ge + - * div idiv mod || to".split())
_ON_IDENTITY = {"and", "or", "is", "<<", ">>"}
_OF_NODES = {"|", "union", ",", "(", "intersect", "except"}
_STANDARD = {"http://www.w3.org/2005/xpath-functions", "http://www.w3.org/2001/XMLSchema"}
# Each of these depends on nothing but its arguments and the focus, and returns no nodes.
_FUNCTIONS_OF_IDENTITY = frozenset(
    "boolean count empty exists false last local-name name namespace-uri not position true".split()
)
_FUNCTIONS_OF_VALUES = frozenset(
    """abs avg ceiling codepoints-to-string compare concat contains contains-token data day-from-date
    day-from-dateTime distinct-values ends-with floor hours-from-dateTime hours-from-time index-of lower-case
    matches max min minutes-from-dateTime month-from-date month-from-dateTime normalize-space
    normalize-unicode number replace round seconds-from-dateTime starts-with string string-join
    string-length string-to-codepoints substring substring-after substring-before sum tokenize translate
    upper-case year-from-date year-from-dateTime
    date dateTime dayTimeDuration decimal double duration float int integer long time""".split()
)
_TEXT_TESTS = {"text", "comment", "processing-instruction"}


@dataclass(frozen=True)
class Scope:
    """The stylesheet element that an expression stands in, and the variables that it can see."""

    element: etree._Element
    variables: Mapping[str, Callable[[], Nodes]]

    def parse(self, expression: str) -> Token:
        namespaces = {prefix: uri for prefix, uri in self.element.nsmap.items() if prefix}
        try:
            # The subclass's own method would also evaluate constants, such as unparsed-text('http://...').
            return Parser.parse(XPath31Parser(namespaces=namespaces), expression)
        except (ElementPathError, ArithmeticError, ValueError, RecursionError) as error:
            raise Unproven(f"the planner does not follow {expression!r}") from error

    def inherited(self, attribute: str) -> str | None:
        """The nearest setting of a standard attribute, such as xpath-default-namespace."""
        xsl = "{http://www.w3.org/1999/XSL/Transform}"
        for element in (self.element, *self.element.iterancestors()):
            value = element.get(attribute if str(element.tag).startswith(xsl) else xsl + attribute)
            if value is not None:
                return value.strip()
        return None

    def with_variable(self, name: str, nodes: Nodes) -> "Scope":
        return replace(self, variables={**self.variables, name: lambda: nodes})

    def node_test(self, token: Token, kind: Kind) -> Step:
        """What the name test or kind test `token` asks of a node, on an axis of mainly `kind`."""
        if token.symbol == "(name)":
            default = self.inherited("xpath-default-namespace") if kind is Kind.ELEMENT else None
            return Step(kind, default or "", token.value)
        if token.symbol == "*" and not len(token):
            return Step(kind)
        if token.symbol == "Q{" and token[1].symbol == "(name)":
            return Step(kind, token[0].value.strip(), token[1].value)
        if token.symbol == ":" and token[1].symbol in ("(name)", "*"):
            uri = None if token[0].symbol == "*" else self.namespace(token[0].value)
            return Step(kind, uri, None if token[1].symbol == "*" else token[1].value)
        if token.symbol == "node":
            return ANY_NODE
        if token.symbol in _TEXT_TESTS:
            return Step(Kind.TEXT, is_partial=True)
        raise Unproven(f"it uses {token.source!r}")

    def namespace(self, prefix: str) -> str:
        return {"xml": "http://www.w3.org/XML/1998/namespace", **self.element.nsmap}[prefix]


def variable_name(text: str) -> str:
    if ":" in text or "{" in text:
        raise Unproven(f"the name {text!r} has a namespace")
    return text.strip()


class XPathReads:
    def __init__(self, reads: Reads) -> None:
        self._reads = reads

    def nodes(self, token: Token, focus: Nodes, scope: Scope) -> Nodes:
        """The nodes that `token` may return when the context item is one of `focus`."""
        symbol, label = token.symbol, str(token.label)
        if (
            symbol == ":"
            and "function" in str(token[1].label)
            and scope.namespace(token[0].value) in _STANDARD
        ):
            return self._call(token[1], focus, scope)
        if "function" in label:
            return self._call(token, focus, scope)
        if symbol in _LITERALS:
            return NOTHING
        if symbol in ("/", "!") and len(token) == 2:
            return self.nodes(token[1], self.nodes(token[0], focus, scope), scope)
        if symbol == "/":
            return self.nodes(token[0], frozenset({DOCUMENT}), scope) if len(token) else frozenset({DOCUMENT})
        if symbol == "//":
            tops = self.nodes(token[0], focus, scope) if len(token) == 2 else frozenset({DOCUMENT})
            return self.nodes(token[-1], tops | self._reads.descendants(tops), scope)
        if symbol == "[" and len(token) == 2 and label == "operator":
            found = self.nodes(token[0], focus, scope)
            self.nodes(token[1], found, scope)
            return found
        if symbol == "$":
            return scope.variables[variable_name(token[0].source)]()
        if symbol == "if":
            self.nodes(token[0], focus, scope)
            return self.nodes(token[1], focus, scope) | self.nodes(token[2], focus, scope)
        if symbol in ("some", "every", "for", "let"):
            return self._bind(token, focus, scope)
        if symbol in ("cast", "castable"):
            self._reads.read_values(self.nodes(token[0], focus, scope))
            return NOTHING
        if symbol in _OF_NODES or (len(token) and symbol in _ON_VALUES | _ON_IDENTITY):
            return self._operate(token, focus, scope)
        return self._step(token, focus, scope)

    def _operate(self, token: Token, focus: Nodes, scope: Scope) -> Nodes:
        if token.symbol == "(" and len(token) > 1:
            raise Unproven("it calls a function by reference")
        operands = NOTHING.union(*(self.nodes(operand, focus, scope) for operand in token))
        if token.symbol in _ON_VALUES:
            self._reads.read_values(operands)
        return operands if token.symbol in _OF_NODES else NOTHING

    def _call(self, call: Token, focus: Nodes, scope: Scope) -> Nodes:
        if call.symbol not in _FUNCTIONS_OF_VALUES | _FUNCTIONS_OF_IDENTITY:
            raise Unproven(f"it calls {call.symbol}()")
        arguments = NOTHING.union(*(self.nodes(argument, focus, scope) for argument in call))
        # xs:boolean() reads a value, and fn:boolean() does not; the parser gives both one name.
        if call.symbol in _FUNCTIONS_OF_VALUES or call.symbol == "boolean":
            self._reads.read_values(arguments if len(call) else focus)
        return NOTHING

    def _bind(self, token: Token, focus: Nodes, scope: Scope) -> Nodes:
        *bindings, body = token
        for variable, value in zip(bindings[::2], bindings[1::2], strict=True):
            scope = scope.with_variable(variable_name(variable[0].source), self.nodes(value, focus, scope))
        return self.nodes(body, focus, scope)

    def _step(self, token: Token, focus: Nodes, scope: Scope) -> Nodes:
        if token.symbol in (".", ".."):
            return focus if token.symbol == "." else self._reads.ancestors(focus, only_parents=True)
        axis, test = axis_and_test(token, scope)
        if axis == "child":
            return self._reads.children(focus, test)
        if axis == "attribute":
            return self._reads.attributes(focus, test)
        above = NOTHING if axis == "self" else self._reads.ancestors(focus, only_parents=axis == "parent")
        return passing(above | focus if axis.endswith("self") else above, test)


def axis_and_test(token: Token, scope: Scope) -> tuple[str, Step]:
    if token.symbol == "@" or (token.symbol == "attribute" and str(token.label) == "axis"):
        return "attribute", scope.node_test(token[0], Kind.ATTRIBUTE)
    if token.symbol in ("child", "self", "parent", "ancestor", "ancestor-or-self"):
        return token.symbol, scope.node_test(token[0], Kind.ELEMENT)
    return "child", scope.node_test(token, Kind.ELEMENT)
