"""The screen against libxml2 on each record alone, on schemas in which values depend on more than their type."""

import random
import re

import pytest
from lxml import etree

from beam_events.accounting import Reject
from beam_events.xml.parsing import Checker
from beam_events.xml.schemas import Schemas
from beam_events.xml.screen import Screen
from beam_events.xml.validator import Validator
from tests.beam_events.xml.test_validator import failures, xsd
from tests.reading import read
from tests.support import SCHEMA, document, event, write

ROOT = (
    '<r xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:xs="http://www.w3.org/2001/XMLSchema"{}>'
)
TEXTS = [
    "",
    " ",
    "1",
    "2",
    " 1\n",
    "&#49;",
    "300",
    "9999999999",
    "-1",
    "\u0661",
    "a",
    "b",
    "a b",
    "a\tb",
    "xs:a",
    "p:a",
    "é",
    "&amp;",
    "\r\n",
]
SHORT = '<xs:restriction base="xs:string"><xs:maxLength value="1"/></xs:restriction>'
NO_TABS = """<xs:simpleType>
<xs:restriction base="xs:string"><xs:pattern value="[^\\t]*"/></xs:restriction></xs:simpleType>"""


def element(name, type_, more=""):
    return f'<xs:element name="{name}" type="{type_}" {more}/>'


def sequence(*parts, attributes="", name=""):
    return f"<xs:complexType {name}><xs:sequence>{''.join(parts)}</xs:sequence>{attributes}</xs:complexType>"


def deriving(content, how, base, body="", name=""):
    derivation = f'<xs:{content}Content><xs:{how} base="{base}">{body}</xs:{how}></xs:{content}Content>'
    return f"<xs:complexType {name}>{derivation}</xs:complexType>"


