"""Which elements and attributes a Data Splitter config may hold."""

import re
from typing import NamedTuple, TypeAlias

from lxml import etree

NAMESPACE = "data-splitter:3"
Element: TypeAlias = etree._Element

_XSI = "{http://www.w3.org/2001/XMLSchema-instance}"
_LARGEST_NUMBER = 2**31 - 1


class _Shape(NamedTuple):
    children: tuple[str, ...]
    optional: tuple[str, ...]
    required: tuple[str, ...] = ()


_ACTIONS = ("group", "data", "var")
_COUNTED = ("id", "minMatch", "maxMatch", "onlyMatch")
_SHAPES = {
    "dataSplitter": _Shape(("split", "regex"), ("bufferSize", "ignoreErrors"), ("version",)),
    "split": _Shape(_ACTIONS, (*_COUNTED, "escape", "containerStart", "containerEnd"), ("delimiter",)),
    "regex": _Shape(_ACTIONS, (*_COUNTED, "dotAll", "caseInsensitive", "advance"), ("pattern",)),
    "all": _Shape(_ACTIONS, ("id",)),
    "group": _Shape(("split", "regex", "all"), ("id", "value", "matchOrder", "reverse", "ignoreErrors")),
    "data": _Shape(_ACTIONS, ("id", "name", "value")),
    "var": _Shape((), (), ("id",)),
}


class Mistake(Exception):
    def __init__(self, element: Element, cause: str) -> None:
        super().__init__(f"<{name_of(element)}>: {cause}")
        self.line = element.sourceline


def name_of(element: Element) -> str:
    return etree.QName(element).localname


def check_tree(root: Element) -> None:
    if root.getroottree().docinfo.doctype:
        raise Mistake(root, "a DOCTYPE is not allowed")
    if root.tag != f"{{{NAMESPACE}}}dataSplitter":
        raise Mistake(root, f'the root must be <dataSplitter xmlns="{NAMESPACE}">')
    ids: set[str] = set()
    for element in root.iter():
        _check_shape(element)
        if (id_ := element.get("id")) is not None:
            if id_ in ids:
                raise Mistake(element, f"the id {id_!r} is used twice")
            ids.add(id_)
    if root.get("version") != "3.0":
        raise Mistake(root, f"version must be 3.0, not {root.get('version')!r}")


def _check_shape(element: Element) -> None:
    shape = _SHAPES[name_of(element)]
    allowed = shape.required + shape.optional
    for attribute in element.attrib:
        if attribute not in allowed and not attribute.startswith(_XSI):
            raise Mistake(element, f"unknown attribute {attribute}; it takes {', '.join(allowed)}")
    for attribute in shape.required:
        if attribute not in element.attrib:
            raise Mistake(element, f"the attribute {attribute} is required")
    if text := "".join([element.text or "", *(child.tail or "" for child in element)]).strip():
        raise Mistake(element, f"text is not allowed here: {text[:40]!r}")
    choices = ", ".join(shape.children) or "nothing"
    if len(element) == 0 and "split" in shape.children:
        raise Mistake(element, f"it needs at least one of {choices}")
    for child in element:
        if etree.QName(child).namespace != NAMESPACE:
            raise Mistake(child, f"it is not in the namespace {NAMESPACE}")
        if name_of(child) not in shape.children:
            raise Mistake(child, f"not allowed in <{name_of(element)}>, which holds {choices}")


def flag(element: Element, attribute: str) -> bool:
    text = element.get(attribute, "false").strip()
    if text not in ("true", "false", "1", "0"):
        raise Mistake(element, f"{attribute} must be true or false, not {text!r}")
    return text in ("true", "1")


def number(element: Element, attribute: str, *, default: int, least: int = 1) -> int:
    text = element.get(attribute)
    if text is None:
        return default
    if not re.fullmatch(r"\s*\+?[0-9]{1,10}\s*", text) or not least <= int(text) <= _LARGEST_NUMBER:
        raise Mistake(element, f"{attribute} must be a whole number from {least}, not {text!r}")
    return int(text)


def label(element: Element) -> str:
    """The element's path and start tag, in the form that Stroom users know from its error streams."""
    steps = [element, *element.iterancestors()][-2::-1]
    path = "/".join(f"{name_of(s)}[{len(list(s.itersiblings(str(s.tag), preceding=True)))}]" for s in steps)
    shown = (key for key in (*_COUNTED, "value", "delimiter", "pattern") if key in element.attrib)
    attributes = "".join(f' {key}="{element.get(key)}"' for key in shown)
    return f"{path} : <{name_of(element)}{attributes}>".replace("\n", "\\n")
