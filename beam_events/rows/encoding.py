"""Encodes rows for Avro and JSON Lines files."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

import fastavro
import pyarrow as pa

from beam_events.delivery import avro_frames
from beam_events.delivery.parts import Group
from beam_events.delivery.settings import FileSettings
from beam_events.errors import ConfigError
from beam_events.rows.batch import RowBatch

_AVRO_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_AVRO_TYPES = {
    pa.string(): "string",
    pa.bool_(): "boolean",
    pa.int64(): "long",
    pa.float64(): "double",
    pa.date32(): {"type": "int", "logicalType": "date"},
    pa.timestamp("us"): {"type": "long", "logicalType": "local-timestamp-micros"},
    pa.timestamp("us", "UTC"): {"type": "long", "logicalType": "timestamp-micros"},
}


def check_encodable(schema: pa.Schema, format: str) -> None:
    """Raises ConfigError if files of `format` cannot hold such rows."""
    if format not in ("jsonl", "avro"):
        raise ConfigError(f"rows are written as jsonl or avro, not as {format}")
    for name in schema.names if format == "avro" else ():
        if not _AVRO_NAME.fullmatch(name):
            raise ConfigError(f"Avro cannot have a column named {name!r}: use A-Z, a-z, digits and _")


def encode_rows(batch: RowBatch, settings: FileSettings) -> Iterator[tuple[Group, Sequence[bytes]]]:
    group = Group(batch.destination or "", settings.format)
    if settings.format == "avro":
        schema = _avro_schema(batch.rows.schema)
        records = avro_frames.encode_rows(fastavro.parse_schema(schema), _avro_rows(batch.rows))
        yield group._replace(header=avro_frames.header(schema)), records
    else:
        encode = json.JSONEncoder(default=_json_text).encode
        yield group, [f"{encode(row)}\n".encode() for row in batch.rows.to_pylist()]


def _avro_schema(schema: pa.Schema) -> dict[str, Any]:
    fields = [{"name": field.name, "type": _avro_type(field)} for field in schema]
    return {"type": "record", "name": "Row", "namespace": "beam_events.v1", "fields": fields}


def _avro_type(field: pa.Field) -> Any:
    kind = field.type
    if pa.types.is_decimal(kind):
        avro: Any = {
            "type": "bytes",
            "logicalType": "decimal",
            "precision": kind.precision,
            "scale": kind.scale,
        }
    else:
        avro = _AVRO_TYPES[kind]
    return ["null", avro] if field.nullable else avro


def _avro_rows(rows: pa.RecordBatch) -> Any:
    """Dates and timestamps go as the numbers that Arrow and Avro both keep them as."""
    columns = [
        each.view(pa.type_for_alias(f"int{each.type.bit_width}")) if pa.types.is_temporal(each.type) else each
        for each in rows.columns
    ]
    return pa.record_batch(columns, rows.schema.names).to_pylist()


def _json_text(value: date | Decimal) -> str:
    """A decimal is a string, since most readers of JSON would round a number."""
    return f"{value:f}" if isinstance(value, Decimal) else value.isoformat().replace("+00:00", "Z")
