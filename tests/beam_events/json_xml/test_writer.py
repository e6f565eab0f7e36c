import pytest

from beam_events.json_xml import JsonParser, to_json
from tests.beam_events.data_splitter.parsing import read


@pytest.mark.parametrize(
    "text",
    [
        r'{"a\t\u0001\\":["\u0000\\u0000\\\"<&#1;\r\né😗","",1.50E+3,true,null,{},[]],"":1,"":2}',
        "[" * 500 + "]" * 500,
    ],
)
def test_round_trip(text):
    [record] = read(JsonParser(), text)
    assert to_json(record.xml).replace(r"\u000d", r"\r").replace(r"\u0009", r"\t") == text


def test_character_data_and_references():
    assert to_json(b"<string><![CDATA[\\&#1;]]>&#92;&#233;</string>") == r'"\\&#1;\u005cé"'


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (b"<map><null/></map>", "line 1: a member of a map needs a key"),
        (b"<number>1,2</number>", "line 1: <number> holding '1,2' is not a JSON value"),
        (b"<thing/>", "line 1: <thing> holding '' is not a JSON value"),
    ],
)
def test_refuses_what_is_not_json(document, cause):
    with pytest.raises(ValueError, match=f"^{cause}$"):
        to_json(document)
