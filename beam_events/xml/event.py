"""A single event, for code that would rather not deal in batches."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from lxml import etree

from beam_events.accounting import Measure, Origin, Reject, Tally
from beam_events.xml.batch import Batch
from beam_events.xml.controls import mask_controls
from beam_events.xml.parsing import parse
from beam_events.xml.reader import check_loose
from beam_events.xml.root import Root


@dataclass(frozen=True)
class Event:
    xml: str
    """One child of the root. It may use the root's namespaces."""
    root: str = '<Events xmlns="event-logging:3">'
    """The start tag of the root that it stands under."""
    destination: str | None = None
    source: str = ""
    record: int = 1
    line: int = 1
    input_id: str = ""

    def element(self) -> etree._Element:
        """The event parsed, under its root. A control character reads as U+FFFD."""
        return parse(mask_controls(Root.of(self.root.encode()).wrap([self.xml.encode()])))[0]


def events_of(batch: Batch) -> Iterator[Event]:
    root, origin = batch.root.start_tag.decode(), batch.origin
    for record, number, line in zip(batch.records, batch.numbers, batch.lines, strict=True):
        yield Event(record.decode(), root, batch.destination, origin.source, number, line, origin.input_id)


def batches_of(events: Iterable[Event]) -> Iterator[Batch | Reject]:
    """A malformed event is rejected alone."""

    def kind(event: Event) -> tuple[str, str, str, bool, str]:
        return event.source, event.input_id, event.root, event.destination is None, event.destination or ""

    for _, group in groupby(sorted(events, key=lambda event: (kind(event), event.record)), kind):
        same = list(group)
        first, root = same[0], Root.of(same[0].root.encode())
        records = [event.xml.strip().encode(errors="surrogatepass") for event in same]
        origin = Origin(first.source, first.input_id, first.record)
        batch = Batch(
            root,
            records,
            origin,
            [each.record for each in same],
            [each.line for each in same],
            first.destination,
        )
        yield from check_loose(batch, allows_controls=True)


def map_events(batch: Batch, function: Callable[[Event], str | None]) -> Iterator[Batch | Reject | Tally]:
    """Replaces each event by the XML that `function` gives for it. None counts as not selected."""
    texts = {
        index: text for index, event in enumerate(events_of(batch)) if (text := function(event)) is not None
    }
    tally, destination = Tally(batch.origin.input_id), batch.destination or ""
    tally.add(destination, Measure.READ, len(batch) if batch.destination is None else 0)
    tally.add(destination, Measure.NOT_SELECTED, len(batch) - len(texts))
    yield tally
    records = [text.strip().encode(errors="surrogatepass") for text in texts.values()]
    mapped = replace(batch.take(list(texts)), records=records, destination=destination)
    yield from check_loose(mapped, allows_controls=True)
