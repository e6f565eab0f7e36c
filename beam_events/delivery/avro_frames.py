"""Avro container files, put together from rows that were encoded elsewhere."""

import io
from collections.abc import Iterable
from typing import Any

import fastavro
import xxhash

SYNC_SIZE = 16
MAX_BLOCK_OVERHEAD = SYNC_SIZE + 20


def header(schema: Any) -> bytes:
    """The same bytes for the same schema, so that parts from every worker fit one file."""
    buffer = io.BytesIO()
    fastavro.writer(buffer, schema, [], sync_marker=xxhash.xxh3_128_digest(repr(schema).encode()))
    return buffer.getvalue()


def encode_rows(parsed_schema: Any, rows: Iterable[Any]) -> list[bytes]:
    encoded = []
    for row in rows:
        buffer = io.BytesIO()
        fastavro.schemaless_writer(buffer, parsed_schema, row)
        encoded.append(buffer.getvalue())
    return encoded


def block_frame(file_header: bytes, records: int, size: int) -> tuple[bytes, bytes]:
    """What stands before and after `size` bytes of rows."""
    return b"".join(encode_rows("long", (records, size))), file_header[-SYNC_SIZE:]
