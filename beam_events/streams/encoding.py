"""How formatted messages lie in finished files."""

from collections.abc import Iterator

from beam_events.delivery import avro_frames
from beam_events.delivery.parts import Group
from beam_events.delivery.settings import FileSettings
from beam_events.delivery.staging import Encoded, Joined
from beam_events.messages.batch import MessageBatch
from beam_events.streams.formatter import Formatter
from beam_events.streams.writing.record_writers import AvroWriter


def encode_messages(
    formatter: Formatter | None, batch: MessageBatch, settings: FileSettings
) -> Iterator[Encoded]:
    destination = batch.destination or ""
    if formatter and isinstance(formatter.writer, AvroWriter):
        yield Group(destination, "avro", avro_frames.header(formatter.writer.schema)), batch.values
    else:
        end = f"\n{formatter.separator}\n".encode() if formatter and formatter.separator else b"\n"
        yield Group(destination, "text"), Joined.ending_with(end, batch.values)
