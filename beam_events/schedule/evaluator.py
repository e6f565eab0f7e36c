"""Finds the next firing by winding a zone's wall clock forward until it fits a pattern."""

import math
from bisect import bisect_left
from datetime import UTC, datetime, time, timedelta, tzinfo

from beam_events.schedule.fields import YEAR
from beam_events.schedule.pattern import Pattern

# A day's margin on each side covers every zone's offset.
_EARLIEST = datetime(YEAR.lowest - 1, 12, 31, tzinfo=UTC).timestamp()
_LATEST = datetime(YEAR.highest + 1, 1, 2, tzinfo=UTC).timestamp()


def next_firing(pattern: Pattern, zone: tzinfo, moment: float) -> float | None:
    if moment >= _LATEST:
        return None
    start = math.floor(max(moment, _EARLIEST)) + 1
    clock = _wall_clock(start, zone)
    while (later := _wind_forward(pattern, clock)) != clock:
        if later is None:
            return None
        clock = _past_gap(later, zone)
    # Of a time that daylight saving repeats, Quartz takes the second occurrence.
    return clock.replace(tzinfo=zone, fold=1).timestamp()


def _wind_forward(pattern: Pattern, clock: datetime) -> datetime | None:
    """Moves on to where the smallest unit that does not fit next does. A clock that fits stays put.

    Going unit by unit, smallest first, lands in a daylight-saving gap wherever Quartz would.
    """
    if seconds := _distance(clock.second, pattern.seconds, cycle=60):
        return clock + timedelta(seconds=seconds)
    if minutes := _distance(clock.minute, pattern.minutes, cycle=60):
        return clock.replace(second=0) + timedelta(minutes=minutes)
    if hours := _distance(clock.hour, pattern.hours, cycle=24):
        return clock.replace(minute=0, second=0) + timedelta(hours=hours)
    day = pattern.first_date_from(clock.date())
    if day is None:
        return None
    return clock if day == clock.date() else datetime.combine(day, time.min)


def _distance(current: int, allowed: tuple[int, ...], cycle: int) -> int:
    upcoming = allowed[bisect_left(allowed, current) % len(allowed)]
    return (upcoming - current) % cycle


def _past_gap(clock: datetime, zone: tzinfo) -> datetime:
    """A time that the zone skips moves on by the length of the gap; any other is unchanged."""
    return _wall_clock(clock.replace(tzinfo=zone, fold=0).timestamp(), zone)


def _wall_clock(moment: float, zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(moment, zone).replace(tzinfo=None)
