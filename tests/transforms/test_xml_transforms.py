import gzip

import apache_beam as beam
import pytest
from apache_beam.metrics import MetricsFilter
from apache_beam.testing.util import assert_that, equal_to

import transforms
from beam_events.errors import ConfigError
from tests.support import (
    ROOT_TAG,
    ROUTES,
    SCHEMA,
    delivered,
    document,
    event,
    ids_in,
    local_pipeline,
    rejects_in,
    write,
)
from transforms import (
    Event,
    FromEvents,
    KeepDestination,
    MapEvents,
    ReadXmlEvents,
    SelectWithXslt,
    SplitByCountry,
    ToEvents,
    ToRejects,
    ValidateSchema,
    WriteRollingFiles,
)

EVENTS = [
    event(1),
    event(2, "GBR"),
    event(3, "USA"),
    event(4, port="x"),
    "<Event>&</Event>",
    event(6, " aus "),
]


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in" / "a.xml", document(EVENTS))


def expect(flow, events, rejects=()):
    found = flow | ToEvents() | beam.Map(lambda each: (each.destination, *ids_in(each.xml.encode())))
    assert_that(found, equal_to(events), "Events")
    found = flow | ToRejects() | "Brief" >> beam.Map(lambda each: (each.destination, each.stage, each.record))
    assert_that(found, equal_to(rejects), "Rejects")


def test_the_public_names():
    assert all(hasattr(transforms, name) for name in transforms.__all__)


def test_read_takes_files_folders_and_globs_each_file_once(tmp_path):
    one = write(tmp_path / "a" / "one.xml", document([event(1)]))
    write(tmp_path / "a" / "deep" / "two.gz", gzip.compress(document([event(2)]).encode()))
    write(tmp_path / "b" / "three.xml", document([event(3)]))
    for ignored in ("a/.hidden.xml", "a/open.lock", "a/one.meta", "b/four.txt"):
        write(tmp_path / ignored, document([event(9)]))
    with local_pipeline() as pipeline:
        expect(
            pipeline | ReadXmlEvents([one, tmp_path / "a", tmp_path / "b/*.xml"]),
            [(None, 1), (None, 2), (None, 3)],
        )


def test_read_takes_its_patterns_from_a_pcollection(source):
    with local_pipeline() as pipeline:
        flow = pipeline | beam.Create([str(source)]) | ReadXmlEvents()
        expect(flow, [(None, number) for number in (1, 2, 3, 4, 6)], [(None, "read", 5)])


def test_ranges_of_one_file_keep_their_numbers_and_lines(tmp_path):
    path = write(tmp_path / "big.xml", document(event(number, text="x" * 20_000) for number in range(1, 301)))
    with local_pipeline() as pipeline:
        events = pipeline | ReadXmlEvents(path, range_size=1) | ToEvents()
        places = events | beam.Map(
            lambda each: (int(each.element().findtext(".//{*}Id")), each.record, each.line)
        )
        assert_that(places, equal_to([(number, number, number + 2) for number in range(1, 301)]))


def test_a_missing_input_is_refused_when_the_transform_is_made(tmp_path):
    with pytest.raises(ConfigError, match="gone does not exist"):
        ReadXmlEvents(tmp_path / "gone" / "*.xml")


def test_select_and_validate(source):
    with local_pipeline() as pipeline:
        flow = (
            pipeline
            | ReadXmlEvents(source)
            | SelectWithXslt(ROUTES, leftover="rest")
            | ValidateSchema(SCHEMA)
        )
        expect(
            flow,
            [("AUS", 1), ("GBR", 2), ("rest", 3), ("AUS", 6)],
            [("AUS", "validate", 4), (None, "read", 5)],
        )


def test_one_stylesheet_with_a_parameter_keeps_the_destination(source):
    by_country = SelectWithXslt(ROUTES["AUS"], {"country": "USA"})
    with local_pipeline() as pipeline:
        flow = (
            pipeline | ReadXmlEvents(source) | SplitByCountry(["AUS"]) | by_country | KeepDestination("other")
        )
        expect(flow, [("other", 3)], [(None, "read", 5)])


