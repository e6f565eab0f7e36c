"""What the reading and the writing of dates share."""

from collections.abc import Callable
from datetime import UTC, date, timedelta, tzinfo
from typing import Any

from beam_events.dates import find_zone

DAY = 86_400_000

Answer = dict[str, Any]
"""What the library gets for a question. It passes on a `problem` at the `severity` given."""


def warning(problem: str) -> Answer:
    return {"severity": "warn", "problem": problem}


def zone_or_utc(name: str) -> tuple[tzinfo, Answer]:
    zone = find_zone(name) if name else UTC
    return (zone, {}) if zone else (UTC, warning(f"format-date: unknown time zone {name!r}, so UTC is used"))


def sunday_of(day: date) -> date:
    """In Java's English locale, weeks start on Sunday, and week 1 is the one that holds the 1st."""
    return day - timedelta(days=day.isoweekday() % 7)


def week_number(day: date, first: date) -> int:
    return (day - sunday_of(first)).days // 7 + 1


def week_year(day: date) -> int:
    return (sunday_of(day) + timedelta(days=6)).year


def stretches(at: Callable[[int], Answer], last: int) -> list[Answer]:
    """Cuts the milliseconds from 0 to `last` wherever `at` changes. It must never change back.

    The last stretch comes first.
    """
    found, start, final = [], 0, at(last)
    while True:
        value = at(start)
        found.append({"from": start, **value})
        if value == final:
            return found[::-1]
        end = last
        while end - start > 1:
            middle = (start + end) // 2
            start, end = (middle, end) if at(middle) == value else (start, middle)
        start = end
