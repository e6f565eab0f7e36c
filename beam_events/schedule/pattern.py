"""The dates and clock times that the fields of an expression select, in no particular zone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from beam_events.schedule.days import DayRule, parse_days_of_month, parse_days_of_week
from beam_events.schedule.fields import HOUR, MINUTE, MONTH, SECOND, YEAR


@dataclass(frozen=True)
class Pattern:
    """Every tuple is in ascending order and holds at least one value."""

    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: frozenset[DayRule]
    months: tuple[int, ...]
    years: tuple[int, ...]

    @classmethod
    def from_fields(cls, fields: Sequence[str]) -> "Pattern":
        """Reads six or seven upper-case fields, of which exactly one day field is `?`."""
        second, minute, hour, day, month, weekday, *year = fields
        return cls(
            seconds=SECOND.values(second),
            minutes=MINUTE.values(minute),
            hours=HOUR.values(hour),
            days=parse_days_of_week(weekday) if day == "?" else parse_days_of_month(day),
            months=MONTH.values(month),
            years=YEAR.values(year[0] if year else "*"),
        )

    def first_date_from(self, start: date) -> date | None:
        """The earliest selected date that is not before `start`."""
        for year in self.years:
            for month in self.months:
                if (year, month) < (start.year, start.month):
                    continue
                dates = (date(year, month, day) for rule in self.days for day in rule.days_in(year, month))
                if first := min((each for each in dates if each >= start), default=None):
                    return first
        return None
