"""What the ledger says of each input and each reject, for `status`, `errors` and `reprocess`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from beam_events.accounting import WHOLE_INPUT, Reject, Tally
from beam_events.delivery import reject_lines
from beam_events.errors import ConfigError, RunFailed
from beam_events.inputs.model import Receipt, source_name
from beam_events.ledger.entries import Commit, Completion, Job
from beam_events.ledger.state import Ledger


@dataclass(slots=True)
class InputRecord:
    """One content of one file or zip member."""

    source: str
    path: str
    feed: str | None
    read_at: float
    tally: Tally
    destinations: dict[str, None] = field(default_factory=dict)
    problem: str | None = None
    """Why it was not read, or was only salvaged."""


class FiledReject(NamedTuple):
    file: str
    id: str
    reject: Reject


@dataclass(frozen=True)
class Filter:
    """Each part that is given must hold. `source` and `feed` may have wildcards."""

    source: Sequence[str] = ()
    feed: Sequence[str] = ()
    destination: Sequence[str] = ()
    stage: Sequence[str] = ()
    reason: str | None = None
    since: float | None = None
    until: float | None = None

    def takes_input(self, record: InputRecord) -> bool:
        names = (record.source, record.path, os.path.basename(record.path))
        patterns = (*self.source, *map(os.path.realpath, self.source))
        return (
            (
                not self.source
                or any(name == each or fnmatchcase(name, each) for name in names for each in patterns)
            )
            and (not self.feed or any(fnmatchcase(record.feed or "", pattern) for pattern in self.feed))
            and (self.since is None or record.read_at >= self.since)
            and (self.until is None or record.read_at < self.until)
        )

    def takes_destination(self, destination: str | None) -> bool:
        return not self.destination or (destination is not WHOLE_INPUT and destination in self.destination)

    def takes_reject(self, reject: Reject) -> bool:
        return (
            self.takes_destination(reject.destination)
            and (not self.stage or reject.stage in self.stage)
            and (self.reason or "").casefold() in reject.reason.casefold()
        )


class History:
    """Reads the ledger without a lock, so it can be used while a job runs."""

    def __init__(self, state: Path) -> None:
        if not (state / "ledger").is_dir():
            raise ConfigError(
                f"there is no ledger in {state}: give the --output or --state of an earlier run"
            )
        self.job: Job | None = None
        self.inputs: dict[str, InputRecord] = {}
        self.unread: dict[str, InputRecord] = {}
        """By path, the files whose last reading failed."""
        self.open_records: dict[tuple[object, ...], int] = {}
        self.missing_files: list[str] = []
        self._reject_files: list[str] = []
        self._resolved: set[tuple[str, str]] = set()
        self._first_valid_file: dict[tuple[str, str | None], int] = {}
        self._continued: dict[tuple[str, int], int] = {}
        last = Commit(0)
        for entry in Ledger(state).entries():
            if isinstance(entry, Job):
                self.job = entry
            elif isinstance(entry, Completion):
                names = zip(last.files, entry.finished, strict=True)
                self._reject_files += [name for file, name in names if file.destination is None]
            else:
                self._add(last := entry)

    def _add(self, commit: Commit) -> None:
        for receipt in commit.receipts:
            self._add_receipt(receipt, commit.time)
        for tally in commit.tallies:
            if record := self.inputs.get(tally.input_id):
                record.tally.merge(tally)
        for group in commit.closed:
            del self.open_records[group]
        for held in commit.held:
            self.open_records[held.group] = self.open_records.get(held.group, 0) + held.part.records
        self._resolved.update(commit.resolved)

    def _add_receipt(self, receipt: Receipt, time: float) -> None:
        feed = self.job.feed if self.job else None
        self.unread.pop(receipt.path, None)
        if receipt.problem and not receipt.salvaged:
            unread = InputRecord(receipt.path, receipt.path, feed, time, Tally(""), problem=receipt.problem)
            self.unread[receipt.path] = unread
        for checkpoint in receipt.checkpoints:
            source, key = source_name(receipt.path, checkpoint.member), checkpoint.input_id
            record = self.inputs.setdefault(key, InputRecord(source, receipt.path, feed, time, Tally(key)))
            record.source, record.path, record.feed = source, receipt.path, checkpoint.feed or feed
            record.problem = receipt.problem if receipt.salvaged else None
            record.destinations |= dict.fromkeys(receipt.destinations)
            if checkpoint.continued:
                self._continued[key, checkpoint.continued] = len(self._reject_files)
            if receipt.again_for:
                # Only if no destination keeps its past are malformed records filed anew.
                is_total = record.destinations.keys() <= set(receipt.again_for)
                self._start_afresh(record.tally, [*receipt.again_for, *[WHOLE_INPUT] * is_total])

    def _start_afresh(self, tally: Tally, destinations: Sequence[str | None]) -> None:
        """An input that is read again gets new counts and new rejects."""
        for counted in [each for each in tally.counts if each[0] in destinations]:
            del tally.counts[counted]
        self._first_valid_file |= {(tally.input_id, each): len(self._reject_files) for each in destinations}

    def open_rejects(self, wanted: Filter) -> Iterator[FiledReject]:
        """Rejects whose file has been removed cannot be given; `missing_files` then names that file."""
        self.missing_files = []
        for index, file in enumerate(self._reject_files):
            if not os.path.exists(file):
                self.missing_files.append(file)
                continue
            for filed in _read_rejects(file):
                origin = filed.reject.origin
                record = self.inputs.get(origin.input_id) or InputRecord(
                    origin.source, origin.source, None, 0, Tally("")
                )
                first_valid = max(
                    self._first_valid_file.get((origin.input_id, filed.reject.destination), 0),
                    self._continued.get((origin.input_id, filed.reject.record), 0),
                )
                is_open = (file, filed.id) not in self._resolved and index >= first_valid
                if is_open and wanted.takes_reject(filed.reject) and wanted.takes_input(record):
                    yield filed


def _read_rejects(file: str) -> Iterator[FiledReject]:
    with open(file, "rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield FiledReject(file, *reject_lines.from_line(line))
            except (ValueError, KeyError, TypeError) as error:
                raise RunFailed(f"{file}:{number}: this line is not a reject: {error}") from error
