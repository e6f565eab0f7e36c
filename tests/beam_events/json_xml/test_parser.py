import io
import random

import pytest

from beam_events.data_splitter import Boundary, Record
from beam_events.errors import CutShort
from beam_events.json_xml import JsonParser, parser
from beam_events.json_xml.vocabulary import ARRAY_ROOT, MAP_ROOT
from tests.beam_events.data_splitter.parsing import Trickle, assert_any_division_gives_the_same, read, survey


def texts(data, add_root=True):
    """A record as its text, and a reject as its line and text."""
    items = read(JsonParser(add_root), data)
    return [i.text if isinstance(i, Record) else (i.line, i.text.rstrip()) for i in items]


def test_vocabulary():
    text = rb'{"n":-1.50E+3,"n":10000000000000000000001,"<\"\t":["a&\u0001\r\n",true,null,{}]}'
    xml = (
        b'<map><number key="n">-1.50E+3</number><number key="n">10000000000000000000001</number>'
        b'<array key="&lt;&quot;&#x9;"><string>a&amp;&#x1;&#xd;\n</string><boolean>true</boolean><null/>'
        b"<map></map></array></map>"
    )
    assert read(JsonParser(), b"\r\n" + text) == [
        Record(xml, MAP_ROOT, 1, 2, 2, 2 + len(text), text, Boundary(2, 2))
    ]


def test_with_a_root_object_a_record_is_a_top_level_value():
    assert texts('{"a":1}{}[1,2] "s" 1 2\r\n\r\nnull') == b'{"a":1} {} [1,2] "s" 1 2 null'.split()


def test_without_one_a_record_is_a_member():
    *records, scalar = read(JsonParser(add_root_object=False), '{"a":1, "b":[]}\n{}\n[true]\n7\n')
    assert [(record.root, record.xml) for record in records] == [
        (MAP_ROOT, b'<number key="a">1</number>'),
        (MAP_ROOT, b'<array key="b"></array>'),
        (ARRAY_ROOT, b"<boolean>true</boolean>"),
    ]
    assert scalar.reason == "without addRootObject, a top-level value must be an object or an array"


def test_a_large_array_streams_under_the_same_path():
    class EndlessArray:
        served = 0

        def read(self, size):
            self.served += size
            assert self.served < 4 << 20
            return b"[" if self.served == size else b'{"a":1},' * (size // 8)

    first = next(JsonParser().read(EndlessArray()))
    assert (first.root, first.xml) == (MAP_ROOT, b'<array><map><number key="a">1</number></map></array>')


def test_a_long_string_is_kept_whole():
    [record] = read(JsonParser(), f'"{"x" * 3_000_000}"')
    assert record.xml == b"<string>" + b"x" * 3_000_000 + b"</string>"


BAD_LINES = [
    *b'{"a":oops} {"a":"cut {"a": {"a":1, {"a":[1 {"a":1}} {"a":NaN} {"a":"\xe9"} [{"a":1}, [1, 01 }'.split(),
    b"404 not found",
    b"2026-01-01 started",
    rb'{"a":"\ud800"}',
    b"[" * 501 + b"]" * 501,
    b'{"a":' + b"[" * 5000,
]


@pytest.mark.parametrize("bad", BAD_LINES, ids=range(len(BAD_LINES)))
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n\r\n"])
@pytest.mark.parametrize("place", [0, 1, 3])
def test_a_bad_line_is_rejected_alone(bad, line_end, place):
    good = [b"[1]", b"[2]", b"[3]"] if bad.startswith(b"[") else [b'{"a":1}', b'{"b":2}', b'{"c":3}']
    data = line_end.join([*good[:place], bad, *good[place:], b""])
    assert texts(data) == [*good[:place], (1 + place * line_end.count(b"\n"), bad), *good[place:]]


def test_bad_lines_in_a_row_are_rejected_one_by_one():
    data = b'{"a":1}\n{"b":\n{"c":"x\n{"d":1,\n{"e":[\n{"f":1}\n'
    assert texts(data) == [
        b'{"a":1}',
        (2, b'{"b":'),
        (3, b'{"c":"x'),
        (4, b'{"d":1,'),
        (5, b'{"e":['),
        b'{"f":1}',
    ]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b'{\n"a" 1}', "malformed JSON on line 2: expecting ':' delimiter"),
        (b'"caf\xe9"', "byte 0xE9 at offset 4 is not valid UTF-8; check the encoding of the input"),
        (b"[" * 501 + b"]" * 501, "the value is nested more than 500 levels deep"),
    ],
    ids=["syntax", "encoding", "depth"],
)
def test_reasons(data, reason):
    assert [item.reason for item in read(JsonParser(), data)] == [reason]


