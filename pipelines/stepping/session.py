"""A pipeline, configured as for a run, and made ready for stepping."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace

from beam_events import storage
from beam_events.delivery.staging import Joined
from beam_events.errors import ConfigError, UnreadableInput
from beam_events.inputs.listing import check_exists, list_inputs
from beam_events.inputs.model import InputFile
from beam_events.inputs.naming import is_among
from beam_events.kafka.topic import SCHEME
from beam_events.stepping.diagram import Diagram
from beam_events.stepping.journey import Journey
from beam_events.stepping.reading import Glancer
from beam_events.stepping.report import Reporter
from beam_events.stepping.stepper import Stepper
from beam_events.steps import Records
from pipelines.catalog import PIPELINES, program_named
from pipelines.processing.stepping import for_stepping
from pipelines.runtime.common import require
from pipelines.runtime.console import tell
from pipelines.runtime.job import Program
from pipelines.runtime.main import configured, parser_for
from pipelines.runtime.options import Values, overridden, unknown_option


class Session:
    def __init__(self, program: Program, given: Values, streams: Sequence[InputFile], lists: bool) -> None:
        """A processor's `streams` are stepped, unless it `lists` the files of `--input`."""
        self.name, self._streams, self._lists = program.name, streams, lists
        self._job, self._values = configured(_needing_no_output(program), given)
        job, store = self._job, self._job.store
        writers = {
            name: f"{job.delivery.settings(name).format} files" if "format" in self._values else "files"
            for name in job.destinations
        }
        writers |= {store.destination: store.description} if store else {}
        self.diagram = Diagram(job.read_with, job.steps, writers)
        self.reporter = Reporter(self._as_written)
        self._glancer = Glancer(job.format, storage.open_file)
        self._stepper = Stepper(self._glancer, job.steps, self.diagram)

    @staticmethod
    def of(
        name: str, arguments: Sequence[str], processor: str | None, own_options: Sequence[str]
    ) -> "Session":
        """`name` is a pipeline's, or that of a file of processors."""
        if processor and name in PIPELINES:
            raise ConfigError(f"--processor is for a file of processors, and {name} is a pipeline")
        if is_processor := bool(processor) or name.lower().endswith((".yaml", ".yml")):
            program, settled, streams = for_stepping(name, processor)
        else:
            program, settled, streams = program_named(name), {}, []
        given, rest = parser_for(program).given(arguments)
        if rest:
            raise unknown_option(rest[0], [*own_options, *(option.name for option in program.options)])
        if not (is_processor or given.keys() & {"input", "config"}):
            settled = program.example()
            tell(f"No --input was given, so this steps the packaged example: {', '.join(settled['input'])}")
        lists = "input" in given or not is_processor
        if not (lists or streams):
            raise ConfigError("no stream in the store matches the processor's filter; --input steps any file")
        return Session(program, overridden(program.options, settled, given), streams, lists)

    def files(self, sources: Sequence[str]) -> list[InputFile]:
        among = self._listed() if self._lists else self._streams
        files = [file for file in among if not sources or is_among(file.path, sources)]
        files = files or [file for file in among if self._glancer.has_member(file, sources)]
        if not files:
            raise ConfigError(f"no file matches {', '.join(sources or self._values['input'])}")
        return files

    def _listed(self) -> list[InputFile]:
        require(self._values, "input")
        for pattern in self._values["input"]:
            if pattern.lower().startswith(SCHEME):
                raise ConfigError("stepping reads files: save some of the messages, one a line, as --input")
            check_exists(pattern)
        files = list_inputs(self._values["input"], self._job.never_input(self._values))
        streams = {stream.path: stream for stream in self._streams}  # which know their feed and type
        return [streams.get(file.path, file) for file in files]

    def journeys(
        self, files: Sequence[InputFile], wanted: range, sources: Sequence[str]
    ) -> Iterator[Journey]:
        for file in files:
            try:
                yield from self._stepper.journeys(file, wanted, sources)
            except UnreadableInput as problem:
                tell(f"a run would not read {file.path}: {problem}")

    def _as_written(self, record: Records) -> str | None:
        job, destination = self._job, record.destination or ""
        settings = job.delivery.settings(destination)
        if (job.store and job.store.destination == destination) or settings.format == "avro":
            return None
        encoded = (Joined.of(records).data for _, records, *_ in job.encode(record, settings))
        return b"".join(encoded).decode(errors="replace").removesuffix("\n")


def _needing_no_output(program: Program) -> Program:
    """A folder that a run must be given gets a default, which is never made."""
    names = [option.name for option in program.options]
    required = "backup" if "backup" in names else "output"
    nowhere = os.path.join(tempfile.gettempdir(), "beam-events-unused")
    options = [replace(each, default=nowhere) if each.name == required else each for each in program.options]
    return replace(program, options=options)
