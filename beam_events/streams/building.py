"""The step from messages to typed events."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, count, repeat
from operator import is_
from typing import Any

from beam_events.accounting import Measure, Tally
from beam_events.messages.batch import MessageBatch
from beam_events.steps import Stage, Step, Work
from beam_events.streams.batch import EventBatch, rejects_of
from beam_events.streams.builder import Builder
from beam_events.streams.definition import Stream
from beam_events.streams.flow import DEFAULT_SEPARATOR
from beam_events.streams.reading.reader import Reader, Row
from beam_events.streams.values import BadEvent
from beam_events.units import MIB

STAGE = "build"
MAX_SPLIT_BYTES = 128 * MIB
_USUAL_SEPARATOR = DEFAULT_SEPARATOR.encode()
_Outcome = Row | str
"""An event's values, or the reason for rejecting it."""


class Building(Step):
    label = "Build"
    takes = MessageBatch

    def __init__(self, builder: Builder) -> None:
        self.builder = builder

    def stages(self) -> Sequence[Stage]:
        return [Stage(STAGE, file=self.builder.path, rule="the message holds no event")]

    def start(self) -> Work:
        return partial(build, self.builder.stream, self.builder.reader())


def build(stream: Stream, reader: Reader, messages: MessageBatch) -> Iterator[Any]:
    if messages.origin.replay and messages.origin.replay.selected:
        yield messages  # formatted already, and then refused by Kafka
        return
    tally, destination = Tally(messages.origin.input_id), messages.destination or ""
    if messages.destination is None:
        tally.add(destination, Measure.READ, len(messages))
    events = replace(messages, destination=destination)
    rows: Sequence[Any] = reader.quick_rows(messages.values)
    others = {index: _outcomes(reader, messages.values[index]) for index in _places_of_none(rows)}
    tally.add(destination, Measure.NOT_SELECTED, sum(not found for found in others.values()))
    tally.add(destination, Measure.ADDED, sum(len(found) - 1 for found in others.values() if found))
    good = {at: [each for each in found if not isinstance(each[1], str)] for at, found in others.items()}
    if rows := _spliced(rows, {at: [row for _, row in found] for at, found in good.items()}):
        yield EventBatch.of_rows(stream, rows, _with_texts(events, good))
    bad = [(at, *each) for at, found in others.items() for each in found if isinstance(each[1], str)]
    failed = replace(events.take([at for at, _, _ in bad]), values=[text for _, text, _ in bad])
    yield from rejects_of(failed, {at: str(reason) for at, (_, _, reason) in enumerate(bad)}, STAGE)
    yield tally


def _places_of_none(rows: Sequence[Any]) -> Iterator[int]:
    return compress(count(), map(is_, rows, repeat(None)))


def _with_texts(messages: MessageBatch, events: Mapping[int, Sequence[tuple[bytes, Any]]]) -> MessageBatch:
    """Each of these messages gives way to its events, which share its place and its key."""

    def repeated(column: Sequence[Any]) -> Sequence[Any]:
        return _spliced(column, {at: [column[at]] * len(found) for at, found in events.items()})

    return replace(
        messages,
        values=_spliced(messages.values, {at: [text for text, _ in found] for at, found in events.items()}),
        numbers=repeated(messages.numbers),
        lines=repeated(messages.lines),
        keys=messages.keys and repeated(messages.keys),
    )


def _spliced(items: Sequence[Any], replacements: Mapping[int, Sequence[Any]]) -> Sequence[Any]:
    """The replacements are in order. Only they cost a turn of the loop, and most batches have few."""
    if not replacements:
        return items
    spliced: list[Any] = []
    done = 0
    for index, some in replacements.items():
        spliced += items[done:index]
        spliced += some
        done = index + 1
    spliced += items[done:]
    return spliced


def _outcomes(reader: Reader, message: bytes) -> list[tuple[bytes, _Outcome]]:
    if not message:
        return [(message, "the message is empty")]
    if message.strip() == _USUAL_SEPARATOR:
        return [(message, f"this line divides messages: give --separator '{DEFAULT_SEPARATOR}'")]
    outcomes: list[tuple[bytes, _Outcome]] = []
    size = 0
    try:
        for text, event in reader.events(message):
            if (size := size + len(text)) > MAX_SPLIT_BYTES:
                raise BadEvent(
                    f"its events, each with what surrounds it, are over {MAX_SPLIT_BYTES // MIB} MiB"
                )
            outcomes.append((text, _outcome(reader, event)))
    except (BadEvent, UnicodeDecodeError) as error:
        return [(message, _reason(error))]
    return outcomes


def _outcome(reader: Reader, event: Any) -> _Outcome:
    try:
        return reader.row(event)
    except (BadEvent, UnicodeDecodeError) as error:
        return _reason(error)


def _reason(error: Exception) -> str:
    return "the message is not UTF-8" if isinstance(error, UnicodeDecodeError) else str(error)
