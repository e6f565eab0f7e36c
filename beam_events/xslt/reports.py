"""Puts Saxon's error reports into one line."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from beam_events.xslt.sandbox import SCHEME

_PLACE = re.compile(r"on line (\d+)(?: column \d+)? of ([^\n]+?):?\n\s*")
_OUTSIDE_THE_JOB = re.compile(
    rf"(?:I/O error .*?|Failed to .*?){SCHEME}:(/\S*?)\.? .*MalformedURLException.*"
)


def has_place(report: str) -> bool:
    return bool(_PLACE.search(report))


def describe(report: str, paths: Mapping[str, str] | None = None) -> str:
    """The first error, starting with the file and the line. `paths` gives the full path for a file's name."""
    place = _PLACE.search(report)
    cause = re.split(
        r"\n\s*(?:Error |Warning |In template|In function|at |invoked )",
        report[place.end() if place else 0 :],
    )
    text = _OUTSIDE_THE_JOB.sub(
        r"\1 is not among the files that came with the stylesheet", " ".join(cause[0].split())
    )
    if not place:
        return text
    name = unquote(place[2])
    return f"{(paths or {}).get(name, name)}:{place[1]}: {text}"
