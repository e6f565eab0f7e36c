import apache_beam as beam
import pytest
from apache_beam.testing.util import assert_that, equal_to

from tests.support import SCHEMA, local_pipeline, write
from tests.translating import CSV, HEADING, events_in, to_events
from transforms import ToEvents, ToRejects, WriteRollingFiles
from transforms.parse import ReadJson, ReadWithDataSplitter, ReadXmlFragments
from transforms.translate import Translate


@pytest.mark.parametrize(
    ("read", "text", "record"),
    [
        (ReadJson, '{"a":"é"}\noops\n', '<map><string key="a">é</string></map>'),
        (ReadXmlFragments, "<a>é</a>\n<a>&</a>\n", "<a>é</a>"),
    ],
)
def test_parsers(tmp_path, read, text, record):
    with local_pipeline() as pipeline:
        records = pipeline | read(write(tmp_path / "in", text.encode("cp1252")), encoding="cp1252")
        assert_that(records | ToEvents() | beam.Map(lambda event: event.xml), equal_to([record]), "records")
        assert_that(records | ToRejects() | beam.Map(lambda reject: reject.line), equal_to([2]), "rejects")


def test_composed_by_hand(tmp_path):
    log = write(tmp_path / "a.log", HEADING + "1,AUS,80\n2,AUS,x\n")
    with local_pipeline() as pipeline:
        _ = (
            pipeline
            | ReadWithDataSplitter(log, config=write(tmp_path / "csv.xml", CSV))
            | Translate([write(tmp_path / "a.xsl", to_events())], SCHEMA)
            | WriteRollingFiles(tmp_path / "out")
        )
    assert events_in(tmp_path / "out") == ["1:old"]
