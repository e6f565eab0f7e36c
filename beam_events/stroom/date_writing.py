"""The calendar's side of writing a date. The library fills in the time of day."""

from datetime import UTC, date, datetime, timedelta

from beam_events.dates import MONTHS, WEEKDAYS, DatePattern, Field, Literal, Section, Unit
from beam_events.dates.instants import EPOCH, MILLISECOND
from beam_events.stroom import times
from beam_events.stroom.times import DAY, Answer

_SECOND = 10**9
_HOUR = 3600 * _SECOND
# The nanoseconds in one of each unit, how many make a cycle, and what is written for the first.
_CLOCK = {
    Unit.HOUR: (_HOUR, 24, 0),
    Unit.HOUR_FROM_1: (_HOUR, 24, 24),
    Unit.HALF_DAY_HOUR: (_HOUR, 12, 0),
    Unit.HALF_DAY_HOUR_FROM_1: (_HOUR, 12, 12),
    Unit.MINUTE: (60 * _SECOND, 60, 0),
    Unit.SECOND: (_SECOND, 60, 0),
    Unit.NANOSECOND: (1, _SECOND, 0),
    Unit.MILLISECOND_OF_DAY: (10**6, DAY, 0),
    Unit.NANOSECOND_OF_DAY: (1, 24 * _HOUR, 0),
}


def describe_spelling(midnight: str, zone_name: str, pattern_text: str) -> Answer:
    """For each stretch of a day in UTC, the pieces of its text, and the shift to the local time of day."""
    pattern = DatePattern.parse(pattern_text or "yyyy-MM-dd'T'HH:mm:ss.SSSXX")
    tokens = [token for token in pattern.tokens if not isinstance(token, Section)]
    zone, answer = times.zone_or_utc(zone_name)

    def spelling_at(time_of_day: int) -> Answer:
        local = (EPOCH + (int(midnight) + time_of_day) * MILLISECOND).astimezone(zone)
        since_midnight = (local - local.replace(hour=0, minute=0, second=0, microsecond=0)) // MILLISECOND
        pieces = [token.text if isinstance(token, Literal) else _piece(token, local) for token in tokens]
        return {"shift": since_midnight - time_of_day, "pieces": pieces}

    try:
        return answer | {"stretches": times.stretches(spelling_at, DAY - 1)}
    except (OverflowError, ValueError):
        return times.warning("format-date: the date is outside the years 1 to 9999")


def _piece(field: Field, local: datetime) -> str | Answer:
    fraction = (_SECOND // 10**field.count, 10**field.count, 0) if field.unit is Unit.FRACTION else None
    if clock := _CLOCK.get(field.unit, fraction):
        filler = ("0" * field.count).rjust(field.pad)
        return dict(zip(("unit", "cycle", "zero"), clock, strict=True), filler=filler)
    return _text(field, local).rjust(field.pad)


def _text(field: Field, local: datetime) -> str:
    match field.unit:
        case Unit.ERA:
            return _name("Anno Domini", field.count) if field.count > 3 else "AD"
        case Unit.MONTH_NAME:
            return _name(MONTHS[local.month - 1], field.count)
        case Unit.WEEKDAY_NAME:
            return _name(WEEKDAYS[local.weekday()], field.count)
        case Unit.AM_PM:
            return "AM" if local.hour < 12 else "PM"
        case Unit.OFFSET:
            return _offset(local, field.letter, field.count)
        case Unit.ZONE if region := getattr(local.tzinfo, "key", None):
            return str(region if field.letter == "V" else local.tzname())
        case Unit.ZONE:
            return "Z" if local.tzinfo is UTC else _offset(local, "X", 5)
    return str(_numbers(local.date())[field.unit]).zfill(field.count)


def _numbers(day: date) -> dict[Unit, int]:
    week_year = times.week_year(day)
    return {
        Unit.YEAR: day.year,
        Unit.YEAR_OF_CENTURY: day.year % 100,
        Unit.WEEK_YEAR: week_year,
        Unit.WEEK_YEAR_OF_CENTURY: week_year % 100,
        Unit.QUARTER: (day.month + 2) // 3,
        Unit.MONTH: day.month,
        Unit.WEEK_OF_YEAR: times.week_number(day, date(week_year, 1, 1)),
        Unit.WEEK_OF_MONTH: times.week_number(day, day.replace(day=1)),
        Unit.DAY_OF_YEAR: day.timetuple().tm_yday,
        Unit.DAY: day.day,
        Unit.WEEKDAY: day.isoweekday() % 7 + 1,
        Unit.WEEKDAY_IN_MONTH: (day.day + 6) // 7,
    }


def _name(name: str, count: int) -> str:
    return {4: name, 5: name[0]}.get(count, name[:3])


def _offset(local: datetime, letter: str, count: int) -> str:
    if letter == "Z":
        letter, count = {4: ("O", 4), 5: ("X", 5)}.get(count, ("x", 2))
    size = (local.utcoffset() or timedelta()) // timedelta(seconds=1)
    if size == 0 and letter != "x":
        return "GMT" if letter == "O" else "Z"
    hours, minutes, seconds = abs(size) // 3600, abs(size) // 60 % 60, abs(size) % 60
    parts = [str(hours) if (letter, count) == ("O", 1) else f"{hours:02}"]
    parts += [f"{minutes:02}"] * bool(minutes or count > 1) + [f"{seconds:02}"] * bool(seconds and count > 3)
    separator = ":" if letter == "O" or count in (3, 5) else ""
    return "GMT" * (letter == "O") + "+-"[size < 0] + separator.join(parts)
