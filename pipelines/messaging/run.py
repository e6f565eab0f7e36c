"""A run whose input is files or a topic, and whose output is files, a table or a topic."""

import math
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import apache_beam as beam

from beam_events import storage
from beam_events.delivery.staging import Spoiled, Staged
from beam_events.errors import ConfigError, InputChanged
from beam_events.inputs.model import InputFile, Receipt
from beam_events.inputs.survey import FileReader
from beam_events.kafka.failures import OUTAGES, Unreachable
from beam_events.kafka.sent import SURE_SPAN
from beam_events.kafka.start import Start
from beam_events.kafka.stretch import Limits, PartitionInput
from beam_events.ledger.entries import Job
from beam_events.ledger.pins import Pin
from beam_events.units import MIB, parse_duration
from pipelines.messaging.options import START, input_topic, output_topic
from pipelines.messaging.outage import Outage
from pipelines.runtime.job import FileJob
from pipelines.runtime.options import Values
from pipelines.runtime.run import Run
from pipelines.runtime.runner import Runner, local_options
from pipelines.runtime.whole import Begin
from transforms.kafka import ReadPartitions
from transforms.step import Apply
from transforms.watch import WatchFiles

if TYPE_CHECKING:
    from pipelines.messaging.positions import Positions

_ROUND_BYTES, _WATCHED_ROUND_BYTES = 1024 * MIB, 64 * MIB
_RETRY_SECONDS = 60
"""How long a run that is to end sits out an outage. One that keeps running never gives up."""
_ROUND_OUTAGE_SECONDS, _RETRY_PAUSE_SECONDS = 5, 0.5


