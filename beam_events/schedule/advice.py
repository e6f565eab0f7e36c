"""The nearest valid form of an expression that is almost Quartz.

Advice is a clause to append to an error message, and is empty if the repair would not parse either.
"""

from dataclasses import replace

from beam_events.errors import ConfigError
from beam_events.schedule.fields import DAY_OF_WEEK
from beam_events.schedule.pattern import Pattern

_UNIX_DAY_OF_WEEK = replace(DAY_OF_WEEK, lowest=0)  # Sunday is both 0 and 7
_ANY = ("*", "?")


def advise_on_day_fields(fields: list[str]) -> str:
    """For six or seven fields with a `?` in both day fields, or in neither."""
    advice = _advise(fields)
    # People who write `0 1 * * * *` tend to mean "every 1 minute".
    if advice and fields[:3] == ["0", "1", "*"]:
        return f"{advice}; for every minute write '0 * * * * ?'"
    return advice


def advise_on_five_fields(fields: list[str]) -> str:
    *others, weekday = fields
    # Unix has no `?`: a line with one is Quartz less its seconds, and numbers its weekdays as Quartz does.
    if "?" not in fields and weekday != "*":
        try:
            weekday = _name_unix_weekdays(weekday)
        except ConfigError:
            return ""
    return _advise(["0", *others, weekday])


def _name_unix_weekdays(text: str) -> str:
    """Names are safe to copy, whereas the same number is a day earlier in Quartz."""
    days = sorted({day % 7 for day in _UNIX_DAY_OF_WEEK.values(text)})
    names = [DAY_OF_WEEK.names[day] for day in days]
    is_range = len(days) > 2 and days[-1] - days[0] == len(days) - 1
    return f"{names[0]}-{names[-1]}" if is_range else ",".join(names)


def _advise(fields: list[str]) -> str:
    day, month, weekday = fields[3:6]
    if weekday in _ANY:
        choices = [("*" if day == "?" else day, "?")]
    elif day in _ANY:
        choices = [("?", weekday)]
    else:
        choices = [(day, "?"), ("?", weekday)]
    repairs = [[*fields[:3], day, month, weekday, *fields[6:]] for day, weekday in choices]
    try:
        return "; write " + " or ".join(_quote_with_meaning(repair) for repair in repairs)
    except ConfigError:
        return ""


def _quote_with_meaning(fields: list[str]) -> str:
    pattern = Pattern.from_fields(fields)
    quoted = repr(" ".join(fields))
    every_day = all(field in _ANY for field in fields[3:])
    meaning = _describe_times(pattern) if every_day else None
    return f"{quoted}, which fires {meaning}" if meaning else quoted


def _describe_times(pattern: Pattern) -> str | None:
    """Words for the commonest daily patterns; the rest read better as they are written."""
    match pattern.seconds, pattern.minutes, pattern.hours:
        case [0], [minute], [hour]:
            return f"once a day, at {hour:02}:{minute:02}"
        case [0], [minute], hours if len(hours) == 24:
            return f"once an hour, at minute {minute}"
        case [0], minutes, hours if len(hours) == 24:
            return _describe_interval(minutes, "minute")
        case seconds, minutes, hours if len(minutes) == 60 and len(hours) == 24:
            return _describe_interval(seconds, "second")
    return None


def _describe_interval(values: tuple[int, ...], unit: str) -> str | None:
    step = 60 // len(values)
    if len(values) == 1 or 60 % len(values) or values != tuple(range(0, 60, step)):
        return None
    return f"every {unit}" if step == 1 else f"every {step} {unit}s"
