"""The first pass over a file: is it whole, what is new in it, and where can it be divided?"""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import xxhash

from beam_events.accounting import WHOLE_INPUT, Measure, Origin, Tally
from beam_events.errors import CutShort, InputChanged, UnreadableInput
from beam_events.inputs.content import members, open_content, open_zip
from beam_events.inputs.feed import Feed
from beam_events.inputs.meta import FEED, created_at, meta_in_zip, overlay, read_meta
from beam_events.inputs.model import Block, Checkpoint, Format, InputFile, Place, Receipt, source_name
from beam_events.units import MIB

PROGRESS = logging.getLogger("beam_events.progress")
"""At DEBUG level, gets the records in each block that is read, and the bytes of its file that it stands for."""

RANGE_SIZE = 4 * MIB
# A worker reaches its range of a compressed file by decompressing all before it, so ranges are few.
_MAX_UNSEEKABLE_RANGES = 4


class _BlockAddress(NamedTuple):
    offset: int
    size: int
    digest: int
    place: Place
    records: int
    context: Any


@dataclass(frozen=True)
class Range:
    """Blocks of one input that one worker reads. It holds their addresses, not their bytes."""

    path: str
    size: int
    member: str
    origin: Origin
    blocks: tuple[_BlockAddress, ...]
    blocks_in_file: int


