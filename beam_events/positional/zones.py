"""The UTC offsets of many local times. Unlike Arrow's own code, zoneinfo knows the rules past 2037."""

from datetime import datetime, timedelta, tzinfo

import numpy as np
from numpy.typing import NDArray

from beam_events.dates import find_zone, offset_seconds

Numbers = NDArray[np.int64]
DAY = 86_400
NO_SUCH_TIME = 1 << 30  # in place of an offset
_EPOCH = datetime(1970, 1, 1)


def offsets_in(zone: tzinfo, local_seconds: Numbers) -> Numbers:
    """A time that clocks repeat gets its first offset, as in java.time. One they skip gets NO_SUCH_TIME."""
    days, day_index = np.unique(local_seconds // DAY, return_inverse=True)
    dawn, dusk = _each(zone, days * DAY), _each(zone, days * DAY + DAY - 1)
    offsets = dawn[day_index]
    on_change_day = ((dawn != dusk) | (dawn == NO_SUCH_TIME))[day_index]
    offsets[on_change_day] = _each(zone, local_seconds[on_change_day])
    return offsets


def offsets_named(name: str, home: tzinfo | None, local_seconds: Numbers) -> Numbers | None:
    """For a zone as a date's text gives it, or None if that is unknown.

    Abbreviations clash (CST is Chicago's and Shanghai's), so those of the `home` zone come first.
    """
    year = (_EPOCH + timedelta(seconds=int(local_seconds.max()))).year
    seasons = [datetime(year, month, 1, tzinfo=home) for month in (1, 7)]
    at_home = {season.tzname(): _offset(season) for season in seasons if home and name.isalpha()}
    seconds = at_home.get(name.upper(), offset_seconds(name))
    if seconds is not None:
        return np.full_like(local_seconds, seconds)
    zone = find_zone(name)
    return offsets_in(zone, local_seconds) if zone else None


def _each(zone: tzinfo, local_seconds: Numbers) -> Numbers:
    times = (_EPOCH + timedelta(seconds=seconds) for seconds in local_seconds.tolist())
    pairs = (
        (_offset(time.replace(tzinfo=zone)), _offset(time.replace(tzinfo=zone, fold=1))) for time in times
    )
    return np.array([NO_SUCH_TIME if first < second else first for first, second in pairs], np.int64)


def _offset(time: datetime) -> int:
    return int((time.utcoffset() or timedelta()).total_seconds())
