import pytest
from lxml import etree

from beam_events.data_splitter import ROOT_TAG, DataSplitter, Record, Reject, load_config
from beam_events.errors import ConfigError
from tests.beam_events.data_splitter.parsing import read


def canonical(document):
    return etree.tostring(etree.fromstring(document, etree.XMLParser(remove_blank_text=True)), method="c14n")


def document(items):
    return canonical(ROOT_TAG + b"".join(i.xml for i in items if isinstance(i, Record)) + b"</records>")


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("case", [1, 2, 4, 5, 7, 10, 11, 13, 15, 16, 17, 19])
def test_stroom_case(shared, case, line_end):
    [source] = (shared / "data/stroom/data-splitter").glob(f"{case:03}_*.in")
    parser = DataSplitter(load_config(source.with_suffix(".ds3.xml")))
    items = read(parser, source.read_bytes().replace(b"\n", line_end))

    assert document(items) == canonical(source.with_suffix(".out.xml").read_bytes())
    errors = [f"DS3Parser [{i.line}:1] ERROR: {i.reason}" for i in items if isinstance(i, Reject)]
    assert errors == (source.with_suffix(".err").read_text().splitlines() if "_FAIL" in source.name else [])


def test_stroom_case_with_an_invalid_config(shared):
    with pytest.raises(ConfigError, match=r"FAIL.ds3.xml:\d+: <split>: the attribute delimiter is required$"):
        load_config(shared / "data/stroom/data-splitter/008_invalid_xml_FAIL.ds3.xml")


def howto(shared, config, log):
    folder = shared / "data/stroom/howto"
    return read(DataSplitter(load_config(folder / config)), (folder / log).read_bytes())


@pytest.mark.parametrize(
    ("config", "log", "lines_without_data"),
    [
        ("ApacheHTTPDBlackBox-DataSplitter.txt", "sampleApacheBlackBox.log", []),
        ("BlueCoat.ds", "sampleBluecoat.log", [3, 4]),
        ("GeoHost-data-splitter.txt", "GeoHostReference.log", [1]),
    ],
)
def test_howto_log_gives_a_record_a_line(shared, config, log, lines_without_data):
    lines = (shared / "data/stroom/howto" / log).read_bytes().splitlines()
    expected = [n for n, line in enumerate(lines, 1) if line and n not in lines_without_data]
    assert [(type(i), i.line) for i in howto(shared, config, log)] == [(Record, n) for n in expected]


def test_bluecoat_first_data_line(shared):
    expected = (shared / "data/stroom/howto/BlueCoat-first-record.xml").read_bytes()
    assert document(howto(shared, "BlueCoat.ds", "sampleBluecoat.log")[2:3]) == canonical(expected)
