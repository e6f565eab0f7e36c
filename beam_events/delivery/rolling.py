"""Decides where one file ends and the next begins."""

import sys
from collections.abc import Mapping, Sequence

from beam_events.delivery.avro_frames import MAX_BLOCK_OVERHEAD
from beam_events.delivery.parts import Group, Part
from beam_events.delivery.settings import FileSettings
from beam_events.ledger.traces import MAX_TRAILER_OVERHEAD, MAX_TRAILER_PER_EVENT


def fill_files(
    group: Group, parts: Sequence[Part], settings: FileSettings
) -> tuple[list[list[Part]], list[Part]]:
    """The parts of each file that is full, and those of the last file if it has room left.

    A file passes roll_size only if it holds a single record that is larger than that.
    """
    capacity = settings.max_size - len(group.header) - len(group.footer)
    max_records = settings.roll_count or sys.maxsize
    overhead = MAX_BLOCK_OVERHEAD if group.format == "avro" else 0
    extra = MAX_TRAILER_PER_EVENT if group.has_trailer else 0
    capacity -= MAX_TRAILER_OVERHEAD if group.has_trailer else 0
    full: list[list[Part]] = []
    current: list[Part] = []
    size = records = 0
    for part in parts:
        rest: Part | None = part
        while rest:
            fitting, rest = rest.cut(
                capacity - size - overhead, max_records - records, at_least=0 if current else 1, extra=extra
            )
            if fitting:
                current.append(fitting)
                size, records = (
                    size + fitting.size + overhead + extra * fitting.records,
                    records + fitting.records,
                )
            if rest or size >= capacity or records >= max_records:
                full.append(current)
                current, size, records = [], 0, 0
    return full, current


def merge_windows(parts: Mapping[Group, list[Part]]) -> dict[Group, list[Part]]:
    """Joins the groups whose windows overlap, as Beam's session windows do."""
    merged: dict[Group, list[Part]] = {}
    latest: dict[Group, Group] = {}
    for group in sorted(parts, key=lambda group: group.window_start or 0):
        kind, joined = group._replace(window_start=None, window_end=None), parts[group]
        before = latest.get(kind)
        if (
            before
            and before.window_end
            and group.window_end
            and (group.window_start or 0) < before.window_end
        ):
            joined = merged.pop(before) + joined
            group = before._replace(window_end=max(before.window_end, group.window_end))
        merged[group], latest[kind] = joined, group
    return merged
