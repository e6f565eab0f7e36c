"""Proves that a stylesheet only wraps what it makes of each record, and never looks outside the record.

Most translations are like this. Their records can stay in one tree, which saves a copy of each.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from lxml import etree

from beam_events.xslt.expressions import NAME, XSL, expressions_in

_LOOK_OUTSIDE = frozenset("element-with-id id idref key path root".split())
_AXES = re.compile(r"parent|ancestor.*|preceding.*|following.*")
_KEYWORDS = frozenset(
    """and div else eq except ge gt idiv in intersect is le lt mod ne or otherwise return satisfies then to
    union""".split()
)
_UNFOLLOWED = [XSL + name for name in ("mode", "namespace-alias", "number")]
_SETTINGS = re.compile(r"(\{.*\})?(_.*|default-mode|group-(start|end)ing-with|use-when)")


def find_frame(modules: Sequence[etree._Element]) -> etree._Element | None:
    """The main module's template for the root, if it is one literal element around xsl:apply-templates."""
    elements = [element for tree in modules for element in tree.iter("*")]
    if not all(map(_stays_inside, elements)):
        return None
    rules = [each for each in elements if each.tag == f"{XSL}template" and "match" in each.attrib]
    names = {rule: list(_matched_names(rule)) for rule in rules}
    if any(None in each for each in names.values()):
        return None
    in_default_mode = [
        rule for rule in rules if {"#all", "#default", "#unnamed"} & set(rule.get("mode", "#default").split())
    ]
    for frame in filter(_is_frame, modules[0].iterfind(f"{XSL}template")):
        rivals = {"*", *names[frame]}
        if not any(rivals & set(names[rule]) for rule in in_default_mode if rule is not frame):
            return frame
    return None


def _is_frame(template: etree._Element) -> bool:
    inside = list(template.iterdescendants("*"))
    if len(inside) != 2 or "".join(template.xpath(".//text()")).strip(" \t\r\n"):
        return False
    root, apply = inside
    return bool(
        list(template.attrib) == ["match"]
        and re.fullmatch(NAME, template.attrib["match"])
        and not str(root.tag).startswith(XSL)
        and not any(name.startswith(XSL) or "{" in value for name, value in root.items())
        and not template.xpath("ancestor::*/@xml:space | .//@xml:space")
        and (apply.tag, apply.getparent()) == (f"{XSL}apply-templates", root)
        and all(name == "select" and re.fullmatch(NAME, value) for name, value in apply.items())
    )


def _stays_inside(element: etree._Element) -> bool:
    if element.tag in _UNFOLLOWED or any(map(_SETTINGS.fullmatch, element.attrib)):
        return False
    for tokens in expressions_in(element):
        words = ["", "", *(token[0] for token in tokens), ""]
        for at, (word, following) in enumerate(pairwise(words)):
            name = re.split("[:}]", word)[-1]
            if (
                (word, following) == (".", ".")
                or (name in _LOOK_OUTSIDE and following in ("(", "#"))
                or (following == ":" and _AXES.fullmatch(word))
                or (following == "/" and word != "/" and not _ends_a_step(words[at - 1], word))
            ):
                return False
    return True


def _ends_a_step(before: str, word: str) -> bool:
    """If not, a slash after `word` starts from the document."""
    if word == "*":
        return before in ("", "/", "@")
    return word in (")", "]", ".") or (word not in _KEYWORDS and bool(re.match(rf"\$|{NAME}", word)))


def _matched_names(rule: etree._Element) -> Iterator[str | None]:
    """The local names of the elements that a rule may match, or *. None if it may count their siblings."""
    (tokens,) = expressions_in(rule, only="match")
    depth, outline = 0, []
    for token in tokens:
        depth -= token[0] == "]"
        is_path = (token["name"] and token[0] not in ("div", "idiv", "mod")) or token[0] in "@/=!["
        if depth == 1 and not (is_path or token["string"] or token[0] == "]"):
            yield None  # the predicate may be a number
        if depth == 0:
            outline.append("'" if token["string"] else token[0])
        depth += token[0] == "["
    for alternative in " ".join(outline).split(" | "):
        if re.search(r"\] [^\[]", alternative):
            yield None  # the predicate may be on the root
        elif last := re.fullmatch(rf"(?:[\w.:-]+ / (?:/ )?)*(?:{NAME}:)?({NAME})(?: \[ \])*", alternative):
            yield last[1]
        elif not re.fullmatch(r"(?:[\w.:-]+ / )*(?:@ \S+|text \( \))", alternative):
            yield "*"
