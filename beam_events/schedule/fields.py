"""The syntax that all fields share: values, names, ranges, steps and lists."""

import re
from dataclasses import dataclass

from beam_events.errors import ConfigError

# Bounded, because int() raises on a very long run of digits.
NUMBER = "[0-9]{1,9}"
VALUE = f"{NUMBER}|[A-Z]{{3}}"
_RANGE = re.compile(rf"(?:\*|(?P<first>{VALUE})(?:-(?P<last>{VALUE}))?)?(?:/(?P<step>{NUMBER}))?")


@dataclass(frozen=True)
class Field:
    """One position in an expression, and the values it can hold."""

    label: str
    lowest: int
    highest: int
    names: tuple[str, ...] = ()
    wraps: bool = True

    def values(self, text: str) -> tuple[int, ...]:
        """All that a comma-separated list selects, in ascending order."""
        return tuple(sorted({value for item in text.split(",") for value in self._expand(item)}))

    def value(self, text: str) -> int:
        """A single number or name, as matched by `VALUE`."""
        if text in self.names:
            return self.lowest + self.names.index(text)
        if text.isdigit() and self.lowest <= int(text) <= self.highest:
            return int(text)
        raise self.error(f"{text} is not in {self._allowed}")

    def error(self, cause: str) -> ConfigError:
        return ConfigError(f"{self.label}: {cause}")

    @property
    def _allowed(self) -> str:
        numbers = f"{self.lowest}-{self.highest}"
        return f"{numbers} or {self.names[0]}-{self.names[-1]}" if self.names else numbers

    def _expand(self, item: str) -> list[int]:
        if not item:
            raise self.error("the list has an empty item")
        if item == "?":
            raise self.error("'?' must stand alone, and only for the day of month or the day of week")
        match = _RANGE.fullmatch(item)
        if not match:
            raise self.error(f"{item!r} is not a value, range or step within {self._allowed}")
        first, last, step = match.groups()
        span = self._span(first, last, open_ended=step is not None)
        if last and first.isdigit() != last.isdigit():
            raise self.error(f"the range {item!r} mixes a name and a number")
        if step is None:
            return span
        if first in self.names:
            numbers = "-".join(str(self.value(name)) for name in (first, last) if name)
            raise self.error(f"Quartz ignores a step after a name; for {item!r} write '{numbers}/{step}'")
        if int(step) == 0:
            raise self.error(f"the step in {item!r} must be at least 1")
        # Quartz limits a step only where no range precedes it.
        if last is None and int(step) > self.highest:
            raise self.error(f"the step in {item!r} must be at most {self.highest}")
        return span[:: int(step)]

    def _span(self, first: str | None, last: str | None, open_ended: bool) -> list[int]:
        if first is None:
            return list(range(self.lowest, self.highest + 1))
        start = self.value(first)
        if last is None:
            return list(range(start, self.highest + 1)) if open_ended else [start]
        end = self.value(last)
        if start <= end:
            return list(range(start, end + 1))
        if not self.wraps:
            raise self.error(f"the range {first}-{last} runs backwards")
        return [*range(start, self.highest + 1), *range(self.lowest, end + 1)]


_MONTH_NAMES = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")

SECOND = Field("second", 0, 59)
MINUTE = Field("minute", 0, 59)
HOUR = Field("hour", 0, 23)
DAY_OF_MONTH = Field("day of month", 1, 31)
MONTH = Field("month", 1, 12, _MONTH_NAMES)
DAY_OF_WEEK = Field("day of week", 1, 7, ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"))
YEAR = Field("year", 1970, 2199, wraps=False)
