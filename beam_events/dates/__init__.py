"""Java date patterns, interpreted once for every part of the project that reads or writes dates."""

from beam_events.dates.names import MONTHS, WEEKDAYS, ZONE_ABBREVIATIONS, find_zone, offset_seconds
from beam_events.dates.pattern import DatePattern
from beam_events.dates.tokens import Field, Literal, Section, Token, Unit

__all__ = [
    "MONTHS",
    "WEEKDAYS",
    "ZONE_ABBREVIATIONS",
    "DatePattern",
    "Field",
    "Literal",
    "Section",
    "Token",
    "Unit",
    "find_zone",
    "offset_seconds",
]
