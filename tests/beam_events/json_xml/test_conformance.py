import re

import pytest

from beam_events.json_xml import JsonParser, to_json
from tests.beam_events.data_splitter.parsing import read


def squeezed(text):
    return re.sub(r"\s", "", text)


def convert(source):
    records = read(JsonParser(add_root_object=False), source)
    return records[0].root + b"".join(record.xml for record in records) + b"</map>"


@pytest.mark.parametrize("case", ["EmbeddedXml", "KV", "Multi", "Simple", "VeryLongString"])
def test_stroom_case(shared, case):
    source, xml, text = (
        (shared / "data/stroom/json" / f"{case}.{kind}").read_text() for kind in ("in", "xml_out", "json_out")
    )
    if case == "VeryLongString":  # Stroom cuts it to 10,000 characters
        whole = max(source.split('"'), key=len)
        xml, text = xml.replace(whole[:10_000], whole), text.replace(whole[:10_000], whole)

    assert squeezed(convert(source).decode()) == squeezed(xml.partition("?>")[2])
    values = [convert(record.text) for record in read(JsonParser(), source)]
    assert squeezed("".join(map(to_json, values))) == squeezed(text)
