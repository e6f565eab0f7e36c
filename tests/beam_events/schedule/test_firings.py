import dataclasses
import math
import pickle
from datetime import datetime
from pathlib import Path

import pytest

from beam_events.schedule import Schedule

QUARTZ_FIRINGS = [
    line.split(" | ")
    for line in Path(__file__).with_name("quartz_firings.txt").read_text().splitlines()
    if not line.startswith("#")
]


def at(text):
    return None if text == "never" else datetime.fromisoformat(text).timestamp()


def assert_fires(schedule, start, firings):
    moment = at(start)
    for expected in firings.split():
        moment = schedule.next_after(moment)
        assert moment == at(expected), expected


@pytest.mark.parametrize(("zone", "expression", "start", "firings"), QUARTZ_FIRINGS)
def test_fires_when_quartz_does(zone, expression, start, firings):
    assert_fires(Schedule.parse(expression, zone), start, firings)


def test_nearest_weekday_fires_at_every_time_of_the_day():
    # Quartz loses the first of these, and the last, where the 15th is a Sunday.
    firings = "2026-01-15T09:00Z 2026-01-15T18:00Z 2026-02-16T09:00Z 2026-02-16T18:00Z"
    assert_fires(Schedule.parse("0 0 9,18 15W * ?"), "2026-01-05T12:00Z", firings)


def test_three_fields_are_minute_hour_and_day_of_month():
    assert_fires(Schedule.parse("30 2 1"), "2026-01-05T12:00Z", "2026-02-01T02:30Z 2026-03-01T02:30Z")


def test_spacing_and_case_do_not_matter():
    assert_fires(Schedule.parse(" 0\t0  9 ? jan mon\n"), "2026-01-01T00:00Z", "2026-01-05T09:00Z")


@pytest.mark.parametrize(
    ("moment", "expected"),
    [(59.999, 60), (60, 120), (60.001, 120), (-0.5, 0), (-math.inf, 0), (1e18, None), (math.inf, None)],
)
def test_the_next_firing_is_strictly_later(moment, expected):
    assert Schedule.parse("0 * * * * ?").next_after(moment) == expected


def test_is_a_frozen_value_that_survives_pickling():
    schedule = Schedule.parse("0 0 9 ? * 6L", "Europe/London")
    copy = pickle.loads(pickle.dumps(schedule))
    assert {copy} == {schedule}
    assert copy.next_after(0) == schedule.next_after(0)
    with pytest.raises(dataclasses.FrozenInstanceError):
        schedule.time_zone = "UTC"
