"""The forwarding jobs that are timed. Each route says, in Python too, which events it must deliver."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from forwarding.inputs import TEN_COUNTRIES, Input
from make_events import START

JVM, BARE, PACKAGED = "the JVM", "bare saxonche", "the pipeline"
_STYLESHEET = """<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
    xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns="event-logging:3" xpath-default-namespace="event-logging:3"
    exclude-result-prefixes="xs">{}</xsl:stylesheet>"""
_UNDER_THE_ROOT = (
    """<xsl:template match="/Events"><xsl:copy><xsl:copy-of select="@*"/>{}</xsl:copy></xsl:template>"""
)
_REDACTING = """
  <xsl:template match="@*|node()"><xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy></xsl:template>
  <xsl:template match="User/Id"><Id>redacted</Id></xsl:template>
  <xsl:template match="UserAgent"/>"""


class Route(NamedTuple):
    stylesheet: str
    takes: Callable[[str], bool]
    redacts: bool = False


class Case(NamedTuple):
    name: str
    title: str
    input: Input
    routes: Mapping[str, Route]
    goal: float | None
    peers: Sequence[str] = (JVM,)
    """The goal is for the first."""


def _selecting(test: str, takes: Callable[[str], bool]) -> Route:
    return Route(_STYLESHEET.format(_UNDER_THE_ROOT.format(f'<xsl:copy-of select="Event[{test}]"/>')), takes)


def _in_country(country: str) -> Callable[[str], bool]:
    pattern = re.compile(f"</Port><Location><Country>(?i:{country})<")
    return lambda event: bool(pattern.search(event, 0, event.index("</Client>")))


def _by_country(*countries: str) -> dict[str, Route]:
    model = (Path(__file__).parents[1] / "select-AUS.xsl").read_text()
    return {country: Route(model.replace("AUS", country), _in_country(country)) for country in countries}


def _text(event: str, name: str) -> str:
    return event.partition(f"<{name}>")[2].partition("<")[0]


def _by_user(*endings: str) -> Route:
    test = " or ".join(f"ends-with(EventSource/User/Id, '{each}')" for each in endings)
    return _selecting(test, lambda event: _text(event, "Id").endswith(endings))


def _between(start: str, end: str) -> Route:
    time = "xs:dateTime(EventTime/TimeCreated)"
    test = f"{time} ge xs:dateTime('{start}') and {time} lt xs:dateTime('{end}')"
    return _selecting(test, lambda event: start <= _text(event, "TimeCreated") < end)


def cases(events: int) -> list[Case]:
    two, plain = _by_country("AUS", "GBR"), Input()
    quarters = [
        (START + timedelta(milliseconds=50 * events * n // 4)).strftime("%Y-%m-%dT%H:%M:%S.000Z")
        for n in range(4)
    ]
    drop_others = """<xsl:template match="Event[not(EventSource/Client/Location/Country = 'NZL')]"/>"""
    a_tenth = Route(_STYLESHEET.format(_REDACTING + drop_others), _in_country("NZL"), redacts=True)
    every = Route(_STYLESHEET.format(_REDACTING), lambda event: True, redacts=True)
    users = {"A": _by_user("0", "1", "2"), "B": _by_user("3", "4")}
    times = {"A": _between(*quarters[0:2]), "B": _between(*quarters[2:4])}
    return [
        Case("main", "Two selecting stylesheets, 8 files", plain, two, 2),
        Case("by_hand", "The transforms composed by hand", plain, two, 0.87, [PACKAGED]),
        Case("users", "Selecting by user", plain, users, 1.5),
        Case("times", "Selecting by time range", plain, times, 1.5),
        Case("tenth", "Selecting a tenth, and rewriting them", plain, {"NZL": a_tenth}, 1),
        Case("one_file", "One file", Input(files=1), two, 1.5),
        Case("indented", "Indented", Input(is_indented=True), two, 1.5),
        Case("gzipped", "Gzipped", Input(is_gzipped=True), two, 1.5),
        Case("small_files", "100 events a file", Input(files=events // 100), two, 1.5),
        Case("invalid", "1% invalid", Input(invalid=0.01), two, 1.5),
        Case("varied", "Tens of thousands of forms", Input(is_varied=True), two, None),
        Case("ten", "Ten destinations", Input(has_ten_countries=True), _by_country(*TEN_COUNTRIES), 4),
        Case(
            "rewrite",
            "Rewriting every event (a fifth as many)",
            Input(share=0.2),
            {"A": every},
            0.87,
            [BARE, JVM],
        ),
    ]
