"""Finds in a schema the type of each value of a valid record.

It judges nothing: libxml2 does that. It only shows that a value is judged by one simple type, whatever the
record's other values are. Where a schema could make that untrue, it raises Unproven.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from lxml import etree

from beam_events.errors import Unproven
from beam_events.xml.marks import place_of
from beam_events.xml.schemas import XS, XSI

_Node = etree._Element
_CONTAINERS = [XS + name for name in ("sequence", "choice", "all", "complexContent", "simpleContent")]
_GROUPS = [XS + name for name in ("group", "attributeGroup")]
_CONSTRAINTS = [XS + name for name in ("unique", "key", "keyref")]
_HOLD_COUNTS = [
    XS + name for name in "decimal int integer long nonNegativeInteger unsignedInt unsignedLong".split()
]
_CHANGE_THE_TYPE = (f"{XSI}type", f"{XSI}nil")
_DEPEND_ON_CONTEXT = {"ID", "IDREF", "IDREFS", "ENTITY", "ENTITIES", "NOTATION", "QName"}
_DECLARATIONS = etree.XPath(
    "(//xs:element | //xs:attribute)[@name][not(ancestor::xs:annotation)]", namespaces={"xs": XS[1:-1]}
)
_NAMED_TYPES = etree.XPath("//@type | //@base | //@itemType | //@memberTypes")
_REPLACES_DECLARATIONS = etree.XPath("boolean(//@substitutionGroup | /*/*[local-name() = 'redefine'])")


class ValueType(NamedTuple):
    definition: str | _Node | None
    """The name of a simple type, with its namespace, or an xs:simpleType. None if there must be no text."""
    is_attribute: bool = False
    fixed: str | None = None
    default: str | None = None

    @property
    def allows_anything(self) -> bool:
        return self.definition == f"{XS}string" and self.fixed is None

    @property
    def allows_any_count(self) -> bool:
        """One to nine digits always fit."""
        return self.definition in _HOLD_COUNTS and self.fixed is None


class _Content(NamedTuple):
    """What a type allows: the declarations by local name, with an @ before that of an attribute."""

    declarations: dict[str, list[_Node]]
    text: str | _Node | None


class ValueTypes:
    def __init__(self, documents: Sequence[_Node]) -> None:
        self._globals: dict[tuple[str, str], list[_Node]] = defaultdict(list)
        self._content, self._child = cache(self._find_content), cache(self._find_child)
        self._attribute_type, self._text_type = cache(self._find_attribute_type), cache(self._find_text_type)
        self._documents = documents
        if any(map(_links_values, documents)):
            raise Unproven
        for document in documents:
            for node in document.iterfind("*[@name]"):
                name = etree.QName(document.get("targetNamespace") or None, node.attrib["name"].strip())
                self._globals[str(node.tag), name.text].append(node)

    def all(self) -> list[ValueType]:
        """Every type that `of` can give."""
        found = []
        for declaration in (each for document in self._documents for each in _DECLARATIONS(document)):
            with suppress(Unproven, RecursionError):
                is_attribute = declaration.tag == f"{XS}attribute"
                found.append(_attribute_type(declaration) if is_attribute else self._text_type(declaration))
        return list(dict.fromkeys(found))

    def of(self, root: _Node, count: int) -> list[ValueType]:
        """The types of the `count` marked values in a document that is valid with other values."""
        found = list(self._walk(root, self._global(f"{XS}element", str(root.tag))))
        if [place for place, _ in found] != list(range(count)):
            raise Unproven
        return [each for _, each in found]

    def _walk(self, element: _Node, declaration: _Node) -> Iterator[tuple[int, ValueType]]:
        for name, value in element.items():
            if name in _CHANGE_THE_TYPE:
                raise Unproven
            if (place := place_of(value)) is not None:
                yield place, self._attribute_type(declaration, name)
        if (place := place_of(element.text)) is not None:
            yield place, self._text_type(declaration)
        for child in element.iterchildren("*"):
            yield from self._walk(child, self._child(declaration, str(child.tag)))

    def _find_child(self, parent: _Node, tag: str) -> _Node:
        return _the_one(self._content(_type_of(parent)).declarations.get(tag.rpartition("}")[2], ()))

    def _find_attribute_type(self, owner: _Node, name: str) -> ValueType:
        return _attribute_type(self._child(owner, f"@{name}"))

    def _find_text_type(self, declaration: _Node) -> ValueType:
        if (text := self._content(_type_of(declaration)).text) is None:
            return ValueType(None)
        return ValueType(text, False, declaration.get("fixed"), declaration.get("default"))

    def _find_content(self, type_: str | _Node) -> _Content:
        if isinstance(type_, str) and (f"{XS}complexType", type_) in self._globals:
            type_ = self._global(f"{XS}complexType", type_)
        if type_ == f"{XS}anyType":
            raise Unproven
        if isinstance(type_, str) or type_.tag == f"{XS}simpleType":
            return _Content({}, type_)
        declarations: dict[str, list[_Node]] = defaultdict(list)
        text = None
        for part in self._parts(type_):
            if part.tag == f"{XS}extension":
                inherited, text = self._content(_name_in(part, "base"))
                for name, some in inherited.items():
                    declarations[name] += some
            else:
                name = (part.get("name") or part.attrib["ref"]).strip().rpartition(":")[2]
                if part.tag == f"{XS}attribute":
                    declarations[f"@{name}"].append(part)
                else:
                    declarations[name].append(self._referred_to(part) if "ref" in part.attrib else part)
        return _Content(declarations, text)

    def _parts(self, node: _Node) -> Iterator[_Node]:
        """The extensions and the declarations in a complex type."""
        for child in node.iterchildren("*"):
            if child.tag in (f"{XS}element", f"{XS}attribute"):
                yield child
            elif child.tag == f"{XS}extension":
                yield child
                yield from self._parts(child)
            elif child.tag in _CONTAINERS:
                yield from self._parts(child)
            elif child.tag in _GROUPS:
                yield from self._parts(self._referred_to(child))
            elif child.tag != f"{XS}annotation":
                raise Unproven  # a wildcard or a restriction

    def _referred_to(self, reference: _Node) -> _Node:
        return self._global(str(reference.tag), _name_in(reference, "ref"))

    def _global(self, tag: str, name: str) -> _Node:
        found = self._globals.get((tag, name), ())
        if len(found) != 1:
            raise Unproven
        return found[0]


def _links_values(document: _Node) -> bool:
    names = {name.rpartition(":")[2] for names in _NAMED_TYPES(document) for name in names.split()}
    return bool(names & _DEPEND_ON_CONTEXT or _REPLACES_DECLARATIONS(document))


def _attribute_type(declaration: _Node) -> ValueType:
    return ValueType(_type_of(declaration), True, declaration.get("fixed"))


def _the_one(candidates: Sequence[_Node]) -> _Node:
    """Declarations of one name may stand in several branches of a type. They must agree."""
    meanings = {(_type_of(each), each.get("fixed"), each.get("default")) for each in candidates}
    if len(meanings) != 1:
        raise Unproven
    return candidates[0]


def _type_of(declaration: _Node) -> str | _Node:
    if next(declaration.iterchildren(*_CONSTRAINTS), None) is not None:
        raise Unproven
    if "type" in declaration.attrib:
        return _name_in(declaration, "type")
    for inline in declaration.iterchildren(f"{XS}simpleType", f"{XS}complexType"):
        return inline
    raise Unproven


def _name_in(node: _Node, attribute: str) -> str:
    prefix, _, name = node.attrib[attribute].strip().rpartition(":")
    return etree.QName(node.nsmap.get(prefix or None) or None, name).text
