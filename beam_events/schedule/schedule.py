"""A checked expression together with its time zone."""

import math
from dataclasses import dataclass, field
from datetime import date
from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from beam_events.errors import ConfigError
from beam_events.schedule.evaluator import next_firing
from beam_events.schedule.parser import parse_pattern
from beam_events.schedule.pattern import Pattern


@dataclass(frozen=True)
class Schedule:
    """The moments at which a Quartz cron expression fires. Build one with `parse`."""

    expression: str
    time_zone: str
    _pattern: Pattern = field(repr=False)

    @classmethod
    def parse(cls, expression: str, time_zone: str = "UTC") -> "Schedule":
        """Raises `ConfigError` if the zone is unknown, or the expression is wrong or can never fire."""
        _check_zone(time_zone)
        try:
            pattern = parse_pattern(expression)
            _check_fires(pattern, time_zone)
        except ConfigError as error:
            raise ConfigError(f"schedule {expression!r}: {error}") from None
        return cls(expression, time_zone, pattern)

    def next_after(self, moment: float) -> float | None:
        """The next firing strictly after `moment`, both in epoch seconds, or None if there is none."""
        return next_firing(self._pattern, ZoneInfo(self.time_zone), moment)


def _check_fires(pattern: Pattern, time_zone: str) -> None:
    if pattern.first_date_from(date.min) is None:
        raise ConfigError("never fires: that day does not occur in the chosen months and years")
    if next_firing(pattern, ZoneInfo(time_zone), -math.inf) is None:
        raise ConfigError(f"never fires: clocks in {time_zone} skip that hour on every chosen day")


def _check_zone(name: str) -> None:
    # ZoneInfo treats a name as a path, so a wrong one can fail in many ways, and differently on each system.
    zones = _zones_by_lower_case_name()
    if name not in zones.values():
        similar = get_close_matches(name.lower(), zones, n=1, cutoff=0.85)
        example = zones[similar[0]] if similar else "Europe/London"
        raise ConfigError(f"time zone {name!r}: unknown; expected an IANA name such as {example!r}")


@cache
def _zones_by_lower_case_name() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}
