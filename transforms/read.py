"""Reading files: match them, survey each, then read their ranges in parallel."""

import os
import pickle
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from operator import methodcaller
from typing import Any, ClassVar

import apache_beam as beam

from beam_events import storage
from beam_events.errors import ConfigError
from beam_events.inputs import listing
from beam_events.inputs.feed import Feed
from beam_events.inputs.model import Format, InputFile
from beam_events.inputs.shares import divided, in_lots
from beam_events.inputs.survey import RANGE_SIZE, FileReader
from beam_events.ledger.replay import RejectRun
from beam_events.ledger.state import Ledger
from beam_events.xml.reader import XmlFormat
from transforms.step import Location, PCollection, apply_to

Inputs = Location | Sequence[Location | InputFile] | None


class ReadWith(beam.PTransform):
    """Reads files with `reader`. Without `inputs`, it takes them from a PCollection."""

    def __init__(
        self, reader: FileReader, inputs: Sequence[Location | InputFile] | None, state: Location | None = None
    ) -> None:
        super().__init__()
        self._reader, self._inputs = reader, inputs
        self._state = storage.place(state) if state else None

    def expand(self, inputs: PCollection) -> PCollection:
        reader = self._reader
        if self._inputs is not None:
            # Beam puts the values through bzip2 several times, which takes a second for thousands of files.
            packed = beam.Create([zlib.compress(pickle.dumps(self._inputs), 1)], reshuffle=False)
            inputs = inputs | "Inputs" >> packed | "Unpack" >> beam.Map(_unpacked)
        else:
            inputs = inputs | "Inputs" >> beam.Map(lambda each: [each])
        return (
            inputs
            | "Match" >> beam.FlatMap(_pending, self._state, reader).with_output_types(Any)
            | "Spread files" >> beam.Reshuffle()
            | "Survey" >> beam.FlatMap(divided, reader).with_output_types(Any)
            | "Spread ranges" >> beam.Reshuffle()
            | "Read" >> apply_to(object, lambda: methodcaller("read", reader))
        )


class ReadFiles(ReadWith):
    """Reads files of any `format` into batches, rejects, tallies and a receipt for each file.

    `inputs` are files, folders and globs; leave it out to take them from a PCollection. With `state`,
    the folder that `WriteRollingFiles` keeps its ledger in, whatever all of `destinations` already
    have is skipped. A file that is cut short gives no records, unless `salvage` is set. `meta` is
    Stroom's metadata for the files, such as their Feed.
    """

    _reader_type: ClassVar[type[FileReader]] = FileReader

    def __init__(
        self,
        format: Format,
        inputs: Inputs = None,
        *,
        state: Location | None = None,
        destinations: Sequence[str] = ("",),
        salvage: bool = False,
        range_size: int = RANGE_SIZE,
        encoding: str | None = None,
        meta: Mapping[str, str] | None = None,
    ) -> None:
        format = Feed(format, meta or {}, encoding) if encoding or meta else format
        listed = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        for each in listed or ():
            if not isinstance(each, InputFile):
                listing.check_exists(os.fspath(each))
        if isinstance(destinations, str) or not destinations:
            raise ConfigError("destinations must be a list of names")
        reader = self._reader_type(format, storage.open_file, tuple(destinations), salvage, range_size)
        super().__init__(reader, listed, state)


class ReadXmlEvents(ReadFiles):
    """Reads the children of each XML file's root, plain or compressed. Takes the options of `ReadFiles`.

    A malformed event is rejected alone. A stylesheet later sees `split_count` events at a time.
    """

    def __init__(
        self,
        inputs: Inputs = None,
        *,
        split_count: int = 1,
        **options: Any,
    ) -> None:
        super().__init__(XmlFormat(split_count), inputs, **options)


class ReadRejects(beam.PTransform):
    """Gives filed rejects back as batches, marked so that only their own destination takes them."""

    def __init__(self, format: Format, runs: Sequence[RejectRun]) -> None:
        super().__init__()
        self._format, self._runs = format, runs

    def expand(self, begin: PCollection) -> PCollection:
        read = partial(RejectRun.read, format=self._format)
        return (
            begin
            | beam.Create(self._runs).with_output_types(Any)
            | "Parse" >> apply_to(RejectRun, lambda: read)
        )


def _unpacked(packed: bytes) -> Any:
    return pickle.loads(zlib.decompress(packed))


def _pending(inputs: Sequence[Any], state: storage.Place | None, reader: FileReader) -> Iterable[Any]:
    matched = listing.list_inputs(each for each in inputs if not isinstance(each, InputFile))
    if state and matched:
        matched = list(Ledger(state).refresh().pending(matched, reader.destinations))
    return in_lots(matched + [each for each in inputs if isinstance(each, InputFile)], reader)
