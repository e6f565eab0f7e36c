"""Ways in and out of the stream of batches, for steps of your own."""

from collections.abc import Iterable
from typing import Any

import apache_beam as beam

from beam_events.accounting import Reject
from beam_events.xml.batch import Batch
from beam_events.xml.event import Event, batches_of, events_of
from transforms.step import PCollection, apply_to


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
    """Keeps the batches and the rejects of one destination."""

    def __init__(self, destination: str) -> None:
        super().__init__(f"KeepDestination({destination})")
        self._destination = destination

    def expand(self, batches: PCollection) -> PCollection:
        name = self._destination
        return batches | beam.Filter(lambda element: getattr(element, "destination", None) == name)


def _events(element: Any) -> Iterable[Any]:
    return events_of(element) if isinstance(element, Batch) else ()
