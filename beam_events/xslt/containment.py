"""Proves, from its words alone, that a stylesheet at work on one record never sees another."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from lxml import etree

from beam_events.errors import Unproven
from beam_events.xslt.expressions import NAME, XSL, expressions_in

WILDCARD, UNKNOWN = "*", "?"

_LOOK_OUTSIDE = frozenset("element-with-id id idref key path root".split())
_SIDEWAYS, _UPWARDS = re.compile(r"preceding.*|following.*"), re.compile(r"parent|ancestor.*")
_COMPARISONS = frozenset("= < > and eq ge gt le lt ne or".split())
_KEYWORDS = _COMPARISONS | set(
    "div else except idiv in intersect is mod otherwise return satisfies then to union".split()
)
_NEVER_NUMBERS = frozenset(
    "boolean contains empty ends-with exists matches node not starts-with text".split()
)
_UNFOLLOWED = [XSL + name for name in ("namespace-alias", "number")]
_SETTINGS = re.compile(r"(\{.*\})?(_.*|default-mode|group-(start|end)ing-with|use-when)")
_STEP = rf"(?:(?:{NAME}:)?{NAME}|\*)"
_LEAF = r"(?:@ \S+|(?:comment|processing-instruction|text) \( \))"
_SLASHES, _PREDICATES = r"/ (?:/ )?", r"(?: \[ \])*"


def ancestors_named_in(element: etree._Element) -> Iterator[str]:
    """The root must have none of these local names. Raises Unproven if the element may look outside anyway."""
    if element.tag in _UNFOLLOWED or any(map(_SETTINGS.fullmatch, element.attrib)):
        raise Unproven
    for attribute in (*element.attrib, ""):
        for tokens in expressions_in(element, only=attribute):
            yield from _ancestors_named([token[0] for token in tokens], is_pattern=attribute == "match")


def _ancestors_named(expression: Sequence[str], is_pattern: bool) -> Iterator[str]:
    words, depth = ["", "", *expression, "", "", "", ""], 0
    for at, word in enumerate(words[:-4]):
        following, depth = words[at + 1], depth + (word == "[") - (word == "]")
        starts_at_the_top = following == "/" and word != "/" and not _ends_a_step(words[at - 1], word)
        if (
            (word, following) == (".", ".")
            or (_local(word) in _LOOK_OUTSIDE and following in ("(", "#"))
            or (following == ":" and _SIDEWAYS.fullmatch(word))
            or (starts_at_the_top and (depth or not is_pattern))
        ):
            raise Unproven
        if following == ":" and _UPWARDS.fullmatch(word):
            if not re.match(NAME, words[at + 3]) or words[at + 4] in ("(", ":", "{"):
                raise Unproven
            yield _local(words[at + 3])


def _local(name: str) -> str:
    return re.split("[:}]", name)[-1]


def _ends_a_step(before: str, word: str) -> bool:
    """If not, a slash after `word` starts from the document."""
    if word == "*":
        return before in ("", "/", "@")
    return word in (")", "]", ".") or (word not in _KEYWORDS and bool(re.match(rf"\$|{NAME}", word)))


def outline(element: etree._Element, attribute: str) -> tuple[str, list[list[str]]]:
    """An expression's words with its predicates emptied, and the words of each predicate."""
    words: list[str] = []
    predicates: list[list[str]] = []
    depth = 0
    for token in next(expressions_in(element, only=attribute), ()):
        depth -= token[0] == "]"
        (predicates[-1] if depth > 0 else words).append("'" if token["string"] else token[0])
        if token[0] == "[" and not depth:
            predicates.append([])
        depth += token[0] == "["
    return " ".join(words), predicates


def roots_matched_by(rule: etree._Element) -> Iterator[str]:
    """Local names, WILDCARD for a pattern that yields to any name, or UNKNOWN, which may be the document too.

    Raises Unproven if the pattern may count a record's siblings, or test the root's content.
    """
    pattern, predicates = outline(rule, "match")
    if any(map(_may_be_a_position, predicates)) or re.search(r"\] [^\[|]", pattern):
        raise Unproven
    for each in pattern.split(" | "):
        if named := re.fullmatch(rf"(?:{_SLASHES})?(?:{NAME}:)?({NAME}){_PREDICATES}", each):
            yield named[1]
        elif each in ("*", "node ( )") and "priority" not in rule.attrib:
            yield WILDCARD
        elif not re.fullmatch(
            rf"(?:(?:{_SLASHES})?(?:{_STEP} {_SLASHES})+(?:{_STEP}|node \( \)|{_LEAF})|{_LEAF}){_PREDICATES}",
            each,
        ):
            yield UNKNOWN


def is_a_plain_path(pattern: str) -> bool:
    """Whether this part of an outline is a whole pattern, and one that cannot match the document."""
    last = rf"(?:{_STEP}|node \( \)|{_LEAF}){_PREDICATES}"
    return bool(re.fullmatch(rf"(?:{_SLASHES})?(?:{_STEP} {_SLASHES})*{last}", pattern))


def _may_be_a_position(predicate: Sequence[str]) -> bool:
    if {"position", "last"} & set(map(_local, predicate)):
        return True
    top, depth = [], 0
    for word in predicate:
        depth -= word in (")", "]", "}")
        if not depth:
            top.append(word)
        depth += word in ("(", "[", "{")
    text = " ".join(top)
    if set(top) & {",", "for", "if", "let", "otherwise"} or "= >" in text or "= ! >" in text:
        return True
    is_comparison = "! =" in text or any(
        word in _COMPARISONS and _ends_a_value(before) for before, word in pairwise(top)
    )
    step = rf"(?:@ )?(?:{_STEP}|\.|(?:{'|'.join(_NEVER_NUMBERS)}) \( \)){_PREDICATES}"
    return not (is_comparison or re.fullmatch(rf"{step}(?: {_SLASHES}{step})*", text))


def _ends_a_value(word: str) -> bool:
    """If not, a word such as `or` after it is a name."""
    return word == "'" or word.isdigit() or _ends_a_step("*", word)
