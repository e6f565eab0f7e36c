"""Turns raw tallies into the figures that summaries and `status` show."""

from collections.abc import Iterable
from typing import Any

from beam_events.accounting import WHOLE_INPUT, Measure, Tally


def destination_counts(tally: Tally, destination: str, net: bool = False) -> dict[str, int]:
    """Figures in which read = written + not_selected + rejected.

    With `net`, a record that was rejected and tried again counts once, by its last outcome.
    """

    def count(measure: Measure) -> int:
        return tally.counts[destination, measure]

    # A record that could not be read at all is missing from every destination.
    unreadable = tally.counts[WHOLE_INPUT, Measure.REJECTED]
    retried = count(Measure.RETRIED) + tally.counts[WHOLE_INPUT, Measure.RETRIED] if net else 0
    return {
        "read": count(Measure.READ) + count(Measure.ADDED) + unreadable - retried,
        "written": count(Measure.WRITTEN),
        "not_selected": count(Measure.NOT_SELECTED),
        "rejected": count(Measure.REJECTED) + unreadable - retried,
    }


def total(tally: Tally, measure: Measure) -> int:
    return sum(count for (_, name), count in tally.counts.items() if name == measure)


def run_counts(tally: Tally, destinations: Iterable[str]) -> dict[str, Any]:
    return {
        "read": tally.counts[WHOLE_INPUT, Measure.READ],
        "written": total(tally, Measure.WRITTEN),
        "rejected": total(tally, Measure.REJECTED),
        "leftover": tally.counts[WHOLE_INPUT, Measure.LEFTOVER],
        "destinations": {
            name: destination_counts(tally, name) | _stylesheet_counts(tally, name) | _superseded(tally, name)
            for name in destinations
        },
    }


def _superseded(tally: Tally, destination: str) -> dict[str, int]:
    count = tally.counts[destination, Measure.SUPERSEDED]
    return {Measure.SUPERSEDED.value: count} if count else {}


def _stylesheet_counts(tally: Tally, destination: str) -> dict[str, Any]:
    if destination not in tally.notes:
        return {}
    path, _, reason = tally.notes[destination].partition(" path: ")
    measures = (Measure.ADDED, Measure.FAST_PATH, Measure.FULL_PATH, Measure.MESSAGES)
    return {"path": path, "path_reason": reason} | {
        each.value: tally.counts[destination, each] for each in measures
    }
