import json
import re
import stat
from datetime import UTC, datetime

import apache_beam as beam
import fastavro
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing import test_pipeline, test_stream
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.window import FixedWindows, Sessions, TimestampedValue
from lxml import etree

from beam_events.errors import ConfigError
from tests.reading import read, records_of
from tests.support import ROOT_TAG, delivered, event, ids_in, local_pipeline, ready_files, write
from transforms import Event, FileSettings, FromEvents, SplitByCountry, WriteRollingFiles


def numbered(texts, root=ROOT_TAG, destination="AUS"):
    return [Event(text, root, destination, "/in/web 1.xml", number) for number, text in enumerate(texts, 1)]


def run(events, output, **settings):
    with local_pipeline(direct_num_workers=1) as pipeline:
        pipeline | beam.Create(events, reshuffle=False) | FromEvents() | WriteRollingFiles(output, **settings)
    return ready_files(output / "AUS")


def contents(folder):
    return [ids_in(path.read_bytes()) for path in ready_files(folder)]


def test_a_file_has_one_declaration_and_one_root_and_its_path_is_returned(tmp_path):
    with local_pipeline(direct_num_workers=1) as pipeline:
        events = pipeline | beam.Create(numbered([event(1), event(2)]), reshuffle=False) | FromEvents()
        assert_that(
            events | WriteRollingFiles(tmp_path) | beam.Map(lambda path: path[-6:]), equal_to([".ready"])
        )
    (path,) = (tmp_path / "AUS").iterdir()
    assert re.fullmatch(r"fwd_\d{13}\.ready", path.name)
    assert (
        path.read_text()
        == f'<?xml version="1.0" encoding="UTF-8"?>\n{ROOT_TAG}\n{event(1)}\n{event(2)}\n</Events>\n'
    )


def test_roots_that_differ_get_their_own_files_and_other_spellings_do_not(tmp_path):
    respelled = "<Events Version='1.0'\n xmlns='event-logging:3' >"
    run(
        numbered([event(1)]) + numbered([event(2)], respelled) + numbered([event(3)], '<p:E xmlns:p="u">'),
        tmp_path,
    )
    assert sorted(map(sorted, contents(tmp_path / "AUS"))) == [[1, 2], [3]]
    assert len(delivered(tmp_path / "AUS")) == 3


def test_only_events_with_control_characters_are_declared_1_1(tmp_path):
    texts = [event(1, text="&#x1; \x85"), event(2, text="<![CDATA[&#x1;]]>")]
    files = sorted(path.read_text() for path in run(numbered(texts), tmp_path))
    assert [(text[:19], text.split("\n")[2]) for text in files] == [
        ('<?xml version="1.0"', texts[1]),
        ('<?xml version="1.1"', event(1, text="&#x1; &#x85;")),
    ]


def test_roll_count(tmp_path):
    run(numbered(map(event, range(7))), tmp_path, roll_count=3)
    assert contents(tmp_path / "AUS") == [[0, 1, 2], [3, 4, 5], [6]]


@pytest.mark.parametrize("format", ["xml", "jsonl", "avro"])
def test_roll_size_is_passed_only_by_a_lone_large_event(tmp_path, format):
    texts = [event(number, text="x" * (5000 if number == 40 else number)) for number in range(700)]
    files = run(numbered(texts), tmp_path, roll_size="4K", format=format)
    assert [number for each in contents(tmp_path / "AUS") for number in each] == list(range(700))
    assert [ids_in(path.read_bytes()) for path in files if path.stat().st_size > 4096] == [[40]]
    assert len(files) < 200


@pytest.mark.parametrize("compression", ["gz", "bzip2", "xz", "zstd", "zip"])
def test_every_compressed_file_is_whole(tmp_path, compression):
    files = run(numbered(map(event, range(3))), tmp_path, compression=compression, roll_count=2)
    assert [ids_in(b"".join(records_of(read(path.read_bytes())[0]))) for path in files] == [[0, 1], [2]]
    assert not files[0].read_bytes().startswith(b"<")


def test_indent_changes_no_text(tmp_path):
    texts = ["<Event><A><B> x </B></A></Event>", "<Event><P>a<I>b</I></P></Event>"]
    (path,) = run(numbered(texts), tmp_path, indent=True)
    lines = ["   <Event>", "      <A>", "         <B> x </B>", "      </A>", "   </Event>", f"   {texts[1]}"]
    assert path.read_text().splitlines()[2:-1] == lines


def test_avro_and_json_lines_hold_time_country_origin_and_xml(tmp_path):
    events = numbered([event(1, time="2026-03-01T10:00:00.250+01:00"), event(2, None, time="soon")])
    rows = [
        row for path in run(events, tmp_path / "a", format="avro", roll_count=1) for row in read_avro(path)
    ]
    (path,) = run(events, tmp_path / "j", format="jsonl")
    lines = list(map(json.loads, path.read_text().splitlines()))
    assert [row["event_time"] for row in rows] == [datetime(2026, 3, 1, 9, 0, 0, 250_000, UTC), None]
    assert [line["event_time"] for line in lines] == ["2026-03-01T09:00:00.250Z", None]
    for found in (rows, lines):
        assert [(each["country"], each["source"], each["record"]) for each in found] == [
            ("AUS", "/in/web 1.xml", 1),
            (None, "/in/web 1.xml", 2),
        ]
        assert etree.fromstring(found[0]["xml"]).tag == "{event-logging:3}Event"