@pytest.mark.parametrize("indent", [b"", b"  "])
def test_no_part_of_a_bad_value_over_several_lines_becomes_a_record(indent):
    bad = (b"\n" + indent).join([b'{"a": oops,', b'"b": [', b'{"c": "]"},', b'{"d": 1}', b"]"]) + b"\n}"
    assert texts(bad + b"\n{}") == [(1, bad), b"{}"]


@pytest.mark.parametrize("add_root", [True, False])
def test_a_bad_item_of_an_array_of_objects_is_rejected_alone(add_root):
    data = b'[{"a":1},\n{"b":oops,"c":"}"},\n{"d":"\xff"},\n{"e":2}]'
    assert texts(data, add_root) == [b'{"a":1}', (2, b'{"b":oops,"c":"}"}'), (3, b'{"d":"\xff"}'), b'{"e":2}']


@pytest.mark.parametrize("add_root", [True, False])
@pytest.mark.parametrize(
    "value",
    [
        '{\n  "é\\u00e9\\ud83d\\ude17\\n": [-1.5e+3, true, false, null],\n  "b": {}\n}',
        '[\n{"a": 1},\n{"b": 2}\n]',
        '{"events": [\n{"a": 1},\n{"b": 2}\n]}',
    ],
)
def test_every_cut_inside_a_value_is_cut_short(value, add_root):
    data = value.encode()
    for size in range(1, len(data)):
        with pytest.raises(CutShort):
            read(JsonParser(add_root), data[:size])
        with pytest.raises(CutShort):
            survey(JsonParser(add_root), io.BytesIO(data[:size]), every=1)


def test_complete_records_come_before_cut_short():
    items = JsonParser().read(io.BytesIO(b'{"a":1}\n{"b":'))
    assert next(items).text == b'{"a":1}'
    with pytest.raises(CutShort, match=r"^the JSON ends inside the value that starts on line 2$"):
        next(items)


def test_an_oversize_value_is_refused_and_skipped(monkeypatch):
    monkeypatch.setattr(parser, "RECORD_LIMIT", 10)
    reject, record = read(JsonParser(), b'{"a":"' + b"x" * 200_000 + b'"}\n{}')
    assert (reject.text, reject.end, record.text) == (b'{"a":"xxxx', 200_008, b"{}")
    assert reject.reason == "the value is longer than the limit of 10 characters"


def test_a_number_at_the_very_end_may_still_grow():
    boundaries = survey(JsonParser(), io.BytesIO(b"1\n2"), every=100)
    assert [(boundary.offset, boundary.open_ended) for boundary in boundaries] == [(2, False), (3, True)]


def test_a_reject_is_parsed_again_in_its_place():
    json_parser = JsonParser(add_root_object=False)
    _, reject = read(json_parser, b'[{},\n{"a":oops}]')
    assert list(json_parser.reparse(reject.text, reject.resume)) == [reject]
    assert list(json_parser.reparse(b"null", reject.resume)) == [
        Record(b"<null/>", ARRAY_ROOT, 2, 2, 5, 9, b"null", reject.resume)
    ]


def outcome(json_parser, stream):
    items = []
    try:
        items.extend(json_parser.read(stream))
    except CutShort as error:
        return items, str(error)
    return items, None


@pytest.mark.parametrize("add_root", [True, False])
@pytest.mark.parametrize("limited", [True, False])
def test_any_division_gives_the_same_items(add_root, limited, monkeypatch):
    if limited:
        monkeypatch.setattr(parser, "WHOLE_ARRAY_LIMIT", 20)
        monkeypatch.setattr(parser, "RECORD_LIMIT", 40)
    rng, json_parser = random.Random(5), JsonParser(add_root)
    values = [
        '{"é":[1.5e3,"\\\\\\"😗"],\n "b":null}'.encode(),
        b'[{"a":1}, {"b":[]},\r\n{"c":"\xff"}, 12345]',
        b'{"long":"' + b"x\\\\" * 30 + b'"}',
        *b'{} [] [1,2] -12.5 "s" true'.split(),
    ]
    for _ in range(800):
        data = bytearray()
        for value in rng.choices(values, k=rng.randrange(7)):
            data += value + rng.choice([b"\n", b"\n", b"\r\n\n", b" ", b" " * 40, b""])
        for _ in range(rng.randrange(3)):
            place = rng.randrange(len(data) + 1)
            data[place : place + rng.randrange(4)] = rng.choice([b"", b"x", b"\n", b'"', b"}", b"NaN"])
        data = bytes(data)
        items, cut_short = outcome(json_parser, io.BytesIO(data))
        if cut_short:
            assert outcome(json_parser, Trickle(data, rng)) == (items, cut_short)
        else:
            assert_any_division_gives_the_same(json_parser, data, rng)
