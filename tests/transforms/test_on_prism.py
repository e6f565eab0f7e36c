import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.portable_runner import PipelineResult
from apache_beam.testing.util import assert_that, equal_to

from beam_events.delivery.settings import Delivery, FileSettings
from beam_events.delivery.xml_encoding import encode_events
from beam_events.xml.reader import XmlFormat
from tests.engines import plain_test_pipeline, prism, wait_for
from tests.support import ROUTES, SCHEMA, delivered, document, event, rejects_in, write
from transforms import ReadXmlEvents, SelectWithXslt, ToEvents, ValidateSchema, WriteRollingFiles
from transforms.commit import CommitEachWindow
from transforms.watch import ReadWatched, WatchFiles


def test_the_transforms_run_under_a_plain_test_pipeline(tmp_path):
    source = write(tmp_path / "a.xml", document([event(1), event(2, "GBR"), event(3, port="x")]))
    with plain_test_pipeline() as pipeline:
        stream = pipeline | ReadXmlEvents(source) | SelectWithXslt(ROUTES) | ValidateSchema(SCHEMA)
        _ = stream | WriteRollingFiles(tmp_path / "out")
        seen = stream | ToEvents() | beam.Map(lambda each: (each.destination, each.record))
        assert_that(seen, equal_to([("AUS", 1), ("GBR", 2)]))
    assert isinstance(pipeline.result, PipelineResult), "Beam fell back to its in-process engine"
    assert [delivered(tmp_path / "out" / name) for name in ROUTES] == [[1], [2]]
    assert [each["record"] for each in rejects_in(tmp_path / "out/rejected")] == [3]


@pytest.mark.slow
def test_a_pipeline_of_ones_own_watches_a_folder(tmp_path):
    delivery = Delivery.to(tmp_path / "in/out", FileSettings(frequency="1s"))
    write(tmp_path / "in/1.xml", document([event(1)]))
    with prism(tmp_path) as engine:
        pipeline = beam.Pipeline(options=PipelineOptions([*engine.arguments, "--streaming"]))
        _ = (
            pipeline
            | beam.Impulse()
            | WatchFiles([str(tmp_path / "in")], delivery, destinations=[""], settle=0.2, poll=0.2)
            | ReadWatched(XmlFormat())
            | CommitEachWindow(delivery, encode_events)
        )
        pipeline.run()
        wait_for(lambda: delivered(delivery.output))
        write(tmp_path / "in/2.xml", document([event(2)]))
        wait_for(lambda: 2 in delivered(delivery.output))
    assert delivered(delivery.output) == [1, 2], "and it has not read its own output"