def read_avro(path):
    with path.open("rb") as file:
        return list(fastavro.reader(file))


@pytest.mark.parametrize("permissions", ["rw-r-----", "0640"])
def test_permissions_hold_for_files_and_new_folders(tmp_path, permissions):
    (path,) = run(numbered([event(1)]), tmp_path, permissions=permissions)
    assert (stat.S_IMODE(path.stat().st_mode), stat.S_IMODE(path.parent.stat().st_mode)) == (0o640, 0o750)


def test_several_output_paths_take_files_in_turn(tmp_path):
    settings = {"AUS": FileSettings(["AUS00", str(tmp_path / "elsewhere")], roll_count=1)}
    run(numbered(map(event, range(3))), tmp_path / "out", by_destination=settings)
    assert (delivered(tmp_path / "out/AUS00"), delivered(tmp_path / "elsewhere")) == ([0, 2], [1])


def test_substitution_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("SITE", "north")
    names = {"file_name": "${sourceId}.lock", "rolled_file_name": "${fileStem}-${hour}${minute}-${uuid}.xml"}
    paths = ["${SITE}/${feed}/${year}/${month}/${day}"]
    run(numbered([event(1)]), tmp_path, output_paths=paths, feed="../a b", window_by="event_time", **names)
    (path,) = (tmp_path / "north/_._a_b/2026/03/01/AUS").iterdir()
    assert re.fullmatch(r"web_1-0900-[0-9a-f-]{36}\.xml", path.name)


def test_a_name_is_never_used_twice_even_after_its_file_is_gone(tmp_path):
    theirs = write(tmp_path / "AUS" / "day.ready", "theirs")
    for path in run(numbered([event(1)]), tmp_path, rolled_file_name="day.ready"):
        if path != theirs:
            path.unlink()
    files = run(numbered([event(2), event(3)]), tmp_path, rolled_file_name="day.ready", roll_count=1)
    assert ([path.name for path in files], theirs.read_text()) == (
        ["day.ready", "day_3.ready", "day_4.ready"],
        "theirs",
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"file_name": "a", "rolled_file_name": "a"},
        {"rolled_file_name": "../${ms}"},
        {"rolled_file_name": "${no_such_variable}"},
        {"file_name": "${fileStem}.lock"},
        {"permissions": "rwz"},
        {"roll_count": 0},
        {"compression": "rar"},
    ],
)
def test_bad_settings_are_refused(tmp_path, settings):
    with pytest.raises(ConfigError):
        WriteRollingFiles(tmp_path, **settings)


def test_event_time_windows_and_a_latecomer(tmp_path):
    times = ["2026-03-01T09:14:59.999Z", "2026-03-01T09:15:00Z", "2026-03-01T10:01:00+01:00"]
    run(
        numbered(event(number, time=time) for number, time in enumerate(times)),
        tmp_path,
        window_by="event_time",
    )
    files = run(numbered([event(3, time=times[0])]), tmp_path, window_by="event_time")
    assert {path.name: ids_in(path.read_bytes()) for path in files} == {
        "fwd_1772355600000.ready": [0, 2],
        "fwd_1772355600001.ready": [3],
        "fwd_1772356500000.ready": [1],
    }


def at(second, number, country="AUS"):
    return TimestampedValue(Event(event(number, country), record=number), second)


@pytest.mark.parametrize(
    ("windows", "expected"), [(FixedWindows(60), [[1], [3, 4], [5]]), (Sessions(30), [[1, 3, 4], [5]])]
)
def test_beam_windows_and_routes_in_one_bundle_keep_apart(tmp_path, windows, expected):
    events = [at(50, 1), at(55, 2, "GBR"), at(70, 3), at(90, 4), at(500, 5)]
    with local_pipeline() as pipeline:
        stamped = pipeline | beam.Create([(each.value, each.timestamp.seconds()) for each in events])
        windowed = stamped | beam.MapTuple(TimestampedValue) | beam.WindowInto(windows)
        windowed | FromEvents() | SplitByCountry(["AUS", "GBR"]) | WriteRollingFiles(tmp_path)
    assert (sorted(map(sorted, contents(tmp_path / "AUS"))), contents(tmp_path / "GBR")) == (expected, [[2]])


def test_a_stream_is_committed_by_arrival_and_a_late_event_gets_a_new_file(tmp_path):
    stream = (
        test_stream.TestStream()
        .advance_watermark_to(0)
        .add_elements([at(10, 1), at(70, 3)])
        .add_elements([at(20, 2)])
        .advance_watermark_to(600)
        .advance_processing_time(61)
        .advance_watermark_to(601)
        .add_elements([at(30, 4)])
        .advance_watermark_to_infinity()
    )
    options = PipelineOptions([], runner="BundleBasedDirectRunner", streaming=True)
    with test_pipeline.TestPipeline(options=options) as pipeline:
        windowed = pipeline | stream | beam.WindowInto(FixedWindows(60))
        windowed | FromEvents() | WriteRollingFiles(tmp_path, frequency="1m")
    assert contents(tmp_path) == [[1, 2], [4], [3]]
