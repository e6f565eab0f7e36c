"""Turns a document in the JSON vocabulary back into JSON."""

import json
import re

from lxml import etree

# libxml2 refuses references to control characters, so they pass through it as JSON escapes.
_BACKSLASH_OR_REFERENCE = re.compile(rb"<!\[CDATA\[.*?\]\]>|\\|&#(?:x([0-9a-fA-F]+)|([0-9]+));", re.DOTALL)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")


def to_json(document: bytes) -> str:
    """The root element of a UTF-8 document as one line of JSON. Raises ValueError if it describes none."""
    parser = etree.XMLParser(resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(_BACKSLASH_OR_REFERENCE.sub(_protect, document), parser)
    except etree.XMLSyntaxError as error:
        raise ValueError(error.msg) from None
    if root.getroottree().docinfo.doctype:
        raise ValueError("a DOCTYPE is not allowed")
    return _value(root)


def _protect(found: re.Match[bytes]) -> bytes:
    if not found.lastindex:
        return found[0].replace(b"\\", b"\\\\")
    code = int(found[1], 16) if found[1] else int(found[2])
    return b"\\u%04x" % code if code < 0x20 or code == ord("\\") else found[0]


def _string(protected: str) -> str:
    # Every backslash already belongs to an escape, so the doubling of them is undone.
    return json.dumps(protected, ensure_ascii=False).replace("\\\\", "\\")


def _value(element: etree._Element) -> str:
    name, text = etree.QName(element).localname, element.text or ""
    if name in ("map", "array"):
        members = []
        for child in element:
            key = child.get("key")
            if name == "map" and key is None:
                raise ValueError(f"line {child.sourceline}: a member of a map needs a key")
            members.append(f"{_string(key or '')}:{_value(child)}" if name == "map" else _value(child))
        return ("{%s}" if name == "map" else "[%s]") % ",".join(members)
    if len(element) == 0:
        word = text.strip()
        if name == "string":
            return _string(text)
        if name == "null" and not word:
            return "null"
        if (name == "boolean" and word in ("true", "false")) or (
            name == "number" and _NUMBER.fullmatch(word)
        ):
            return word
    raise ValueError(f"line {element.sourceline}: <{name}> holding {text[:40]!r} is not a JSON value")
