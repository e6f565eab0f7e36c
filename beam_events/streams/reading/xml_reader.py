"""XML messages: the default `events` document, or any other through XPath 1.0."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any

from lxml import etree

from beam_events.errors import ConfigError
from beam_events.streams.files import Element
from beam_events.streams.reading.plain_text import PlainText, value_pattern
from beam_events.streams.reading.reader import ABSENT, Field, Reader, Row
from beam_events.streams.values import BadEvent, Type
from beam_events.xml import parsing

_LITERAL = re.compile(r""""[^"]*"|'[^']*'""")
_PREFIX = re.compile(r"([^\W\d][\w.-]*):(?!:)")
_NIL = "{http://www.w3.org/2001/XMLSchema-instance}nil"
_DIGIT_BOOLEANS = {"1": "true", "0": "false"}
_SPACE = r"[ \t\r\n]*+"
_PLAIN_STRING = r"(?:[^<>&\x00-\x1f\ud800-\udfff\ufffe\uffff]++|&(?:amp|lt|gt|quot|apos);)*+"
_NOWHERE = "urn:undeclared"


class _XmlReader(Reader):
    def __init__(self, fields: Sequence[Field]) -> None:
        self._fields = fields
        self._parser = parsing.new_parser(remove_comments=True, remove_pis=True)

    def _parse(self, message: bytes) -> Element:
        try:
            return etree.fromstring(message.strip(), self._parser)
        except etree.XMLSyntaxError as error:
            cause = parsing.Checker().first_error(message.strip())
            if cause or error.code != etree.ErrorTypes.WAR_NS_URI:
                raise BadEvent(f"not well-formed XML: {cause or error.msg}") from None
            return parsing.parse(message.strip(), remove_comments=True, remove_pis=True)


class DefaultXmlReader(_XmlReader):
    """Goes by local names, so `events` may have any namespace and may lie in an envelope."""

    def __init__(self, fields: Sequence[Field]) -> None:
        super().__init__(fields)
        self._keys = [(each.attribute.group.value, each.attribute.name) for each in fields]
        self._plain = PlainText(fields, _plain_pattern(fields), html.unescape)

    def quick_rows(self, messages: Sequence[bytes]) -> list[Row | None]:
        return self._plain.rows(messages)

    def events(self, message: bytes) -> Iterator[tuple[bytes, Any]]:
        root = self._parse(message)
        if _local(root) == "event":
            yield message, root
            return
        parents = _outermost(list(root.iter("{*}events")))
        if not parents:
            raise BadEvent(f"the message has no <events>; its root is <{_local(root)}>")
        events = [event for parent in parents for event in parent]
        for event in events:
            yield message if len(events) == 1 else b"<events>%b</events>" % _xml(event), event

    def row(self, event: Element) -> Row:
        found = {(_local(group), _local(each)): each for group in reversed(event) for each in reversed(group)}
        return tuple(
            [_value(field, found.get(key)) for field, key in zip(self._fields, self._keys, strict=True)]
        )


