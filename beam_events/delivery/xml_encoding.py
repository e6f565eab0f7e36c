"""Encodes a batch of XML events for the file format of its destination."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import fastavro
import numpy as np
from lxml import etree

from beam_events.dates.instants import read_instant, standard_form
from beam_events.delivery import avro_frames
from beam_events.delivery.parts import Group
from beam_events.delivery.settings import FileSettings
from beam_events.delivery.staging import Encoded, Joined
from beam_events.inputs import carried_meta
from beam_events.inputs.meta import EFFECTIVE_TIME
from beam_events.ledger.traces import as_rows
from beam_events.xml.batch import Batch
from beam_events.xml.buffer import joined, pieces_of
from beam_events.xml.controls import as_xml_1_1, holds_controls
from beam_events.xml.field import COUNTRY_PATH, TIME_PATH, Field
from beam_events.xml.parsing import parse
from beam_events.xml.projection import Projector
from beam_events.xml.root import declaration, declare
from beam_events.xml.scanned import Scanned
from beam_events.xml.splitter import Split

EVENT_SCHEMA = {
    "type": "record",
    "name": "Event",
    "namespace": "beam_events.v1",
    "fields": [
        {"name": "event_time", "type": ["null", {"type": "long", "logicalType": "timestamp-millis"}]},
        {"name": "country", "type": ["null", "string"]},
        {"name": "source", "type": "string"},
        {"name": "record", "type": "long"},
        {"name": "xml", "type": "string"},
    ],
}
_PARSED_SCHEMA = fastavro.parse_schema(EVENT_SCHEMA)
_AVRO_HEADER = avro_frames.header(EVENT_SCHEMA)
_COUNTRY, _TIME = Field.parse(COUNTRY_PATH), Field.parse(TIME_PATH)
_Encoding = tuple[Group, Batch, Sequence[bytes] | Joined]
_INDENT = "   "
_NEWLINE = pieces_of([b"\n"])[0]
_WORTH_GATHERING = 100


def encode_events(batch: Batch, settings: FileSettings, trailer: bool = True) -> Iterator[Encoded]:
    """The encoded records, by the kind of file that they belong in."""
    for window, in_window in _by_window(batch, settings):
        group = Group(batch.destination or "", settings.format, b"", b"", *window, bool(batch.traces))
        group = group._replace(has_trailer=trailer and group.is_translation and settings.format == "xml")
        for kind, events, records in _encode(in_window, group, settings):
            if events.traces:
                yield kind, records, as_rows(events.traces)
            elif events.origin.traces:
                yield kind, records, events.origin.traces.of(events.numbers)
            else:
                yield kind, records


def _encode(batch: Batch, group: Group, settings: FileSettings) -> Iterator[_Encoding]:
    if settings.format == "avro":
        yield (
            group._replace(header=_AVRO_HEADER),
            batch,
            avro_frames.encode_rows(_PARSED_SCHEMA, _rows(batch)),
        )
    elif settings.format == "jsonl":
        yield group, batch, [(json.dumps(row, default=standard_form) + "\n").encode() for row in _rows(batch)]
    else:
        yield from _as_xml(batch, group, settings.indent)


def _as_xml(batch: Batch, group: Group, indent: bool) -> Iterator[_Encoding]:
    # Events that need XML 1.1 get files of their own, so that every consumer can read the others.
    special = (
        [index for index, record in enumerate(batch.records) if holds_controls(record)]
        if batch.has_controls
        else []
    )
    plain = batch.without(special)
    for needs_1_1, events, records in (
        (False, plain, _indented(plain) if indent else plain.records),
        (True, batch.take(special), [as_xml_1_1(batch.records[index]) for index in special]),
    ):
        if records:
            header = b"%b\n%b%b\n" % (
                declaration(needs_1_1),
                _carried_meta(batch, group),
                batch.root.start_tag,
            )
            kind = group._replace(header=header, footer=batch.root.end_tag + b"\n")
            yield kind, events, _on_lines(records)


def _on_lines(records: Sequence[bytes]) -> Joined:
    if not isinstance(records, Scanned) or len(records) < _WORTH_GATHERING:
        return Joined.ending_with(b"\n", records)
    lines = joined(records.pieces(), _NEWLINE)
    return Joined(lines.data, np.diff(lines.edges).tolist())


def _carried_meta(batch: Batch, group: Group) -> bytes:
    """For reference data, and what may become it. As part of the header, it also keeps snapshots apart."""
    meta = batch.origin.meta
    is_reference = b"reference-data:2" in batch.root.namespaces.values() and batch.root.name.endswith(
        b"referenceData"
    )
    is_snapshot = group.is_translation and EFFECTIVE_TIME in meta
    return carried_meta.instruction(meta) if is_reference or is_snapshot else b""


def _indented(batch: Batch) -> list[bytes]:
    root = parse(batch.root.wrap(batch.records))
    for record in root:
        _indent(record)
    document = etree.tostring(root, encoding="utf-8")
    records = Split(document[document.index(b">") + 1 :], batch.root.name, final=True).records()
    return [_INDENT.encode() + record for record in records]


_HAS_SIGNIFICANT_SPACE = etree.XPath(
    "boolean(descendant-or-self::*[@xml:space or (* and text()[normalize-space()])])"
)


def _indent(record: etree._Element) -> None:
    """Leaves an event alone if added space would change its text."""
    if not _HAS_SIGNIFICANT_SPACE(record):
        etree.indent(record, _INDENT, level=1)


def _rows(batch: Batch) -> Iterator[dict[str, Any]]:
    projector, namespaces = Projector(batch.records), batch.root.namespaces
    times, countries = _event_times(batch, projector), _COUNTRY.first_values(batch, projector)
    source = batch.origin.source.encode(errors="backslashreplace").decode()
    for time, country, number, record in zip(times, countries, batch.numbers, batch.records, strict=True):
        xml = declare(record, namespaces)
        if batch.has_controls and holds_controls(xml):
            xml = declaration(needs_1_1=True) + as_xml_1_1(xml)
        yield {
            "event_time": time,
            "country": country,
            "source": source,
            "record": number,
            "xml": xml.decode(),
        }


def _by_window(batch: Batch, settings: FileSettings) -> Iterator[tuple[tuple[int | None, int | None], Batch]]:
    """An event without a readable time goes by its arrival."""
    if settings.window_by != "event_time":
        yield (None, None), batch
        return
    length = round(settings.period * 1000)
    windows: dict[int | None, list[int]] = defaultdict(list)
    for index, time in enumerate(_event_times(batch, Projector(batch.records))):
        windows[None if time is None else round(time.timestamp() * 1000) // length * length].append(index)
    for start, indices in windows.items():
        yield (start, None if start is None else start + length), batch.take(indices)


def _event_times(batch: Batch, projector: Projector) -> list[datetime | None]:
    times = (read_instant(text or "") for text in _TIME.first_values(batch, projector))
    # The first and last years leave no room for a window around the time.
    return [time if time and 1 < time.year < 9999 else None for time in times]
