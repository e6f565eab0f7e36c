"""The first pass over a file: is it whole, what is new in it, and where can it be divided?"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

import xxhash

from beam_events.accounting import WHOLE_INPUT, Measure, Origin, Tally
from beam_events.errors import CutShort, InputChanged, UnreadableInput
from beam_events.inputs.arrivals import Arrival, backdated
from beam_events.inputs.content import Entry, is_packed, members, open_content, open_zip
from beam_events.inputs.feed import Feed
from beam_events.inputs.meta import (
    CREATED_TIME,
    FEED,
    check_times,
    created_at,
    meta_in_zip,
    overlay,
    read_meta,
)
from beam_events.inputs.model import (
    Block,
    Checkpoint,
    Ending,
    Format,
    InputFile,
    Place,
    Receipt,
    ScansTogether,
    source_name,
)
from beam_events.inputs.outline import BlockAddress, Outline
from beam_events.units import MIB

PROGRESS = logging.getLogger("beam_events.progress")
"""At DEBUG level, gets the records in each block that is read, and the bytes of its file that it stands for."""

RANGE_SIZE = 6 * MIB
_WAITING = (
    "its last line looks half written, so it waits for its end; "
    "it is taken as it is after {:.0f} s more without a change (see --last_line_wait)"
)


@dataclass(frozen=True)
class Range:
    """Blocks of one input that one worker reads. It holds their addresses, not their bytes."""

    path: str
    size: int
    entry: Entry
    origin: Origin
    blocks: tuple[BlockAddress, ...]
    blocks_in_file: int
    arrivals: tuple[Arrival, ...] = ()
    """For those of its records that were first read with another CreatedTime than the origin's."""

    @property
    def member(self) -> str:
        return self.entry.filename if self.entry else ""


