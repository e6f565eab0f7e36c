"""Finds a stylesheet's frame: a template that only puts a root around what is made of each record.

With one, records can stay in one tree, which saves a copy of each.
"""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import NamedTuple

from lxml import etree

from beam_events.errors import Unproven
from beam_events.xslt.containment import (
    UNKNOWN,
    WILDCARD,
    ancestors_named_in,
    is_a_plain_path,
    outline,
    roots_matched_by,
)
from beam_events.xslt.expressions import NAME, XSL, calls_in

_SELECTING = [XSL + name for name in ("apply-templates", "copy-of", "sequence")]
_MODULES = [XSL + name for name in ("stylesheet", "transform")]
_RECORDS = re.compile(rf"(?:node \( \)|\*|(?:{NAME}:)?{NAME})(?: \[ \])*")
_WITH_ATTRIBUTES = re.compile(r"@ \* [|,] (node \( \)|\*)|(node \( \)|\*) \| @ \*")
# The frame runs in a module of its own, where these would give something else.
_SEE_THE_MODULE = re.compile(r"current|doc.*|json-doc|unparsed-text.*|.*-uri|.*collection")
_SHOW_THE_MODULE = [XSL + name for name in ("catch", "merge", "source-document")]
_BUILT_IN = f"""<xsl:stylesheet version="3.0" xmlns:xsl="{XSL[1:-1]}"><xsl:template match="node()">
  <xsl:copy><xsl:apply-templates select="@*"/><xsl:apply-templates/></xsl:copy></xsl:template></xsl:stylesheet>"""


class Frame(NamedTuple):
    template: etree._Element
    """In a copy of its module. Its root holds any instructions for attributes, then the one for the records."""
    test: str
    """True at a document whose root it is the frame for."""


def find_frame(modules: Sequence[etree._Element]) -> Frame | None:
    if any(module.tag not in _MODULES for module in modules):
        return None  # a simplified stylesheet is itself a rule for the document
    elements = [element for tree in modules for element in tree.iter("*")]
    rules = [rule for module in modules for rule in module.iterfind(f"{XSL}template[@match]")]
    try:
        ancestors = {name for element in elements for name in ancestors_named_in(element)}
        roots = {rule: set(roots_matched_by(rule)) for rule in rules}
        built_in = list(_built_in_rules(elements))
    except Unproven:
        return None
    rules = [
        rule for rule in rules if {"#all", "#default", "#unnamed"} & set(rule.get("mode", "#default").split())
    ]
    counts = any(call.name in ("position", "last") for element in elements for call in calls_in(element))
    for rule in (*sorted(rules, key=lambda rule: WILDCARD in roots[rule]), *built_in):
        name = _surely_matched(rule)
        taken = ancestors.union(*(roots[other] for other in rules if other is not rule))
        outranks_wildcards = rule.getparent() is modules[0] and WILDCARD not in roots[rule]
        if (
            not name
            or name in taken - {WILDCARD}
            or UNKNOWN in taken
            or _sees_its_mode(rule, elements)
            or (WILDCARD in taken and not outranks_wildcards)
        ):
            continue
        if (template := _in_standard_form(rule, counts)) is not None:
            namespace = str(rule.xpath("string(../@xpath-default-namespace)")).strip()
            root = name if name == WILDCARD else f"Q{{{namespace}}}{name}"
            return Frame(template, f"{root}[not(local-name() = tokenize('{' '.join(taken)}'))]")
    return None


def _sees_its_mode(rule: etree._Element, elements: Sequence[etree._Element]) -> bool:
    """The frame runs in a mode of its own, which named templates and attribute sets inherit."""
    calls = rule.xpath(".//*[local-name() = 'call-template' or @*[local-name() = 'use-attribute-sets']]")
    return any("#current" in each.get("mode", "") for each in (elements if calls else rule.iter("*")))


def _built_in_rules(elements: Sequence[etree._Element]) -> Iterator[etree._Element]:
    """The rule that copies the root, if xsl:mode asks for one."""
    modes = [each for each in elements if each.tag == f"{XSL}mode"]
    for mode in modes:
        if set(mode.attrib) - {"name", "on-no-match"} or mode.get("on-no-match", "").strip() in (
            "deep-copy",
            "fail",
        ):
            raise Unproven
    if {mode.get("on-no-match") for mode in modes if "name" not in mode.attrib} == {"shallow-copy"}:
        yield etree.fromstring(_BUILT_IN)[0]


def _surely_matched(rule: etree._Element) -> str | None:
    """A root's local name, or WILDCARD for every root."""
    patterns = outline(rule, "match")[0].split(" | ")
    if list(rule.attrib) == ["match"] and all(map(is_a_plain_path, patterns)):
        for each in patterns:
            if match := re.fullmatch(rf"(?:/ )?({NAME}|\*)|node \( \)", each):
                return match[1] or WILDCARD
    return None


def _in_standard_form(rule: etree._Element, counts: bool) -> etree._Element | None:
    """A copy whose last instruction selects from the record itself. `counts`: the stylesheet asks for positions."""
    if not _is_only_a_root(rule):
        return None
    # A copy of the whole module keeps the namespaces that only expressions use.
    (module,) = rule.iterancestors()
    template = deepcopy(module)[module.index(rule)]
    (root,) = template.iterchildren("*")
    *attributes, records = root.iterchildren("*")
    if not all(_only_selects(each) and outline(each, "select")[0] == "@ *" for each in attributes):
        return None
    select, words = records.get("select", "node()").strip(), outline(records, "select")[0] or "node ( )"
    if (both := _WITH_ATTRIBUTES.fullmatch(words)) and _only_selects(records) and not counts:
        # Made in place: lxml drops the prefixes of an element that moves, and the mode's name may need one.
        records.set("select", "@*")
        records = etree.SubElement(root, records.tag, dict(records.attrib), records.nsmap)
        select = (both[1] or both[2]).replace(" ", "")
    elif not (_RECORDS.fullmatch(words) and (_only_selects(records) or records.tag == f"{XSL}for-each")):
        return None
    records.set("select", f"self::{select}")
    return template


def _is_only_a_root(rule: etree._Element) -> bool:
    children = list(rule.iterchildren("*"))
    if len(children) != 1 or not rule.xpath("*/*") or rule.xpath("(. | *)/text()[normalize-space()]"):
        return False
    (root,), inside = children, list(rule.iterdescendants("*"))
    is_constant = not any(name.startswith(XSL) or "{" in value for name, value in root.items())
    return (
        (root.tag == f"{XSL}copy" and not root.attrib if str(root.tag).startswith(XSL) else is_constant)
        and not rule.xpath("ancestor::*/@xml:space | .//@xml:space")
        and not any(each.tag in _SHOW_THE_MODULE for each in inside)
        and not any(_SEE_THE_MODULE.fullmatch(call.name) for each in inside for call in calls_in(each))
    )


def _only_selects(instruction: etree._Element) -> bool:
    return instruction.tag in _SELECTING and not instruction.xpath(
        "* | @*[name() != 'select' and name() != 'mode']"
    )