class MessageRun(Run):
    """To the runtime, a partition is an input that has grown."""

    def __init__(self, job: FileJob, values: Values, runner: Runner) -> None:
        logins = filter(None, map(values.get, ("kafka_settings", "output_kafka_settings")))
        super().__init__(replace(job, own_files=[*job.own_files, *logins]), values, runner)
        self.topic, self._output = input_topic(values), output_topic(values)
        self._start = Start(values["start"], values["group"])
        self._keeps_running = bool(values["watch"] or values["schedule"] or runner.is_streaming)
        self._outage = Outage()
        self._has_just_failed = False
        if self.topic:
            values["settle"] = "0s"
            self.rest_per_listing = 0  # a listing is slow only in an outage
        elif values["start"] != START.default:
            raise ConfigError("--start is for a topic; files are read from their beginning")

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker's copy keeps the steps, in case it must refill the store."""
        kind, (job, *others) = super().__reduce__()
        return kind, (replace(job, steps=self.job.steps), *others)

    def stored(self, input_ids: Sequence[str]) -> Mapping[str, int] | None:
        """For each partition that the job's store knows, its next offset. None if the ledger alone decides."""
        return None

    def check(self) -> None:
        if self.topic:
            self._positions.check()
        else:
            super().check()
        if self._output:
            state = self.job.delivery.state
            pin = Pin(state, "output", {"topic id": self._output.cluster().describe().id})
            if pin.conflict():
                raise ConfigError(
                    f"the ledger in {state} says what was sent to another topic, or to an earlier one of this "
                    f"name; give {self._output} a --state of its own"
                )
            pin.keep()

    def list_inputs(self) -> list[InputFile]:
        if self._has_just_failed:
            self._has_just_failed = False
            return []  # so that the watcher forgets what it has tried
        if not self.topic:
            return super().list_inputs()
        with self._outage.sat_out(self._keeps_running):
            return list(self._positions.wholes())
        return []

    def pending(self, files: Iterable[InputFile]) -> list[InputFile]:
        if not self.topic:
            return super().pending(files)
        wholes = cast(list[PartitionInput], list(files))
        with self._outage.sat_out(self._keeps_running):
            self._positions.open(wholes, self.stored, self._refill)
            left = self._positions.left_of(wholes)
            if wholes and not left:
                self._outage.end()
            return list(left)
        return []

    def take(self, files: Sequence[InputFile], keep_open: bool = False) -> None:
        """A job that keeps running does one round of a topic, and comes back for the rest."""
        self.has_more = False
        with self._outage.sat_out(self._keeps_running):
            if self.topic:
                self._read_topic(cast(Sequence[PartitionInput], files))
            else:
                super().take(files, keep_open)
            self._outage.end()
            return
        self._has_just_failed = True

    def prepared(self, files: Sequence[InputFile]) -> Sequence[InputFile]:
        return self._named(files) if self.job.store and not self.topic else files

    def rerun_partitions(self, paths: Collection[str]) -> bool:
        """Reads them again from where the job began. Returns whether all of them are still there."""
        wholes = [each for each in self._positions.wholes() if each.path in paths]
        self._positions.rewind(wholes)
        self._keeps_running = False
        self._read_topic(self._positions.left_of(wholes))
        return len(wholes) == len(paths)

    def source(self, files: Sequence[InputFile] | None) -> Any:
        if not self.topic:
            return super().source(files)
        if files is None:
            return ReadPartitions(Limits())
        size = _WATCHED_ROUND_BYTES if self._keeps_running else _ROUND_BYTES
        limits = replace(self._limits, size=size // len(files), outage=_ROUND_OUTAGE_SECONDS)
        return beam.Create(files, reshuffle=False).with_output_types(Any) | ReadPartitions(limits)

    def whole_source(self, recorded: Job) -> Any:
        if not (self.topic and self.runner.is_streaming):
            return super().whole_source(recorded)
        job, poll = self.job, parse_duration(self.values["poll"])
        watch = WatchFiles(
            (), job.delivery, job.destinations, settle=0, poll=poll, find=self.find, rest_per_listing=0
        )
        read = beam.FlatMap(_read_or_spoil, replace(self._limits, size=_WATCHED_ROUND_BYTES, outage=math.inf))
        return (
            Begin(job.delivery, recorded) | watch | "Spread" >> beam.Reshuffle() | read.with_output_types(Any)
        )

    def close_job(self) -> None:
        super().close_job()
        if self.topic:
            self._positions.left_of(self._positions.wholes())  # which moves the group

    @cached_property
    def _positions(self) -> "Positions":
        from beam_events.kafka.planning import Planner
        from pipelines.messaging.positions import Positions

        assert self.topic
        planner = Planner(self.topic, self._start, self.job.destinations)
        return Positions(planner, self.job.delivery.state, self.ledger, self.committer)

    @property
    def _limits(self) -> Limits:
        """An output topic can record only so much beyond what the ledger has."""
        return Limits(offsets=SURE_SPAN if self._output else sys.maxsize)

    def _named(self, files: Sequence[InputFile]) -> list[InputFile]:
        """Enters each new file's id in the ledger before the store gets a record under it.

        The id comes from the name and the content. After a crash between the two commits, a file that had
        grown or been renamed would otherwise get another, and be stored again.
        """
        reader = FileReader(self.job.format, storage.open_file, salvage=self.values["salvage"])
        receipts = []
        for file in files:
            known, (_, found) = {each.input_id for each in file.history}, reader.survey(file)
            new = [each._replace(destinations=()) for each in found.checkpoints if each.input_id not in known]
            receipts += [Receipt(file.path, file.identity, "", (), tuple(new))] if new else []
        if receipts:
            self.committer.commit([Staged(receipts=receipts)], keep_open=True)
        return [self.ledger.with_history(file) for file in files]

    def _read_topic(self, left: Sequence[PartitionInput]) -> None:
        while left:
            before = [each.stamp for each in left]
            try:
                self._run_round(self.source(left), keep_open=True)
                left = self._positions.left_of(left)
                if before == [each.stamp for each in left]:
                    raise Unreachable(f"{self.topic} does not give the messages that it says it has")
            except Unreachable as failure:
                if self._keeps_running or self._outage.note(failure) > _RETRY_SECONDS:
                    raise
                self.committer.recover()
                time.sleep(_RETRY_PAUSE_SECONDS)
                continue
            self._outage.end()
            if self._keeps_running:
                self.has_more = bool(left)
                return

    def _refill(self, stretches: Sequence[PartitionInput]) -> None:
        """Gives the store what it has lost. The ledger has those counts and rejects, so they are dropped."""
        if not (stretches and self.job.store):
            return
        pipeline = beam.Pipeline(options=local_options())
        batches = pipeline | beam.Create(stretches).with_output_types(Any) | ReadPartitions(Limits())
        for step in self.job.steps:
            batches |= step.label >> Apply(step)
        _ = batches | self.job.store.transform()
        with ThreadPoolExecutor(1) as thread:  # this one may be a worker's, in the middle of a bundle
            thread.submit(pipeline.run).result()


def _read_or_spoil(stretch: Any, limits: Limits) -> Iterator[Any]:
    """In a streaming job, a failed bundle would be retried for ever."""
    from beam_events.kafka.reading import read_partition

    try:
        yield from read_partition(stretch, limits)
    except (InputChanged, *OUTAGES):
        yield from (Spoiled(stretch.path), stretch.receipt(stretch.start))