class XPathReader(_XmlReader):
    """With a parent selector, each child of what it selects is an event, and sees none of its siblings."""

    def __init__(self, fields: Sequence[Field], namespaces: Mapping[str, str], parent: str | None) -> None:
        super().__init__(fields)
        self._namespaces, self._parent = namespaces, parent
        expressions = [parent or ".", *(field.source for field in fields)]
        self._prefixes = sorted({prefix for each in expressions for prefix in _prefixes(each)})

        @lru_cache(maxsize=64)
        def compiled(uris: tuple[str, ...]) -> list[etree.XPath]:
            return [_compile(each, dict(zip(self._prefixes, uris, strict=True))) for each in expressions]

        self._compiled = compiled

    def events(self, message: bytes) -> Iterator[tuple[bytes, Any]]:
        root = self._parse(message)
        select, *paths = self._compiled(self._uris(root))
        if not self._parent:
            yield message, (root, paths)
            return
        selected = _evaluate(select, root)
        parents = [each for each in selected if etree.iselement(each)] if isinstance(selected, list) else []
        if not parents:
            raise BadEvent(f"the parent selector {self._parent} finds no element")
        events = [(parent, event) for parent in _outermost(parents) for event in parent]
        if len(events) == 1:
            yield message, (events[0][1], paths)
            return
        for parent, event in events:
            event.tail = None
            parent.remove(event)
        for parent, event in events:
            parent.append(event)
            yield _xml(root), (event, paths)
            parent.remove(event)

    def row(self, event: tuple[Element, list[etree.XPath]]) -> Row:
        element, paths = event
        found = [_evaluate(path, element) for path in paths]
        firsts = [next(iter(each), None) if isinstance(each, list) else each for each in found]
        return tuple(map(_value, self._fields, firsts))

    def _uris(self, root: Element) -> tuple[str, ...]:
        """A prefix means what the builder says, unless the message has no such namespace and declares its own."""
        declared = root.nsmap
        pairs: list[Any] = list(declared.items())
        if any(
            self._namespaces.get(each, declared.get(each)) not in declared.values() for each in self._prefixes
        ):
            pairs = [pair for _, pair in etree.iterwalk(root, events=("start-ns",))]
        uris, by_prefix = {uri for _, uri in pairs}, dict(reversed(pairs))
        return tuple(
            ours if (ours := self._namespaces.get(prefix, _NOWHERE)) in uris else by_prefix.get(prefix, ours)
            for prefix in self._prefixes
        )


def check_xpath(expression: str) -> None:
    try:
        _compile(expression, dict.fromkeys(_prefixes(expression), _NOWHERE))(etree.Element("event"))
    except etree.XPathError as error:
        raise ConfigError(f"bad XPath {expression!r}: {error}") from None


def _plain_pattern(fields: Sequence[Field]) -> str:
    """One event, with its attributes in order, and strings with no markup, numeric references or odd characters."""

    def holding(name: str, inner: Iterable[str]) -> str:
        return _SPACE.join([f"<{name}>", *inner, f"</{name}>"])

    def leaf(field: Field) -> str:
        name = re.escape(field.attribute.name)
        return f"<{name}>{value_pattern(field, _PLAIN_STRING)}</{name}>"

    groups = [
        holding(name, map(leaf, members)) for name, members in groupby(fields, attrgetter("attribute.group"))
    ]
    return _SPACE + holding("events", [holding("event", groups)]) + _SPACE


def _prefixes(expression: str) -> set[str]:
    return set(_PREFIX.findall(_LITERAL.sub("", expression))) - {"xml"}


def _compile(expression: str, namespaces: dict[str, str]) -> etree.XPath:
    return etree.XPath(expression, namespaces=namespaces, regexp=False, smart_strings=False)


def _evaluate(path: etree.XPath, element: Element) -> Any:
    try:
        return path(element)
    except etree.XPathError as error:
        raise BadEvent(f"{path.path}: {error}") from None


def _outermost(elements: list[Element]) -> list[Element]:
    if len(elements) < 2:
        return elements
    all_of_them = set(elements)
    return [each for each in elements if all_of_them.isdisjoint(each.iterancestors())]


def _local(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _xml(element: Element) -> bytes:
    return etree.tostring(element, encoding="utf-8", with_tail=False)


def _value(field: Field, found: Any) -> Any:
    if found is None:
        return field.value(ABSENT)
    if isinstance(found, Element):
        if len(found):
            found = _xml(found).decode()
        elif not (text := found.text) and found.get(_NIL) in ("true", "1"):
            found = None
        else:
            found = text or ""
    elif isinstance(found, float):  # XPath has no other number
        found = ABSENT if found != found else int(found) if found.is_integer() else found
    if isinstance(found, str):
        is_boolean = field.attribute.type is Type.BOOL
        found = field.unless_blank(_DIGIT_BOOLEANS.get(found.strip(), found) if is_boolean else found)
    return field.value(found)
