"""The English names of months and weekdays, and the ways to name a time zone."""

import re
import zoneinfo
from datetime import timedelta, timezone, tzinfo
from functools import cache

# The first three letters of a name are its short form, and are enough to tell it from the others.
MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_HOURS_EAST = {
    "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2,
    "EET": 2, "EEST": 3, "MSK": 3, "SAST": 2, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9,
    "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
    "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "AKST": -9, "AKDT": -8, "HST": -10,
}  # fmt: skip
# Seconds east of UTC. An abbreviation says whether summer time is in force, so it is one fixed offset.
ZONE_ABBREVIATIONS = {name: int(hours * 3600) for name, hours in _HOURS_EAST.items()}

_OFFSET = re.compile(r"(?:GMT|UTC?)?([+-])([0-9]{1,2})(?::?([0-5][0-9])(?::?([0-5][0-9]))?)?", re.I)
_LARGEST_OFFSET = 18 * 3600


def offset_seconds(text: str) -> int | None:
    """Seconds east of UTC for `+01:00`, `-0530`, `GMT+1`, `Z` or `PDT`. None for any other text."""
    match = _OFFSET.fullmatch(text)
    if not match:
        return ZONE_ABBREVIATIONS.get(text.upper())
    hours, minutes, seconds = (int(part or 0) for part in match.groups()[1:])
    size = hours * 3600 + minutes * 60 + seconds
    if size > _LARGEST_OFFSET:
        return None
    return -size if match[1] == "-" else size


def find_zone(name: str) -> tzinfo | None:
    """The zone that a setting names: a region such as `Europe/Paris`, in any case, or an offset.

    `CET` is a region here, with its summer time. For text read from a date, try `offset_seconds` first.
    """
    if region := _regions().get(name.lower()):
        return zoneinfo.ZoneInfo(region)
    seconds = offset_seconds(name)
    return None if seconds is None else timezone(timedelta(seconds=seconds))


@cache
def _regions() -> dict[str, str]:
    # "localtime" would make results depend on the machine.
    regions = {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime"}}
    return regions | {"gmt/bst": "Europe/London"}  # Stroom's name for it
