"""A run that claims its files, loads them, and then moves them to the backup."""

import errno
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from beam_events import disk
from beam_events.claiming.backup import move_to_backup
from beam_events.claiming.claims import Claim, Claims
from beam_events.claiming.reader import ClaimReader, is_growing, look_at
from beam_events.delivery.staging import Staged
from beam_events.errors import ConfigError
from beam_events.inputs.listing import check_exists
from beam_events.inputs.model import Format, InputFile, Receipt
from beam_events.ledger.entries import Job
from beam_events.ledger.history import Filter, History
from beam_events.sql import SqlTable
from beam_events.units import parse_duration
from pipelines.archiving.places import BackupPlaces
from pipelines.runtime.console import counted, printable, tell
from pipelines.runtime.job import FileJob
from pipelines.runtime.options import Values
from pipelines.runtime.run import Run
from pipelines.runtime.runner import Runner
from transforms.claimed import ReadClaimed

_IMMOVABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY, errno.EXDEV)
_WRITER_POLL_SECONDS = 0.05


@dataclass(frozen=True, kw_only=True)
class ArchiveJob(FileJob):
    growing_format: Format
    places: BackupPlaces
    table: SqlTable | None


class ArchiveRun(Run):
    job: ArchiveJob
    takes_growing_files = True

    def __init__(self, job: FileJob, values: Values, runner: Runner) -> None:
        super().__init__(job, values, runner)
        self._quiet, self._settle = parse_duration(values["quiet_time"]), parse_duration(values["settle"])
        self._claims = Claims(job.delivery.state)
        self._held: dict[str, Claim] = {}
        """By the name of its backup, each file that is claimed."""
        self._moved = 0

    def check(self) -> None:
        self.ledger.refresh()
        for pattern in self.values["input"]:
            if not self.ledger.revision(os.path.realpath(pattern)):  # or this job has taken it away
                check_exists(pattern)
        if self.job.table:
            self.job.table.prepare()
            self.job.table.close()

    @contextmanager
    def alone(self, recorded: Job | None = None) -> Iterator[None]:
        with super().alone():
            self._held = {claim.backup: claim for claim in self._claims.recover()}
            if recorded:
                self._check_same_table(recorded)
                self.record(recorded)
            disk.make_folder(self.job.places.folder)
            yield

    def _check_same_table(self, recorded: Job) -> None:
        """Another job's claims, or its rejects when they are reprocessed, would go into our table."""
        state, before = self.job.delivery.state, self.ledger.job and self.ledger.job.options.get("table")
        is_other = before not in (None, recorded.options["table"])
        if is_other and (self._held or any(History(state).open_rejects(Filter()))):
            raise ConfigError(
                f"the ledger in {state} has claimed files or open rejects for the table {before}; "
                "give this job a --backup or a --state of its own"
            )

    def list_inputs(self) -> list[InputFile]:
        arrived = (look_at(file.path, self._quiet) for file in super().list_inputs())
        return [*self._look(self._held.values()), *filter(None, arrived)]

    def pending(self, files: Iterable[InputFile]) -> list[InputFile]:
        """A finished file is pending until it is in the backup, even if all of it is loaded."""
        return [
            self.ledger.with_history(file)
            for file in files
            if not (is_growing(file) and self._is_loaded(file))
        ]

    def take(self, files: Sequence[InputFile], keep_open: bool = False) -> None:
        claims = [self._held[file.path] for file in files if file.path in self._held]
        claims += self._claim([file for file in files if file.path not in self._held])
        growing = self._archive(claims)
        # A writer that is only finishing gets a moment, so that this run can finish its file too.
        deadline = time.monotonic() + (0 if self.values["watch"] else self._settle)
        while any(map(is_growing, self._look(growing))) and time.monotonic() < deadline:
            time.sleep(_WRITER_POLL_SECONDS)
        self._archive(growing)

    def source(self, files: Sequence[InputFile]) -> Any:
        return ReadClaimed(self._reader(self._held[f.path] for f in files if f.path in self._held), files)

    def show(self) -> int:
        status = super().show()
        if table := self.job.table:
            print(printable(f"The rows are in the table {table.name} of {table.database}"))
        print(printable(f"Moved {counted(self._moved, 'file')} to {self.job.places.folder}"))
        for claim in self._held.values():
            cause = "it cannot be read" if claim.backup in self.summary.problems else "it may still grow"
            tell(f"note: {claim.original} waits for a later run, as {claim.staged}: {cause}")
        return status

    def _claim(self, files: Sequence[InputFile]) -> list[Claim]:
        """Each file is checked first, so that one which cannot be loaded is never moved."""
        reader, ready, refusals = self._reader(()), [], []
        for file in files:
            _, receipt = reader.survey(file)
            has_records = any(each.records for each in receipt.checkpoints)
            if receipt.problem and not (receipt.salvaged and has_records):
                refusals.append(replace(receipt, checkpoints=(), salvaged=False))
            elif has_records or not is_growing(file):
                ready.append(file.path)
            else:
                tell(f"note: {file.path} is being written, and has no whole record yet")
        # An empty receipt settles an earlier refusal, and says why that name may be missing from now on.
        self._commit([*refusals, *(Receipt(path, "", "", ()) for path in ready)])
        claims, refusals = [], []
        for path in ready:
            try:
                claims.append(self._claims.take(path, self.job.places.choose(path, self._is_taken)))
                self._held[claims[-1].backup] = claims[-1]
            except OSError as error:
                if error.errno in _IMMOVABLE:
                    refusals.append(
                        Receipt(path, "", "", (), problem=f"it cannot be moved: {error.strerror}")
                    )
                elif os.path.lexists(path):  # or another program took it first
                    raise
        self._commit(refusals)
        return claims

    def _archive(self, claims: Sequence[Claim]) -> list[Claim]:
        """Loads what is new, and backs up the files that are finished. Returns those that may have more."""
        files = self._look(claims)
        self.read(super().pending(files), keep_open=True)
        unfinished = []
        for file in files:
            claim = self._held[file.path]
            if file.path not in self.summary.problems and not self._back_up(claim, file):
                unfinished.append(claim)
        return unfinished

    def _back_up(self, claim: Claim, as_loaded: InputFile) -> bool:
        def is_finished() -> bool:
            return not is_growing(as_loaded) and self._look([claim]) == [as_loaded]

        if not (is_finished() and move_to_backup(claim, is_finished)):
            return False
        self._claims.release(self._held.pop(claim.backup))
        self._moved += 1
        return True

    def _is_loaded(self, file: InputFile) -> bool:
        return not super().pending([file])

    def _is_taken(self, name: str) -> bool:
        """A name is used once, even if its backup has since been removed."""
        return name in self._held or self.ledger.revision(name) > 0 or name in self.job.delivery.folders()

    def _look(self, claims: Iterable[Claim]) -> list[InputFile]:
        found = ((claim, look_at(str(claim.staged), self._quiet)) for claim in claims)
        return [replace(file, path=claim.backup) for claim, file in found if file]

    def _reader(self, claims: Iterable[Claim]) -> ClaimReader:
        job = self.job
        return ClaimReader.of(
            claims, job.format, job.growing_format, job.destinations, self.values["salvage"]
        )

    def _commit(self, receipts: list[Receipt]) -> None:
        if receipts:
            self.committer.commit([Staged(receipts=receipts)], keep_open=True)
            self.sum_up()