BYTE, TEXT, ATTRIBUTE = (
    element("a", "xs:byte"),
    element("b", "xs:string"),
    '<xs:attribute name="k" type="xs:byte"/>',
)
TWO = "<e><a>$</a><b>$</b></e>"
# The content of <e>'s declaration, further declarations, and a record in which each $ gets a text.
SCREENED = {
    "simple types": (sequence(BYTE, TEXT), "", TWO),
    "counts": (sequence(element("a", "xs:int"), element("b", "xs:nonNegativeInteger")), "", TWO),
    "indented": (sequence(BYTE, TEXT), "", "<e>\n <a>$</a>\n <b>$</b>\n</e>"),
    "fixed": (
        sequence(element("a", "xs:byte", 'default="1"'), element("b", "xs:string", 'fixed="a"')),
        "",
        TWO,
    ),
    "inline type": (sequence(f'<xs:element name="a">{NO_TABS}</xs:element>', TEXT), "", TWO),
    "named type": (
        sequence(element("a", "short"), TEXT),
        f'<xs:simpleType name="short">{SHORT}</xs:simpleType>',
        TWO,
    ),
    "list": (
        sequence(element("a", "bytes"), TEXT),
        '<xs:simpleType name="bytes"><xs:list itemType="xs:byte"/></xs:simpleType>',
        TWO,
    ),
    "attributes": (
        sequence(attributes=f'{ATTRIBUTE}<xs:attribute name="l">{NO_TABS}</xs:attribute>'),
        "",
        '<e k="$" l="$"/>',
    ),
    "fixed attribute": (
        sequence(attributes='<xs:attribute name="k" type="xs:string" fixed="a"/>'),
        "",
        '<e k="$"/>',
    ),
    "empty content": (sequence(), "", "<e>$</e>"),
    "elements only": (sequence(element("a", "xs:byte", 'minOccurs="0"')), "", "<e>$</e>"),
    "simple content": (deriving("simple", "extension", "xs:byte", ATTRIBUTE), "", '<e k="$">$</e>'),
    "extension": (
        deriving("complex", "extension", "base", f"<xs:sequence>{TEXT}</xs:sequence>"),
        sequence(BYTE, attributes=ATTRIBUTE, name='name="base"'),
        '<e k="$"><a>$</a><b>$</b></e>',
    ),
    "references": (
        sequence('<xs:group ref="g"/>', attributes='<xs:attributeGroup ref="g"/>'),
        f'{BYTE}<xs:group name="g"><xs:choice><xs:element ref="a"/>{TEXT}</xs:choice></xs:group>'
        f'<xs:attributeGroup name="g">{ATTRIBUTE}</xs:attributeGroup>',
        '<e k="$"><a>$</a></e>',
    ),
    "one name at two depths": (
        sequence(element("a", "xs:string"), f'<xs:element name="b">{sequence(BYTE)}</xs:element>'),
        "",
        "<e><a>$</a><b><a>$</a></b></e>",
    ),
}
NOT_SCREENED = {
    "one name with two types": (sequence(element("a", "xs:string"), BYTE), "", "<e><a>$</a><a>$</a></e>"),
    "ID": (
        sequence(element("a", "t", 'maxOccurs="2"')),
        sequence(attributes=ATTRIBUTE.replace("byte", "ID"), name='name="t"'),
        '<e><a k="$"/><a k="$"/></e>',
    ),
    "unique": (
        sequence(element("b", "xs:string", 'maxOccurs="2"'))
        + '<xs:unique name="u"><xs:selector xpath="*"/><xs:field xpath="."/></xs:unique>',
        "",
        "<e><b>$</b><b>$</b></e>",
    ),
    "QName": (sequence(element("a", "xs:QName"), TEXT), "", TWO),
    "xsi:type": (sequence(TEXT), "", '<e><b xsi:type="xs:NCName">$</b></e>'),
    "xsi:nil": (sequence(element("b", "xs:string", 'nillable="true"')), "", '<e><b xsi:nil="true">$</b></e>'),
    "wildcard": (sequence(element("a", "xs:string"), "<xs:any/>"), BYTE, "<e><a>$</a><a>$</a></e>"),
    "any type": ("", BYTE, "<e><a>$</a></e>"),
    "substitution": (
        sequence('<xs:element ref="b"/>', element("a", "xs:string")),
        TEXT + element("a", "xs:NCName", 'substitutionGroup="b"'),
        "<e><a>$</a><a>$</a></e>",
    ),
    "restriction": (
        deriving("simple", "restriction", "base", '<xs:maxLength value="1"/>'),
        deriving("simple", "extension", "xs:string", name='name="base"'),
        "<e>$</e>",
    ),
    "attribute reference": (sequence(attributes='<xs:attribute ref="k"/>'), ATTRIBUTE, '<e k="$"/>'),
    "text in CDATA": (sequence(BYTE), "", "<e><a>$<![CDATA[1]]></a></e>"),
    "text around a comment": (sequence(BYTE), "", "<e><a>$<!---->$</a></e>"),
    "text between elements": (sequence(BYTE, TEXT), "", "<e><a>1</a>$<b>$</b></e>"),
}


def screen_of(path):
    schemas = Schemas(path)
    return Screen(schemas, str(path), Checker(schemas.compile(str(path))))


@pytest.mark.parametrize("namespace", ["", "urn:n"])
@pytest.mark.parametrize("case", [*SCREENED, *NOT_SCREENED])
def test_the_same_records_fail_as_when_each_is_validated_alone(tmp_path, case, namespace):
    content, others, model = (SCREENED | NOT_SCREENED)[case]
    root = sequence(f'<xs:element name="e" maxOccurs="unbounded">{content}</xs:element>')
    named = f'targetNamespace="{namespace}" xmlns="{namespace}" elementFormDefault="qualified"' * bool(
        namespace
    )
    path = write(tmp_path / "a.xsd", xsd(f'<xs:element name="r">{root}</xs:element>{others}', named))
    start, rng = ROOT.format(f' xmlns="{namespace}"'), random.Random(case)
    if case == "attribute reference" and namespace:
        start, model = ROOT.format(f' xmlns="{namespace}" xmlns:n="{namespace}"'), model.replace("k=", "n:k=")
    records = [re.sub(r"\$", lambda _: rng.choice(TEXTS), model) for _ in range(1500)]
    alone = Checker(etree.XMLSchema(file=str(path)))
    errors = {each: alone.first_error(f"{start}{each}</r>".encode()) for each in records}
    records[:0] = [next(each for each in records if not errors[each])] * 100
    invalid = {number for number, each in enumerate(records, 1) if errors[each]}
    text = f"{start}{''.join(records)}</r>"
    assert failures(Schemas(path), text, block_size=1000).keys() == invalid
    if case in SCREENED:
        screen = screen_of(path)
        suspects = {batch.numbers[each] for batch in read(text, 1000)[0] for each in screen.suspects(batch)}
        assert invalid <= suspects
        assert len(suspects) < len(records)


