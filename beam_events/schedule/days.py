"""The two day fields, whose meaning depends on the month: `L`, `W` and `#`."""

import calendar
import re
from dataclasses import dataclass

from beam_events.schedule.fields import DAY_OF_MONTH, DAY_OF_WEEK, NUMBER, VALUE

_FROM_END = re.compile(rf"L(?:-(?P<offset>{NUMBER}))?(?P<weekday>W)?")
_NEAREST_WEEKDAY = re.compile(rf"(?P<day>{NUMBER})W")
_ONCE_A_MONTH = re.compile(rf"(?P<weekday>{VALUE})(?:L|#(?P<nth>{NUMBER}))")
_SUNDAY, _SATURDAY = 1, 7
_LAST = -1


@dataclass(frozen=True)
class DayOfMonth:
    number: int  # negative counts from the end: -1 is the last day
    nearest_weekday: bool = False

    def days_in(self, year: int, month: int) -> list[int]:
        length = _month_length(year, month)
        day = self.number if self.number > 0 else length + 1 + self.number
        if not 1 <= day <= length:
            return []
        if self.nearest_weekday:
            # The move never leaves the month, so at either end it goes the longer way.
            weekday = _weekday(year, month, day)
            if weekday == _SATURDAY:
                return [day - 1 if day > 1 else day + 2]
            if weekday == _SUNDAY:
                return [day + 1 if day < length else day - 2]
        return [day]


@dataclass(frozen=True)
class DayOfWeek:
    weekday: int
    occurrence: int | None = None  # an index into the month's days of that name; None takes them all

    def days_in(self, year: int, month: int) -> list[int]:
        first = 1 + (self.weekday - _weekday(year, month, 1)) % 7
        days = list(range(first, _month_length(year, month) + 1, 7))
        if self.occurrence is None:
            return days
        return [days[self.occurrence]] if self.occurrence < len(days) else []


DayRule = DayOfMonth | DayOfWeek


def parse_days_of_month(text: str) -> frozenset[DayRule]:
    return frozenset(rule for item in text.split(",") for rule in _parse_day_of_month(item))


def parse_days_of_week(text: str) -> frozenset[DayRule]:
    if text == "L":
        return frozenset({DayOfWeek(_SATURDAY)})
    if "," in text and ("L" in text or "#" in text):
        raise DAY_OF_WEEK.error(f"'L' and '#' cannot be part of a list, as in {text!r}")
    match = _ONCE_A_MONTH.fullmatch(text)
    if not match:
        return frozenset(DayOfWeek(weekday) for weekday in DAY_OF_WEEK.values(text))
    weekday = DAY_OF_WEEK.value(match["weekday"])
    if match["nth"] is None:
        return frozenset({DayOfWeek(weekday, _LAST)})
    if not 1 <= int(match["nth"]) <= 5:
        raise DAY_OF_WEEK.error(f"the number after '#' in {text!r} is not in 1-5")
    return frozenset({DayOfWeek(weekday, int(match["nth"]) - 1)})


def _parse_day_of_month(item: str) -> list[DayOfMonth]:
    if match := _FROM_END.fullmatch(item):
        offset = int(match["offset"] or 0)
        if offset > 30:
            raise DAY_OF_MONTH.error(f"the offset in {item!r} must be at most 30")
        return [DayOfMonth(_LAST - offset, nearest_weekday=bool(match["weekday"]))]
    if match := _NEAREST_WEEKDAY.fullmatch(item):
        return [DayOfMonth(DAY_OF_MONTH.value(match["day"]), nearest_weekday=True)]
    return [DayOfMonth(day) for day in DAY_OF_MONTH.values(item)]


def _month_length(year: int, month: int) -> int:
    return calendar.monthrange(year, month)[1]


def _weekday(year: int, month: int, day: int) -> int:
    """In Quartz's numbering, which starts at 1 on Sunday."""
    return (calendar.weekday(year, month, day) + 1) % 7 + 1
