"""Shows the rejects that are still open, grouped by reason."""

import json
import re
from collections.abc import Sequence
from typing import Any

from beam_events.ledger.history import History
from pipelines.commands.selection import (
    JSON,
    SELECTION_OPTIONS,
    check_destinations_are_known,
    filter_of,
    report_missing_files,
    state_folder,
)
from pipelines.runtime.console import OK, counted, printable
from pipelines.runtime.options import Kind, Option, Parser

_OPTIONS = (
    *SELECTION_OPTIONS,
    Option("stage", "only rejects of these stages", "read,select,validate,load", Kind.LIST),
    Option("reason", "only rejects whose reason holds this text"),
    Option("examples", "how many rejects to show for each reason", "N", Kind.NUMBER, default=3),
    JSON,
)
# The value at fault differs from record to record, where the name of its element or column does not.
_VALUE = re.compile(r"""(\b(?:[Ee]lement|attribute|type|facet|column|pattern) '[^']*')|'[^']*'|"[^"]*\"""")


def run(arguments: Sequence[str]) -> int:
    values = Parser("beam-events errors", __doc__, _OPTIONS).only_given(arguments)
    history, wanted = History(state_folder(values)), filter_of(values)
    check_destinations_are_known(history, wanted)
    groups: dict[tuple[str, str | None, str], dict[str, Any]] = {}
    for file, _, reject, _ in history.open_rejects(wanted):
        key = (reject.stage, reject.destination, _VALUE.sub(lambda at: at[1] or "'...'", reject.reason))
        group = groups.setdefault(
            key, {"count": 0, "stage": key[0], "destination": key[1], "reason": key[2], "examples": []}
        )
        group["count"] += 1
        if len(group["examples"]) < values["examples"]:
            place = {"source": reject.origin.source, "record": reject.record, "line": reject.line}
            group["examples"].append(place | {"reason": reject.reason, "file": file})
    ordered = sorted(groups.values(), key=lambda group: -group["count"])
    unread = {path: record.problem for path, record in history.unread.items() if wanted.takes_input(record)}
    report_missing_files(history)
    if values["json"]:
        total = sum(group["count"] for group in ordered)
        print(json.dumps({"version": 1, "open": total, "groups": ordered, "unread_inputs": unread}))
    else:
        _show(ordered, unread)
    return OK


def _show(groups: Sequence[dict[str, Any]], unread: dict[str, str | None]) -> None:
    for group in groups:
        at = f"{group['stage']}, for {group['destination']}" if group["destination"] else group["stage"]
        reason = (
            group["examples"][0]["reason"]
            if group["count"] == len(group["examples"]) == 1
            else group["reason"]
        )
        print(printable(f"{counted(group['count'], 'record')} at {at}: {reason}"))
        for each in group["examples"]:
            print(printable(f"    {each['source']}:{each['line']} (record {each['record']})"))
    for path, problem in unread.items():
        print(printable(f"not read: {path}: {problem}"))
    print(f"{counted(sum(group['count'] for group in groups), 'open reject')}.")