@pytest.mark.parametrize("order", [1, -1])
def test_equal_markup_from_which_attributes_were_and_were_not_cut(tmp_path, order):
    content = sequence(BYTE, attributes='<xs:attribute name="k" type="xs:string"/>')
    root = sequence(f'<xs:element name="e" maxOccurs="unbounded">{content}</xs:element>')
    validator = Validator(
        Schemas(write(tmp_path / "a.xsd", xsd(f'<xs:element name="r">{root}</xs:element>')))
    )
    uncut = '<e k=""><a>1</a></e>' * 20 + """<e k='"'><a>1</a></e>"""
    cut = '<e k="1"><a>1</a></e>' * 20 + '<e k="1"><a>oops</a></e>'
    batches = [read(f"<r>{each}</r>")[0][0] for each in (uncut, cut)[::order]]
    rejects = [each for batch in batches for each in validator.validate(batch) if isinstance(each, Reject)]
    assert [each.data for each in rejects] == [b'<e k="1"><a>oops</a></e>']


@pytest.mark.parametrize(("type_", "text"), [("xs:int", "1"), ("xs:token", ""), ("xs:string", "x")])
def test_a_batch_in_which_no_value_or_only_empty_ones_need_a_check(tmp_path, type_, text):
    root = sequence(element("e", type_, 'maxOccurs="unbounded"'))
    screen = screen_of(write(tmp_path / "a.xsd", xsd(f'<xs:element name="r">{root}</xs:element>')))
    (batch,), _, _ = read(f"<r>{f'<e>{text}</e>' * 20}</r>")
    assert screen.suspects(batch) == []


def test_an_invalid_first_record_does_not_stand_for_its_form():
    events = [event(number).replace("<Event>", "<Event><Stranger>1</Stranger>") for number in range(100)]
    assert len(failures(Schemas(SCHEMA), document(events))) == 100


def test_only_the_invalid_events_are_suspects_however_a_scan_is_shared_out():
    events = [event(number, port="x" if number % 50 == 7 else number) for number in range(1, 601)]
    screen, suspects = screen_of(SCHEMA), []
    for batch in read(document(events), len(events[0]) * 150)[0]:
        for some in (batch.take(range(first, len(batch), 5)) for first in range(5)):
            suspects += [some.numbers[index] for index in screen.suspects(some)]
    assert {number for number in suspects if number > 20} == set(range(57, 601, 50))
    assert 7 in suspects


@pytest.mark.parametrize("link", ["include", "redefine"])
def test_a_type_from_a_file_without_a_namespace_of_its_own(tmp_path, link):
    write(tmp_path / "b.xsd", xsd('<xs:simpleType name="t"><xs:restriction base="xs:byte"/></xs:simpleType>'))
    narrower = '<xs:restriction base="t"><xs:maxInclusive value="99"/></xs:restriction>'
    changes = f'<xs:simpleType name="t">{narrower}</xs:simpleType>' * (link == "redefine")
    root = sequence(element("e", "t", 'maxOccurs="unbounded"'))
    body = f'<xs:{link} schemaLocation="b.xsd">{changes}</xs:{link}><xs:element name="r">{root}</xs:element>'
    path = write(
        tmp_path / "a.xsd", xsd(body, 'targetNamespace="n" xmlns="n" elementFormDefault="qualified"')
    )
    text = '<r xmlns="n">' + "".join(f"<e>{number}</e>" for number in range(1, 201)) + "</r>"
    assert failures(Schemas(path), text).keys() == set(range(100 if changes else 128, 201))
