"""Works out whether a template's pattern matches a kind of node: never, perhaps or always."""

from collections.abc import Iterator
from typing import NamedTuple

from beam_events.errors import Unproven
from beam_events.xslt.nodes import DOCUMENT, Kind, Node
from beam_events.xslt.xpath import Scope, Token, XPathReads, axis_and_test


class Match(NamedTuple):
    node: Node
    """The node, with what the pattern tells about its name."""
    is_sure: bool


def alternatives(pattern: Token) -> Iterator[Token]:
    if pattern.symbol in ("|", "union"):
        for side in pattern:
            yield from alternatives(side)
    else:
        yield pattern


def default_priority(pattern: Token, scope: Scope) -> float:
    if pattern.symbol == "/" and not len(pattern):
        return -0.5
    if pattern.symbol in ("/", "//", "["):
        return 0.5
    test = axis_and_test(pattern, scope)[1]
    if test.kind is Kind.TEXT:
        # processing-instruction('name') has priority 0. It is never a sure match, so too high does no harm.
        return 0
    return -0.5 + 0.25 * (test.uri is not None) + 0.25 * (test.name is not None)


def matches(pattern: Token, node: Node, scope: Scope, xpath: XPathReads) -> Iterator[Match]:
    """Each way in which one alternative may match. What its predicates read is noted."""
    if pattern.symbol == "/" and not len(pattern):
        yield from [Match(node, True)] if node == DOCUMENT else []
        return
    is_path = pattern.symbol in ("/", "//")
    step = last = pattern[-1] if is_path else pattern
    while last.symbol == "[":
        last = last[0]
    axis, test = axis_and_test(last, scope)
    if axis not in ("child", "attribute"):
        raise Unproven(f"a pattern uses the {axis} axis")
    if not node or (node[-1].kind is Kind.ATTRIBUTE) != (axis == "attribute"):
        return
    if not (narrowed := node[-1].narrowed_by(test)):
        return
    is_sure = last is step and node[-1].surely_passes(test)
    for parent in _parents(pattern, node[:-1], scope, xpath) if is_path else [Match(node[:-1], True)]:
        if last is not step:
            # From the parent, since a predicate may count the node's siblings.
            xpath.nodes(step, frozenset({parent.node}), scope)
        yield Match((*parent.node, narrowed), is_sure and parent.is_sure)


def _parents(path: Token, parent: Node, scope: Scope, xpath: XPathReads) -> Iterator[Match]:
    """Matches all of `path` but its last step."""
    lengths = range(len(parent) + 1) if path.symbol == "//" else [len(parent)]
    for length in lengths:
        if len(path) == 1:
            yield from [Match(parent, True)] if length == 0 else []
            continue
        for ancestor in matches(path[0], parent[:length], scope, xpath):
            yield Match(ancestor.node + parent[length:], ancestor.is_sure)