def test_a_country_matches_whole_trimmed_and_in_any_case():
    server = event(7, None).replace(
        "<User>", "<Server><Location><Country>AUS</Country></Location></Server><User>"
    )
    prefixed = event(8).replace("</", "</e:").replace("<", "<e:").replace("<e:/", "</")
    texts = [
        event(1),
        event(2, "\n aus\t"),
        event(3, "AUSTRIA"),
        event(4, None),
        event(5, "<![CDATA[AUS]]>"),
        server,
    ]
    events = [Event(text, ROOT_TAG) for text in texts] + [
        Event(prefixed, '<e:Events xmlns:e="event-logging:3">')
    ]
    with local_pipeline() as pipeline:
        flow = pipeline | beam.Create(events) | FromEvents() | SplitByCountry(["AUS"])
        expect(
            flow, [("AUS", 1), ("AUS", 2), ("other", 3), ("other", 4), ("AUS", 5), ("other", 7), ("AUS", 8)]
        )


@pytest.mark.parametrize("path", ["EventDetail/Description/D", "*/Description/D/@c"])
def test_the_country_path_is_an_option(path):
    events = [Event(event(1, text='<D c="NZL">NZL</D>')), Event(event(2, "NZL"))]
    with local_pipeline() as pipeline:
        flow = (
            pipeline | beam.Create(events) | FromEvents() | SplitByCountry(["NZL"], path=path, leftover=None)
        )
        expect(flow, [("NZL", 1)])


def test_from_events_rejects_what_is_not_one_well_formed_event():
    texts = [event(1), "<Event>", event(3) + event(3), "</Events><Events>", ""]
    with local_pipeline() as pipeline:
        flow = (
            pipeline | beam.Create([Event(text, record=n) for n, text in enumerate(texts, 1)]) | FromEvents()
        )
        expect(flow, [(None, 1)], [(None, "read", number) for number in (2, 3, 4, 5)])


def forward(pipeline, source, output, **reading):
    read = pipeline | ReadXmlEvents(source, **reading)
    return read | SelectWithXslt(ROUTES) | ValidateSchema(SCHEMA) | WriteRollingFiles(output)


@pytest.mark.parametrize(
    "options",
    [{}, {"direct_runner_bundle_repeat": 2}, {"direct_running_mode": "multi_processing"}],
    ids=["threads", "replayed bundles", "processes"],
)
def test_the_transforms_compose_into_the_whole_job(source, tmp_path, options):
    pipeline = local_pipeline(**options)
    forward(pipeline, source, tmp_path / "out")
    counters = pipeline.run().metrics().query(MetricsFilter().with_namespace("beam_events"))["counters"]
    assert (delivered(tmp_path / "out/AUS"), delivered(tmp_path / "out/GBR")) == ([1, 6], [2])
    assert sorted(reject["record"] for reject in rejects_in(tmp_path / "out/rejected")) == [4, 5]
    totals = {
        "read": 6,
        "written": 3,
        "rejected": 2,
        "AUS.written": 2,
        "AUS.not_selected": 2,
        "AUS.rejected": 1,
    }
    assert {
        name: sum(each.committed for each in counters if each.key.metric.name == name) for name in totals
    } == totals


def test_with_the_ledger_a_second_pipeline_adds_only_what_is_new(source, tmp_path):
    for number in (7, 8):
        write(source.with_name(f"{number}.xml"), document([event(number)]))
        with local_pipeline() as pipeline:
            forward(
                pipeline,
                source.parent,
                tmp_path / "out",
                state=tmp_path / "out/.state",
                destinations=list(ROUTES),
            )
    assert delivered(tmp_path / "out/AUS") == [7, 1, 6, 8]


def test_own_steps_keep_the_job_exactly_once(source, tmp_path):
    def renumber(each):
        return None if each.record == 4 else each.xml.replace("<Id>", "<Id>10")

    for _ in range(2):
        with local_pipeline() as pipeline:
            read = pipeline | ReadXmlEvents(
                source, state=tmp_path / "out/.state", destinations=["AUS", "other"]
            )
            kept = read | SplitByCountry(["AUS"]) | KeepDestination("AUS")
            kept | MapEvents(renumber) | WriteRollingFiles(tmp_path / "out")
    assert delivered(tmp_path / "out/AUS") == [101, 106]
    assert [reject["record"] for reject in rejects_in(tmp_path / "out/rejected")] == [5]


def test_the_reader_and_the_routes_must_name_the_same_destinations(source, tmp_path):
    pipeline = local_pipeline()
    forward(
        pipeline, source, tmp_path / "out", state=tmp_path / "out/.state", destinations=["AUS", "GBR", "NZL"]
    )
    with pytest.raises(ConfigError, match="give it all of these"):
        pipeline.run()
    assert delivered(tmp_path / "out/AUS") == []
