"""The format of the rejects files: one JSON object a line."""

import base64
import json
from typing import Any

import numpy as np

from beam_events.accounting import Origin, Reject
from beam_events.ledger.traces import Traces, as_rows

VERSION = 1


def to_line(reject: Reject) -> bytes:
    fields: dict[str, Any] = {
        "source": reject.origin.source,
        "record": reject.record,
        "line": reject.line,
        "stage": reject.stage,
        "destination": reject.destination,
        "reason": reject.reason,
        "data": reject.data.decode(errors="backslashreplace"),
    }
    if fields["data"].encode() != reject.data:
        fields["data_base64"] = base64.b64encode(reject.data).decode()
    if reject.output is not None:
        fields["output"] = reject.output.decode()
    if traces := reject.origin.traces:
        fields["trace"] = traces.of([reject.record])[0].tolist()
    fields |= {
        "context": reject.context,
        "meta": dict(reject.origin.meta),
        "resume": reject.resume,
        "delivered": reject.delivered,
        "edition": reject.origin.edition,
        "selected": reject.selected,
        "ordinal": reject.ordinal,
        "input": reject.origin.input_id,
        "id": reject.id,
        "version": VERSION,
    }
    return json.dumps(fields).encode() + b"\n"


def from_line(line: bytes) -> tuple[str, Reject]:
    """The id that the reject was filed under, and the reject. Raises ValueError or KeyError if it is none."""
    fields = json.loads(line)
    if fields["version"] > VERSION:
        raise ValueError(f"it has format {fields['version']}, and this release reads up to {VERSION}")
    data = base64.b64decode(fields["data_base64"]) if "data_base64" in fields else fields["data"].encode()
    traces = Traces(np.array([fields["record"]]), as_rows([fields["trace"]])) if "trace" in fields else None
    stream, edition = fields["edition"]
    return fields["id"], Reject(
        Origin(
            fields["source"], fields["input"], meta=fields["meta"], edition=(stream, edition), traces=traces
        ),
        fields["record"],
        fields["line"],
        fields["stage"],
        fields["reason"],
        data,
        fields["destination"],
        fields["context"],
        fields["output"].encode() if "output" in fields else None,
        fields["selected"],
        fields["ordinal"],
        fields["resume"],
        tuple((branch, digest) for branch, digest in fields["delivered"]),
    )
