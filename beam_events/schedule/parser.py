"""Tells the forms of an expression apart by their number of fields."""

from beam_events.errors import ConfigError
from beam_events.schedule.advice import advise_on_day_fields, advise_on_five_fields
from beam_events.schedule.pattern import Pattern


def parse_pattern(expression: str) -> Pattern:
    fields = expression.upper().split()
    if len(fields) == 3:  # Stroom's short form: minute, hour, day of month
        fields = ["0", *fields, "*", "?"]
    if len(fields) == 5:
        raise ConfigError(
            f"5 fields, as in Unix cron, but Quartz needs 6, seconds first{advise_on_five_fields(fields)}"
        )
    if len(fields) not in (6, 7):
        raise ConfigError(
            "expected 6 or 7 fields (second, minute, hour, day of month, month, day of week, optional year) "
            f"or 3 (minute, hour, day of month), found {len(fields)}"
        )
    if (fields[3] == "?") == (fields[5] == "?"):
        raise ConfigError(
            f"exactly one of day of month and day of week must be '?'{advise_on_day_fields(fields)}"
        )
    return Pattern.from_fields(fields)
