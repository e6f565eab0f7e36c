import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import fastavro
import pytest

from beam_events.accounting import Origin
from beam_events.delivery import avro_frames
from beam_events.delivery.settings import FileSettings
from beam_events.errors import ConfigError
from beam_events.positional import Column, Layout, PositionalFormat
from beam_events.rows.encoding import check_encodable, encode_rows

LAYOUT = Layout(
    (
        Column("text", 2, required=True),
        Column("count", 3, "integer", required=False),
        Column("price", 5, "decimal", scale=2, required=False),
        Column("ratio", 4, "float", required=False),
        Column("flag", 2, "boolean", required=False),
        Column("day", 11, "date", required=False),
        Column("local", 20, "timestamp", required=False),
        Column("zoned", 20, "timestamp", timezone="+01:00", required=False),
    )
)
NULLS = dict.fromkeys(LAYOUT.schema.names) | {"text": "x"}


def encoded(format):
    texts = ["é -7 1.50 0.5 y 2026-03-02 2026-03-02 10:00:00 2026-03-02 10:00:00", "x"]
    batch, _ = PositionalFormat(LAYOUT).parse_lines(texts, Origin("test"))
    [(group, records)] = encode_rows(batch, FileSettings(format=format))
    return group.header, records


def test_json_lines():
    first, second = map(json.loads, encoded("jsonl")[1])
    times = ["2026-03-02", "2026-03-02T10:00:00", "2026-03-02T09:00:00Z"]
    assert (list(first.values()), second) == (["é", -7, "1.50", 0.5, True, *times], NULLS)


def test_avro():
    header, records = encoded("avro")
    before, after = avro_frames.block_frame(header, 2, sum(map(len, records)))
    first, second = fastavro.reader(io.BytesIO(b"".join([header, before, *records, after])))
    times = [date(2026, 3, 2), datetime(2026, 3, 2, 10), datetime(2026, 3, 2, 9, tzinfo=UTC)]
    assert (list(first.values()), second) == (["é", -7, Decimal("1.50"), 0.5, True, *times], NULLS)


@pytest.mark.parametrize(("format", "cause"), [("avro", "a column named 'a b'"), ("xml", "not as xml")])
def test_refusals(format, cause):
    with pytest.raises(ConfigError, match=cause):
        check_encodable(Layout.from_pattern("*", ["a b"]).schema, format)