@dataclass(frozen=True)
class FileReader:
    """Reads files of one format, for a set of destinations."""

    format: Format
    open_file: Callable[[str], BinaryIO]
    destinations: tuple[str, ...] = ("",)
    salvage: bool = False
    range_size: int = RANGE_SIZE

    def survey(self, file: InputFile) -> tuple[list[Range], Receipt]:
        """The ranges that hold the file's undelivered records, and the receipt to commit with them."""
        ranges: list[Range] = []
        checkpoints: list[Checkpoint] = []
        problems: list[str] = []
        salvaged = 0
        try:
            with self.open_file(file.path) as raw:
                for member, meta in self._members(raw, file).items():
                    survey = self._survey_member(raw, file, member)
                    if survey.failure:
                        problems.append(f"{member}: {survey.failure}" if member else str(survey.failure))
                        if not (self.salvage and isinstance(survey.failure, CutShort)):
                            continue
                        salvaged += 1
                    checkpoint = survey.checkpoint(file, member, self.destinations)
                    checkpoints.append(checkpoint._replace(feed=meta.get(FEED)))
                    ranges += self._ranges(file, survey, checkpoint, meta)
        except UnreadableInput as failure:
            problems.append(str(failure))
        except (FileNotFoundError, PermissionError) as failure:
            problems.append(f"the file cannot be opened: {failure.strerror}")
        return ranges, Receipt(
            file.path,
            file.identity,
            file.stamp,
            self.destinations,
            tuple(checkpoints),
            problem="; ".join(problems) or None,
            salvaged=0 < salvaged == len(problems),
            revision=file.revision,
            again_for=file.again_for,
        )

    def _members(self, raw: BinaryIO, file: InputFile) -> dict[str, dict[str, str]]:
        """Each member, with its metadata."""
        meta = overlay(
            {} if file.modified is None else created_at(file.modified),
            self.format.meta if isinstance(self.format, Feed) else {},
            read_meta(file.path, open_file=self.open_file),
        )
        if (names := members(raw)) == [""]:
            return {"": meta}
        with open_zip(raw) as archive:
            return {name: overlay(meta, meta_in_zip(archive, name)) for name in names}

    def _survey_member(self, raw: BinaryIO, file: InputFile, member: str) -> "_Survey":
        survey = _Survey([checkpoint for checkpoint in file.history if checkpoint.member == member])
        try:
            with open_content(raw, member, file.size, self.format.encoding_of) as content:
                survey.seekable = content.seekable()
                for block in self.format.blocks(content):
                    survey.add(block)
        except UnreadableInput as failure:
            survey.failure = failure
        return survey

    def _ranges(
        self, file: InputFile, survey: "_Survey", checkpoint: Checkpoint, meta: Mapping[str, str]
    ) -> Iterator[Range]:
        delivered = {name: count for name, count in survey.delivered().items() if name not in file.again_for}
        after = self._wanted_after(delivered)
        blocks = [block for block in survey.blocks if block.place.record + block.records - 1 > after]
        count = -(-sum(block.size for block in blocks) // self.range_size)
        count = min(count, len(blocks), count if survey.seekable else _MAX_UNSEEKABLE_RANGES)
        source = source_name(file.path, checkpoint.member)
        for index in range(count):
            share = tuple(blocks[len(blocks) * index // count : len(blocks) * (index + 1) // count])
            origin = Origin(source, checkpoint.input_id, share[0].place.record, delivered, meta=meta)
            yield Range(file.path, file.size, checkpoint.member, origin, share, len(blocks))

    def _wanted_after(self, delivered: Mapping[str, int]) -> int:
        return min(delivered.get(destination, 0) for destination in self.destinations)

    def read(self, part: Range) -> Iterator[Any]:
        """The second pass: the batches, rejects and tallies of one range."""
        after = self._wanted_after(part.origin.delivered)
        for block, place in self._load(part):
            yield from self.format.parse(block, place, part.origin, after)
            tally = Tally(part.origin.input_id)
            tally.add(WHOLE_INPUT, Measure.READ, block.records - max(0, after + 1 - place.record))
            yield tally
            PROGRESS.debug("%d records, %d bytes", block.records, part.size // part.blocks_in_file)

    def _load(self, part: Range) -> Iterator[tuple[Block, Place]]:
        changed = InputChanged(
            f"{part.origin.source} changed while it was being read; run again to deliver it"
        )
        try:
            with (
                self.open_file(part.path) as raw,
                open_content(raw, part.member, part.size, self.format.encoding_of) as content,
            ):
                position = 0
                for address in part.blocks:
                    _advance(content, position, address.offset)
                    data = content.read(address.size)
                    position = address.offset + address.size
                    if xxhash.xxh3_64_intdigest(data) != address.digest:
                        raise changed
                    yield Block(data, address.records, address.context), address.place
        except (UnreadableInput, FileNotFoundError, KeyError) as error:
            raise changed from error


def _advance(content: BinaryIO, position: int, target: int) -> None:
    if content.seekable():
        content.seek(target)
        return
    while position < target and (skipped := content.read(min(MIB, target - position))):
        position += len(skipped)


@dataclass
class _Survey:
    """Takes the blocks of one member in order, and finds which earlier checkpoints its content starts with."""

    history: list[Checkpoint]
    blocks: list[_BlockAddress] = field(default_factory=list)
    matches: list[Checkpoint] = field(default_factory=list)
    failure: UnreadableInput | None = None
    seekable: bool = False

    def __post_init__(self) -> None:
        self._ahead = sorted(self.history, key=lambda checkpoint: -checkpoint.length)
        self._hash = xxhash.xxh3_128()
        self._offset, self._place = 0, Place(record=1, line=1)
        self._end = (0, self._hash.hexdigest())

    def add(self, block: Block) -> None:
        data, end = memoryview(block.data), self._offset + len(block.data)
        hashed = 0
        while self._ahead and self._ahead[-1].length <= end:
            earlier = self._ahead.pop()
            self._hash.update(data[hashed : earlier.length - self._offset])
            hashed = earlier.length - self._offset
            if earlier.records and self._hash.hexdigest() == earlier.digest:
                self.matches.append(earlier)
        self._hash.update(data[hashed:])
        if block.records:
            digest = xxhash.xxh3_64_intdigest(data)
            address = _BlockAddress(
                self._offset, len(data), digest, self._place, block.records, block.context
            )
            self.blocks.append(address)
            self._end = (end, self._hash.hexdigest())
        lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        self._offset, self._place = end, Place(self._place.record + block.records, self._place.line + lines)

    def delivered(self) -> dict[str, int]:
        return {name: match.records for match in self.matches for name in match.destinations}

    def checkpoint(self, file: InputFile, member: str, destinations: tuple[str, ...]) -> Checkpoint:
        length, digest = self._end
        input_id = xxhash.xxh3_128_hexdigest(repr((file.path, member, digest)).encode())
        if self.matches:
            longest = self.matches[-1]
            has_branched = longest.length < length and any(
                other.input_id == longest.input_id and other.length > longest.length for other in self.history
            )
            input_id = input_id if has_branched else longest.input_id
        return Checkpoint(input_id, member, length, digest, self._place.record - 1, destinations)
