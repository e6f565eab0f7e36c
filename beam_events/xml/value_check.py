"""Has libxml2 judge values apart from their records, by a schema that has one element for each type."""

from collections.abc import Sequence
from itertools import starmap
from xml.sax.saxutils import quoteattr

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from lxml import etree

from beam_events.xml.buffer import Gathered, Mask, Pieces, Positions, distinct, joined, pieces_of, taken
from beam_events.xml.parsing import Checker
from beam_events.xml.schemas import OWN_NAMESPACE, Schemas
from beam_events.xml.value_types import ValueType
from beam_events.xml.wellformed import failures

_COUNT_DIGITS = 9
_AT_ONCE = 1000  # values: with a fault among them, they are checked again
_START = b'<values xmlns="%b">' % OWN_NAMESPACE.encode()
_ROOT = """<xs:element name="values"><xs:complexType>
  <xs:sequence><xs:any maxOccurs="unbounded"/></xs:sequence></xs:complexType></xs:element>"""
_NO_TEXT = (
    '<xs:simpleType><xs:restriction base="xs:string"><xs:length value="0"/></xs:restriction></xs:simpleType>'
)


class ValueCheck:
    def __init__(self, schemas: Schemas, path: str, types: Sequence[ValueType]) -> None:
        """Raises Unproven if a type cannot be used apart from its declaration."""
        self.numbers = {each: number for number, each in enumerate(types)}
        declarations = "".join(_declaration(f"v{number}", each) for number, each in enumerate(types))
        self._checker = Checker(schemas.compile_beside(path, _ROOT + declarations))
        self._allows_counts = np.array([each.allows_any_count for each in types], bool)
        tags = list(starmap(_around, enumerate(types)))
        self._before, self._after = (pieces_of([each[side] for each in tags]) for side in (0, 1))

    def failing(self, values: Pieces, types: Positions) -> Positions:
        """The indices of the values that do not fit their types, which are given by their `numbers`."""
        doubtful: Positions = (~(self._allows_counts[types] & _are_counts(values))).nonzero()[0]
        texts, of_value = distinct(taken(values, doubtful))
        keys = types[doubtful] * len(texts) + of_value
        wanted = np.sort(keys)
        wanted = wanted[np.diff(wanted, prepend=-1) > 0]
        numbers, indices = np.divmod(wanted, len(texts))
        elements = joined(taken(self._before, numbers), taken(texts, indices), taken(self._after, numbers))

        def error_in(some: Sequence[int]) -> str | None:
            content = elements.data[elements.edges[some[0]] : elements.edges[some[-1] + 1]]
            return self._checker.first_error(b"".join((_START, content, b"</values>")))

        parts = [range(len(wanted))[first : first + _AT_ONCE] for first in range(0, len(wanted), _AT_ONCE)]
        failed = [part[index] for part in parts for index in failures(part, error_in)]
        return doubtful[np.isin(keys, wanted[failed])] if failed else doubtful[:0]


def _are_counts(values: Pieces) -> Mask:
    """Sizes and counts are most of the distinct values, and libxml2 is slow at them."""
    bits = np.frombuffer(pc.ascii_is_decimal(values.view(pa.large_string())).buffers()[1], np.uint8)
    are_digits: Mask = np.unpackbits(bits, count=len(values), bitorder="little").view(bool)
    return are_digits & (np.diff(Gathered(values).edges) <= _COUNT_DIGITS)


def _around(number: int, type_: ValueType) -> tuple[bytes, bytes]:
    return (b'<v%d v="' % number, b'"/>') if type_.is_attribute else (b"<v%d>" % number, b"</v%d>" % number)


def _declaration(name: str, type_: ValueType) -> str:
    if type_.is_attribute:
        attribute = _typed("attribute", "v", type_)
        return f'<xs:element name="{name}"><xs:complexType>{attribute}</xs:complexType></xs:element>'
    return _typed("element", name, type_)


def _typed(kind: str, name: str, type_: ValueType) -> str:
    attributes, inline = {"name": name, "fixed": type_.fixed, "default": type_.default}, ""
    if isinstance(type_.definition, str):
        named = etree.QName(type_.definition)
        attributes |= {"xmlns:t": named.namespace, "type": "t:" * bool(named.namespace) + named.localname}
    elif type_.definition is None:
        inline = _NO_TEXT
    else:
        inline = etree.tostring(type_.definition, encoding="unicode", with_tail=False)
    spelt = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items() if value is not None)
    return f"<xs:{kind}{spelt}>{inline}</xs:{kind}>"
