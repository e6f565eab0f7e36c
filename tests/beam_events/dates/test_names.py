from datetime import timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from beam_events.dates import find_zone, offset_seconds


@pytest.mark.parametrize(
    ("text", "hours"),
    [("Z", 0), ("+01", 1), ("-0530", -5.5), ("+530", 5.5), ("+01:00:00", 1), ("gmt+2", 2), ("pdt", -7)],
)
def test_offsets(text, hours):
    assert offset_seconds(text) == hours * 3600


@pytest.mark.parametrize("text", ["+19:00", "+01:60", "Europe/Paris", "IST", ""])
def test_not_offsets(text):
    assert offset_seconds(text) is None


def test_zones():
    assert find_zone("europe/paris") == ZoneInfo("Europe/Paris")
    assert find_zone("GMT/BST") == ZoneInfo("Europe/London")
    assert find_zone("-03:00") == timezone(timedelta(hours=-3))
    assert find_zone("Europe/Atlantis") is None
