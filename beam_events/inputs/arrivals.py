"""Gives each record of a grown input the CreatedTime with which it was first read."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from beam_events.accounting import Origin, Reject
from beam_events.inputs.meta import CREATED_TIME
from beam_events.xml.batch import Batch


class Arrival(NamedTuple):
    last_record: int
    created: str


def backdated(items: Iterable[Any], arrivals: tuple[Arrival, ...]) -> Iterator[Any]:
    """`arrivals` are in ascending order. Records after the last keep the time that they have."""

    def created(number: int) -> str | None:
        return next((each.created for each in arrivals if number <= each.last_record), None)

    for item in items:
        if isinstance(item, Reject):
            yield replace(item, origin=_at(item.origin, created(item.record)))
        elif isinstance(item, Batch):
            for time, run in groupby(enumerate(item.numbers), lambda pair: created(pair[1])):
                yield replace(item.take([index for index, _ in run]), origin=_at(item.origin, time))
        else:
            yield item


def _at(origin: Origin, created: str | None) -> Origin:
    return replace(origin, meta={**origin.meta, CREATED_TIME: created}) if created else origin
