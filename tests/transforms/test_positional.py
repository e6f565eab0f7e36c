from datetime import datetime

import apache_beam as beam
import pytest
from apache_beam.testing.util import assert_that, equal_to

from beam_events.errors import ConfigError
from beam_events.positional import Layout
from tests.pipelines.archiving.job import BAD_DAY, LAYOUT, lines
from tests.support import local_pipeline, write
from transforms.events import ToRejects
from transforms.positional import ParsePositional, ToRows

ROW = {"logged_at": datetime(2026, 3, 2, 10), "level": "info", "source": "APP"}
NO_SUCH_DAY = "column logged_at: '31-02-2026 10:00:00' is not a date in the calendar"


def check(batches, rows, reasons):
    assert_that(batches | ToRows(), equal_to(rows), "rows")
    assert_that(batches | ToRejects() | beam.Map(lambda each: each.reason), equal_to(reasons), "rejects")


@pytest.mark.parametrize(("growing", "messages"), [(False, "ab"), (True, "a")])
def test_from_files(tmp_path, growing, messages):
    write(tmp_path / "app.log", BAD_DAY + lines("a", "b")[:-1])
    with local_pipeline() as pipeline:
        batches = pipeline | ParsePositional(LAYOUT, tmp_path, growing=growing)
        check(batches, [ROW | {"message": each} for each in messages], [NO_SUCH_DAY])


def test_from_lines():
    texts = ["\ufeff" + lines("é"), lines("b").encode(), " ", "\x1a", BAD_DAY, lines("c", "d")]
    several = "holds several lines, and the layout has no record_start or continuation"
    with local_pipeline() as pipeline:
        batches = pipeline | beam.Create(texts).with_output_types(object) | ParsePositional(LAYOUT)
        rows = [ROW | {"message": each} for each in "éb"]
        check(batches, rows, [NO_SUCH_DAY, several])


def test_an_element_may_hold_a_record_of_several_lines():
    layout = Layout.from_pattern("2,*", "ab", continuation=r"\s")
    with local_pipeline() as pipeline:
        batches = pipeline | beam.Create(["E boom\r\n at x", " at y"]) | ParsePositional(layout)
        check(batches, [{"a": "E", "b": "boom\n at x"}], ["a continuation line with no record before it"])


def test_widths_in_bytes_count_in_the_layouts_encoding():
    layout = Layout.from_pattern("2,*", "ab", units="bytes", encoding="shift_jis")
    with local_pipeline() as pipeline:
        batches = pipeline | beam.Create(["日本", "😀"]) | ParsePositional(layout)
        check(batches, [{"a": "日", "b": "本"}], ["cannot be written in shift_jis"])


def test_what_needs_files_is_refused_for_lines():
    with pytest.raises(ConfigError, match="header and footer need files"):
        ParsePositional(Layout.from_pattern("*", "a", header=1))
    with pytest.raises(ConfigError, match="state is for reading files"):
        ParsePositional(LAYOUT, state="x")
