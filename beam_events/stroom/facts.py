"""What the library knows of the stream that a record came from."""

from datetime import UTC, datetime, timedelta
from typing import Any

from beam_events.accounting import Origin
from beam_events.dates.instants import standard_form
from beam_events.inputs.meta import CREATED_TIME, time_in


def stream_facts(origin: Origin, pipeline: str) -> dict[str, Any]:
    now = datetime.now(UTC)
    meta = ({"pipeline": pipeline} if pipeline else {}) | {
        key.lower(): value for key, value in origin.meta.items()
    }
    # A whole minute, so that what is worked out from it stays true for a while.
    soon = now.replace(second=0, microsecond=0) + timedelta(minutes=1)
    return {
        "meta": meta,
        "pipeline": pipeline,
        "id": origin.input_id or origin.source,
        "created": standard_form(time_in(origin.meta, CREATED_TIME) or soon),
        "now": standard_form(now),
    }
