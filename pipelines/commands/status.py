"""Shows the state and the counts of each input, for each destination."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from beam_events.ledger.counts import destination_counts
from beam_events.ledger.history import Filter, History, InputRecord
from pipelines.commands.selection import (
    JSON,
    SELECTION_OPTIONS,
    check_destinations_are_known,
    filter_of,
    state_folder,
)
from pipelines.runtime.console import OK, counted, print_table, printable
from pipelines.runtime.options import Parser

_COUNTS = ("read", "written", "not_selected", "rejected")


def run(arguments: Sequence[str]) -> int:
    values = Parser("beam-events status", __doc__, (*SELECTION_OPTIONS, JSON)).only_given(arguments)
    history, wanted = History(state_folder(values)), filter_of(values)
    check_destinations_are_known(history, wanted)
    inputs = list(_inputs(history, wanted))
    waiting = sum(history.open_records.values())
    if values["json"]:
        print(json.dumps({"version": 1, "inputs": inputs, "records_in_open_files": waiting}))
        return OK
    rows = [
        (
            each["source"],
            each["read_at"],
            name or "-",
            counts["state"],
            *(counts[column] for column in _COUNTS),
        )
        for each in inputs
        for name, counts in (
            each["destinations"] or {"": {"state": each["state"], **dict.fromkeys(_COUNTS, 0)}}
        ).items()
    ]
    print_table(
        ("input", "first read", "destination", "state", "read", "written", "not selected", "rejected"), rows
    )
    for each in inputs:
        if each["problem"]:
            print(printable(f"{each['source']}: {each['problem']}"))
    if waiting:
        print(f"Of those written, {counted(waiting, 'record')} will appear when the open files roll.")
    return OK


def _inputs(history: History, wanted: Filter) -> Iterator[dict[str, Any]]:
    for record in filter(wanted.takes_input, history.inputs.values()):
        destinations: dict[str, dict[str, Any]] = {}
        for name in filter(wanted.takes_destination, record.destinations):
            counts = destination_counts(record.tally, name, net=True)
            destinations[name] = {"state": _state(record, counts["rejected"]), **counts}
        if destinations:
            rejected = sum(each["rejected"] for each in destinations.values())
            yield _described(record, _state(record, rejected), destinations)
    for record in filter(wanted.takes_input, history.unread.values()):
        yield _described(record, "not read", {})


def _state(record: InputRecord, rejected: int) -> str:
    return "salvaged" if record.problem else "has rejects" if rejected else "delivered"


def _described(record: InputRecord, state: str, destinations: dict[str, Any]) -> dict[str, Any]:
    return {
        "source": record.source,
        "feed": record.feed,
        "read_at": datetime.fromtimestamp(int(record.read_at), UTC).isoformat().replace("+00:00", "Z"),
        "state": state,
        "problem": record.problem,
        "destinations": destinations,
    }
