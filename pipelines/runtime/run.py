"""One run of a job. It works in rounds, each a bounded Beam pipeline that ends in one commit.

A job that streams, or whose launcher leaves, is one pipeline instead: see `whole_job`.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

import apache_beam as beam

from beam_events import storage
from beam_events.delivery.committer import Committer
from beam_events.errors import RunFailed
from beam_events.inputs.listing import check_exists, list_inputs
from beam_events.inputs.model import InputFile
from beam_events.inputs.rounds import FILE_BYTES, rounds
from beam_events.ledger.entries import Job
from beam_events.ledger.replay import RejectRun
from beam_events.ledger.state import Ledger
from beam_events.units import MIB, parse_duration
from pipelines.runtime.console import tell
from pipelines.runtime.failures import ATTEMPTS, EngineFailed
from pipelines.runtime.job import FileJob
from pipelines.runtime.options import Values
from pipelines.runtime.progress import showing_progress
from pipelines.runtime.runner import Runner
from pipelines.runtime.summary import Summary
from pipelines.runtime.whole import Afterwards, Begin
from transforms.commit import CommitEachWindow
from transforms.read import ReadFiles, ReadRejects
from transforms.step import Apply
from transforms.write import Deliver

_ROUND_REJECT_BYTES = 32 * MIB


class Run:
    takes_growing_files = False
    """Whether a file may be taken while it is still being written."""
    has_more = False
    """Whether the last `take` left a backlog, so that a watcher should not pause."""
    rest_per_listing: float = 4
    """A watcher's seconds of pause for each second of listing, so that a slow folder is listed less often."""

    def __init__(self, job: FileJob, values: Values, runner: Runner) -> None:
        self.job, self.values = job, values
        self.ledger = Ledger(job.delivery.state)
        self.committer = Committer(job.delivery, self.ledger)
        self.summary = Summary(job.destinations)
        self.runner = runner
        self._summed = 0
        self._is_checked = not runner.is_detached  # a launcher that stays does the checking

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker's copy, for the steps of a whole job. It has no secrets, and needs no stylesheets."""
        return type(self), (replace(self.job, steps=()), self.values | self.job.recorded, self.runner)

    @property
    def commits(self) -> int:
        """Grows with each commit of new records."""
        return len(self.ledger.bundles)

    def check(self) -> None:
        """Raises ConfigError for what is wrong outside the options."""
        for pattern in self.values["input"]:
            check_exists(pattern)

    @contextmanager
    def alone(self, recorded: Job | None = None) -> Iterator[None]:
        """Keeps other runs off this ledger, and first finishes whatever an earlier one left undone."""
        with self.locked(), self.ledger.shared():
            self.committer.recover()
            if recorded:
                self.record(recorded)
            self._summed = self.ledger.length
            try:
                yield
                self.roll(keep_open=False)
            finally:
                with suppress(OSError, RunFailed):  # the next run will do it
                    self.committer.recover()

    @contextmanager
    def locked(self) -> Iterator[None]:
        state = self.job.delivery.state
        with ExitStack() as stack:
            try:
                stack.enter_context(storage.run_lock(state / "run.lock"))
            except BlockingIOError:
                raise RunFailed(f"another run is using {state}; try again when it ends") from None
            yield

    def record(self, job: Job) -> None:
        if job != self.ledger.job:
            self.committer.record(job)

    def list_inputs(self) -> list[InputFile]:
        return list_inputs(self.values["input"], self.job.never_input(self.values))

    def pending(self, files: Iterable[InputFile]) -> list[InputFile]:
        return list(self.ledger.pending(files, self.job.destinations))

    def take(self, files: Sequence[InputFile], keep_open: bool = False) -> None:
        """Does all that the job does with pending files."""
        self.read(files, keep_open)

    def read(self, files: Sequence[InputFile], keep_open: bool = False) -> None:
        files = self.prepared(files)
        with showing_progress(sum(file.size for file in files)):
            for some, is_last in rounds(files, FILE_BYTES):
                self._run_round(self.source(some), keep_open or not is_last)

    def prepared(self, files: Sequence[InputFile]) -> Sequence[InputFile]:
        """Does what must come just before these files are read, in a round or in a whole job."""
        return files

    def source(self, files: Sequence[InputFile] | None) -> Any:
        """With None, it takes the files from a PCollection."""
        job = self.job
        return ReadFiles(job.format, files, destinations=job.destinations, salvage=self.values["salvage"])

    def replay(self, runs: Iterable[RejectRun]) -> None:
        for some, is_last in rounds(runs, _ROUND_REJECT_BYTES):
            self._run_round(ReadRejects(self.job.format, some), keep_open=not is_last)

    def roll(self, keep_open: bool) -> None:
        """Finishes the open files: all of them, or with `keep_open` those that are due."""
        self.committer.commit([], keep_open)
        self.sum_up()

    def show(self) -> int:
        """Prints what the run did, and returns the exit status."""
        return self.summary.show(self.job.delivery)

    def _run_round(self, source: Any, keep_open: bool) -> None:
        def build(pipeline: Any) -> None:
            # Applied to the pipeline itself, a transform would refuse to join a second one.
            connect(beam.pvalue.PBegin(pipeline) | "Read" >> source, self.job, keep_open)

        commits = self.commits
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                self.runner.run(build)
                break
            except EngineFailed as failure:
                self.committer.recover()
                if self.commits > commits:
                    break  # it failed after the round's commit
                if not attempts_left:
                    raise
                tell(f"{failure}; trying again")
        self.sum_up()

    def sum_up(self) -> None:
        self.ledger.refresh()
        self.follow()

    def follow(self) -> bool:
        """Adds new entries to the summary, and says if there were any. Safe while a worker commits."""
        before = self._summed
        for entry in self.ledger.entries(before):
            self.summary.add(entry)
            self._summed += 1
        return self._summed > before

    def whole_job(self, pipeline: Any, recorded: Job) -> None:
        """Adds all of the job to one pipeline. Nothing is listed, read or written until that runs."""
        job, batches = self.job, pipeline | "Read" >> self.whole_source(recorded)
        if not self.runner.is_streaming:
            _ = connect(batches, job) | "Close" >> Afterwards(self.close_job)
        elif batches.windowing.is_default():
            connect(batches, job)
        else:
            _ = _worked_on(batches, job) | "Write" >> CommitEachWindow(job.delivery, job.encode)

    def whole_source(self, recorded: Job) -> Any:
        """Reads all that is pending or, when streaming, all that ever arrives."""
        from transforms.watch import ReadWatched, WatchFiles

        job, values = self.job, self.values
        if not self.runner.is_streaming:
            open_job = beam.FlatMap(lambda _: self.open_job(recorded)).with_output_types(Any)
            return Begin(job.delivery) | "Open" >> open_job | self.source(None)
        watch = WatchFiles(
            (),
            job.delivery,
            job.destinations,
            settle=parse_duration(values["settle"]),
            poll=parse_duration(values["poll"]),
            find=self.find,
            prepare=self.prepared,
            rest_per_listing=self.rest_per_listing,
        )
        read = ReadWatched(job.format, destinations=job.destinations, salvage=values["salvage"])
        return Begin(job.delivery, recorded) | watch | read

    def find(self) -> list[InputFile]:
        """Runs on a worker, and gives the pending inputs."""
        self.ledger.refresh()
        if not self._is_checked:
            self.check()
            self._is_checked = True
        return self.pending(self.list_inputs())

    def open_job(self, recorded: Job) -> Sequence[InputFile]:
        """Runs on a worker, maybe more than once, before a bounded whole job. Gives the files to read."""
        with self.locked():
            files = self.find()
            self.record(recorded)
            return self.prepared(files)

    def close_job(self) -> None:
        """Runs on a worker, maybe more than once, after the commit of a bounded whole job."""
        self.committer.commit([], keep_open=False)
        self.committer.recover()


def connect(batches: Any, job: FileJob, keep_open: bool = False) -> Any:
    """Adds all of a job that follows its reading."""
    return _worked_on(batches, job) | "Write" >> Deliver(job.delivery, job.encode, keep_open)


def _worked_on(batches: Any, job: FileJob) -> Any:
    for step in job.steps:
        batches |= step.label >> Apply(step)
    return batches | "Store" >> job.store.transform() if job.store else batches
