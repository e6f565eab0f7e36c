"""Ways in and out of the stream of batches, for steps of your own."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import apache_beam as beam

from beam_events.accounting import WHOLE_INPUT, Reject, Tally
from beam_events.inputs.model import Receipt
from beam_events.xml.batch import Batch
from beam_events.xml.event import Event, batches_of, events_of, map_events
from transforms.step import PCollection, apply_to


class MapEvents(beam.PTransform):
    """Calls `function` on each `Event`. It returns the event's new XML, or None to drop it.

    Rejects, counts and the ledger's receipts are handed on, so the job stays exactly-once.
    """

    def __init__(self, function: Callable[[Event], str | None]) -> None:
        super().__init__()
        self._map = partial(map_events, function=function)

    def expand(self, batches: PCollection) -> PCollection:
        work = self._map
        return batches | apply_to(Batch, lambda: work)


class ToEvents(beam.PTransform):
    """Gives one `Event` for each record. Rejects and counts are left behind: take them with `ToRejects`."""

    def expand(self, batches: PCollection) -> PCollection:
        return batches | beam.FlatMap(_events).with_output_types(Event)


class FromEvents(beam.PTransform):
    """Batches `Event`s for the other transforms, within their windows. A malformed one is rejected alone."""

    def expand(self, events: PCollection) -> PCollection:
        return (
            events
            | beam.BatchElements(min_batch_size=500, max_batch_size=500).with_output_types(Any)
            | "Check" >> apply_to(list, lambda: batches_of)
        )


class ToRejects(beam.PTransform):
    """Gives each `Reject` that the steps so far have made."""

    def expand(self, batches: PCollection) -> PCollection:
        return batches | beam.Filter(lambda element: isinstance(element, Reject))


class KeepDestination(beam.PTransform):
    """Keeps one destination's part of the stream, with all that a writer needs in order to account for it."""

    def __init__(self, destination: str) -> None:
        super().__init__(f"KeepDestination({destination})")
        self._destination = destination

    def expand(self, batches: PCollection) -> PCollection:
        return batches | beam.FlatMap(_part_for, self._destination)


def _part_for(element: Any, name: str) -> Iterable[Any]:
    if isinstance(element, Receipt):
        kept = tuple(each for each in element.destinations if each in ("", name))
        checkpoints = tuple(each._replace(destinations=kept) for each in element.checkpoints)
        return [replace(element, destinations=kept, checkpoints=checkpoints)]
    if isinstance(element, Tally):
        counts = Counter(
            {key: count for key, count in element.counts.items() if key[0] in (WHOLE_INPUT, name)}
        )
        return [Tally(element.input_id, counts)]
    is_for_all = isinstance(element, Reject) and element.destination is WHOLE_INPUT
    return [element] if is_for_all or getattr(element, "destination", None) == name else []


def _events(element: Any) -> Iterable[Any]:
    return events_of(element) if isinstance(element, Batch) else ()