@dataclass(frozen=True)
class FileReader:
    """Reads files of one format, for a set of destinations."""

    format: Format
    open_file: Callable[[str], BinaryIO]
    destinations: tuple[str, ...] = ("",)
    salvage: bool = False
    range_size: int = RANGE_SIZE
    unseekable_ranges: int = 4
    """A worker reaches its range of a compressed file by decompressing all before it, so ranges are few."""

    def survey(self, file: InputFile) -> tuple[list[Range], Receipt]:
        """The ranges that hold the file's undelivered records, and the receipt to commit with them."""
        ranges: list[Range] = []
        checkpoints: list[Checkpoint] = []
        problems: list[str] = []
        editions: set[tuple[int, int]] = set()
        salvaged, retry_at = 0, None
        try:
            with self.open_file(file.path) as raw:
                for member, entry, given in self._members(raw, file):
                    survey = self._survey_member(raw, file, member, entry)
                    if survey.failure:
                        problems.append(f"{member}: {survey.failure}" if member else str(survey.failure))
                        if not (self.salvage and isinstance(survey.failure, CutShort)):
                            continue
                        salvaged += 1
                    if survey.waits_until:
                        problems.append(_WAITING.format(max(1, survey.waits_until - time.time())))
                        salvaged, retry_at = salvaged + 1, survey.waits_until
                    checkpoint = survey.checkpoint(file, member, self.destinations)
                    editions |= {(checkpoint.stream, checkpoint.edition), *survey.editions()}
                    meta, arrivals = _dated(overlay(survey.meta, given), file, survey, checkpoint.records)
                    checkpoints.append(
                        checkpoint._replace(feed=meta.get(FEED), created=meta.get(CREATED_TIME))
                    )
                    ranges += self._ranges(file, entry, survey, checkpoint, meta, arrivals)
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
            editions=tuple(sorted(each for each in editions if each[1])),
            retry_at=retry_at,
        )

    @property
    def small_size(self) -> int:
        """Files and ranges under this size are worth dealing out together."""
        return (self._feed.range_size or self.range_size) // 2

    @property
    def _feed(self) -> Feed:
        return self.format if isinstance(self.format, Feed) else Feed(self.format)

    def _members(self, raw: BinaryIO, file: InputFile) -> list[tuple[str, Entry, dict[str, str]]]:
        """Each member, with its metadata."""
        meta = overlay(self._feed.meta, read_meta(file.path, open_file=self.open_file))
        found: list[tuple[str, Entry, dict[str, str]]] = [("", None, meta)]
        if "" not in (entries := members(raw)):
            with open_zip(raw) as archive:
                found = [
                    (name, entry, overlay(meta, meta_in_zip(archive, name)))
                    for name, entry in entries.items()
                ]
        found = [(name, entry, overlay(each, file.meta)) for name, entry, each in found]
        for _, _, each in found:
            check_times(each)
        return found

    def _survey_member(self, raw: BinaryIO, file: InputFile, member: str, entry: Entry) -> Outline:
        survey = Outline([checkpoint for checkpoint in file.history if checkpoint.member == member])
        try:
            with open_content(raw, entry, file.size, self.format.encoding_of) as content:
                survey.seekable = content.seekable()
                for block in self.format.blocks(content):
                    if block.ending is not Ending.CLOSED and not is_packed(content):
                        survey.waits_until = self._waits_until(file, survey, block)
                    survey.add(block._replace(records=0, spans=()) if survey.waits_until else block)
        except UnreadableInput as failure:
            survey.failure = failure
        return survey

    def _waits_until(self, file: InputFile, survey: Outline, last: Block) -> float | None:
        """A last record without its terminator is left for a later run, if it may still be being written."""
        taken = survey.taken_of(last)
        if file.revision is None or file.modified is None or not last.data[taken:].strip():
            return None
        has_grown = bool(survey.matches or taken)
        is_doubtful = self._feed.is_live or has_grown or last.ending is Ending.BROKEN
        wait = self._feed.last_line_wait
        return file.modified + wait if is_doubtful and abs(time.time() - file.modified) < wait else None

    def _ranges(
        self,
        file: InputFile,
        entry: Entry,
        survey: Outline,
        checkpoint: Checkpoint,
        meta: Mapping[str, str],
        arrivals: tuple[Arrival, ...],
    ) -> Iterator[Range]:
        delivered = {name: count for name, count in survey.delivered().items() if name not in file.again_for}
        after = self._wanted_after(delivered)
        blocks = [block for block in survey.blocks if block.place.record + block.records - 1 > after]
        count = -(-sum(block.size for block in blocks) // (self._feed.range_size or self.range_size))
        count = min(count, len(blocks), count if survey.seekable else self.unseekable_ranges)
        source = source_name(file.path, checkpoint.member)
        for index in range(count):
            share = tuple(blocks[len(blocks) * index // count : len(blocks) * (index + 1) // count])
            origin = Origin(
                source,
                checkpoint.input_id,
                share[0].place.record,
                delivered,
                meta=meta,
                edition=(checkpoint.stream, checkpoint.edition),
                traces=survey.traces_of(share),
                read_for=() if file.revision is None else self.destinations,
            )
            first = max(after + 1, origin.first_record)
            earlier = tuple(each for each in arrivals if each.last_record >= first)
            yield Range(file.path, file.size, entry, origin, share, len(blocks), earlier)

    def _wanted_after(self, delivered: Mapping[str, int]) -> int:
        return min(delivered.get(destination, 0) for destination in self.destinations)

    def read(self, *parts: Range) -> Iterator[Any]:
        """The second pass: the batches, rejects and tallies of one range, or of several small ones."""
        loaded: Iterable[tuple[Range, Block, Place]] = (
            (part, block, place) for part in parts for block, place in self._load(part)
        )
        if len(parts) > 1 and isinstance(self._feed.format, ScansTogether):
            owners, blocks, places = zip(*loaded, strict=True)
            loaded = zip(owners, self._feed.format.scan_together(blocks), places, strict=True)
        for part, block, place in loaded:
            after = self._wanted_after(part.origin.delivered)
            items = self.format.parse(block, place, part.origin, after)
            yield from backdated(items, part.arrivals) if part.arrivals else items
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
                open_content(raw, part.entry, part.size, self.format.encoding_of) as content,
            ):
                position, ahead = 0, b""
                for address in part.blocks:
                    _advance(content, position + len(ahead), max(address.offset, position + len(ahead)))
                    data = ahead[address.offset - position :]
                    data += content.read(max(0, address.size + address.following - len(data)))
                    data, ahead = data[: address.size], data[address.size :]
                    position = address.offset + address.size
                    if xxhash.xxh3_64_intdigest(data) != address.digest:
                        raise changed
                    yield (
                        Block(data, address.records, address.context, ahead[: address.following]),
                        address.place,
                    )
        except (UnreadableInput, FileNotFoundError) as error:
            raise changed from error


def _dated(
    meta: dict[str, str], file: InputFile, survey: Outline, records: int
) -> tuple[dict[str, str], tuple[Arrival, ...]]:
    """Adds the last record's CreatedTime, unless one is given. Also gives those of earlier records."""
    if CREATED_TIME in meta or file.modified is None:
        return meta, ()
    arrivals = survey.arrivals(file)
    created = next(
        (each.created for each in arrivals if each.last_record >= records), created_at(file.modified)
    )
    earlier = tuple(each for each in arrivals if each.last_record < records)
    return {CREATED_TIME: created} | meta, earlier


def _advance(content: BinaryIO, position: int, target: int) -> None:
    if content.seekable():
        content.seek(target)
        return
    while position < target and (skipped := content.read(min(MIB, target - position))):
        position += len(skipped)
