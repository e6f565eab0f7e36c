"""XML files as an input format: each child of the root is a record."""

import re
from bisect import bisect_left
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import BinaryIO, NamedTuple

from beam_events.accounting import Origin, Reject
from beam_events.errors import ConfigError, CutShort, UnreadableInput
from beam_events.inputs.carried_meta import read_instruction
from beam_events.inputs.model import Block, Place
from beam_events.ledger.traces import read_trailer
from beam_events.units import MIB
from beam_events.xml import prolog
from beam_events.xml.batch import Batch, ParsedXml
from beam_events.xml.buffer import Buffer, Positions
from beam_events.xml.forms import Forms
from beam_events.xml.root import declaration
from beam_events.xml.scanned import Scanned
from beam_events.xml.splitter import MAX_RECORD_SIZE, Split
from beam_events.xml.tags import Tangled
from beam_events.xml.wellformed import check_well_formed, is_well_formed

_MAX_PROLOG = MIB
_MAX_READ = 8 * MIB
_TOO_LARGE = f"is larger than {MAX_RECORD_SIZE // MIB} MiB, the limit"


@dataclass(frozen=True)
class XmlFormat:
    split_count: int = 1
    """Blocks end at multiples of this, so that a stylesheet's groups are the same however a file is divided."""
    block_size: int = 3 * MIB

    def __post_init__(self) -> None:
        if self.split_count < 1:
            raise ConfigError(f"split_count must be 1 or more, not {self.split_count}")

    def encoding_of(self, head: bytes) -> str | None:
        return prolog.encoding_of(head)

    def blocks(self, content: BinaryIO) -> Iterator[Block]:
        data = content.read(self.block_size)
        while True:
            try:
                start = prolog.read_prolog(data)
                break
            except CutShort:
                if len(data) >= _MAX_PROLOG:
                    raise UnreadableInput("no root element starts within the first MiB") from None
                if not (more := content.read(_MAX_PROLOG - len(data))):
                    raise
                data += more
        prolog.check_root(start.root)
        yield Block(data[: start.end], 0, meta=read_instruction(data[: start.end]))
        rest = data[start.end :]
        if not start.is_empty:
            rest = yield from self._record_blocks(rest, content, start)
        yield from _trailer(rest, content)

    def _record_blocks(
        self, data: bytes, content: BinaryIO, start: prolog.Prolog
    ) -> Generator[Block, None, bytes]:
        """Yields the blocks under the root, and returns the bytes that were read past its end."""
        end_tag = re.compile(rb"</%b\s*>" % re.escape(start.root.name))
        count, final = 0, False
        while True:
            split = Split(data, start.root.name, final)
            if final and not split.closed:
                raise _cut_short(start)
            ends = split.ends if split.closed else self._whole_groups(split.ends[: split.settled()])
            done = yield from self._cut(data, ends, start, count)
            count += len(ends)
            if split.closed:
                return data[split.position :]
            if not split.ends and split.position:
                done = split.position
                yield Block(data[:done], 0)
            data = data[done:]
            if len(data) > MAX_RECORD_SIZE + _MAX_READ:
                raise self._too_large(count + 1)
            try:
                # Reading more each time keeps the cost of a large record in proportion to its size.
                more = content.read(min(max(self.block_size, len(data)), _MAX_READ))
                if not more and not end_tag.search(data):
                    raise _cut_short(start)
            except CutShort:
                held_back = [end - done for end in self._whole_groups(split.ends)[len(ends) :]]
                yield from self._cut(data, held_back, start, count)
                raise
            data, final = data + more, not more

    def _whole_groups(self, ends: list[int]) -> list[int]:
        return ends[: len(ends) // self.split_count * self.split_count]

    def _cut(
        self, data: bytes, ends: list[int], start: prolog.Prolog, before: int
    ) -> Generator[Block, None, int]:
        """Yields blocks that end at some of `ends`, and returns how many bytes they cover."""
        done = taken = 0
        while taken < len(ends):
            # With some slack, one read usually makes one block.
            count = bisect_left(ends, done + self.block_size * 3 // 2, taken) + 1
            count = min(len(ends), -(-count // self.split_count) * self.split_count)
            if ends[count - 1] - done > MAX_RECORD_SIZE + 2 * self.block_size:
                raise self._too_large(before + count)
            yield Block(data[done : ends[count - 1]], count - taken, start)
            done, taken = ends[count - 1], count
        return done

    def _too_large(self, number: int) -> UnreadableInput:
        what = "record" if self.split_count == 1 else f"the group of {self.split_count} records at record"
        return UnreadableInput(f"{what} {number} {_TOO_LARGE}")

    def scan_together(self, blocks: Sequence[Block]) -> Sequence[Block]:
        """Blocks that stand beside a faulty one are left to be scanned alone."""
        runs = groupby(blocks, lambda block: block.context.root)
        return [block for _, some in runs for block in _scanned(list(some))]

    def parse(self, block: Block, place: Place, origin: Origin, after: int) -> Iterator[Batch | Reject]:
        start: prolog.Prolog = block.context

        def batch_of(records: Sequence[bytes], lines_before: Positions) -> Batch:
            numbers, lines = range(place.record, place.record + block.records), lines_before + place.line
            return Batch(start.root, records, origin, numbers, lines.tolist(), split_count=self.split_count)

        # In a well-formed block with no loose text, depth gives the same records as the splitter.
        scanned = block.scanned or _scanned([block])[0].scanned
        if scanned and len(scanned.records) == block.records:
            yield batch_of(*scanned).after(after)
            return
        split = Split(block.data, start.root.name, final=True)
        assert len(split.starts) == block.records, "both passes must find the same records"
        batch = batch_of(split.records(), Buffer(block.data).positions_of(b"\n").searchsorted(split.starts))
        skipped = max(0, after + 1 - place.record)
        problems = {index - skipped: problem for index, problem in split.problems.items() if index >= skipped}
        yield from _sort_out(batch.after(after), problems, start.allows_controls)

    def parse_again(self, rejects: list[Reject], origin: Origin) -> Iterator[Batch | Reject]:
        start = prolog.read_prolog(rejects[0].context.encode())
        records = [reject.data for reject in rejects]
        numbers, lines = [reject.record for reject in rejects], [reject.line for reject in rejects]
        originals = [ParsedXml(start.root, each.data, each.record, each.delivered) for each in rejects]
        batch = Batch(start.root, records, origin, numbers, lines, originals=originals)
        yield from check_loose(batch, start.allows_controls)


class _Scan(NamedTuple):
    records: Scanned
    lines_before: Positions
    """For each record, the line breaks between the start of its block and its own."""


def _scanned(blocks: list[Block]) -> list[Block]:
    """Each with its `_Scan`, if all are plainly well-formed."""
    edges = list(accumulate((len(block.data) for block in blocks), initial=0))
    try:
        forms = Forms(b"".join(block.data for block in blocks))
        found = Scanned.in_each(forms, edges[1:])
    except Tangled:
        return blocks
    if not is_well_formed(blocks[0].context.root, forms):
        return blocks
    breaks = forms.line_breaks()
    lines = breaks.searchsorted(forms.starts)
    return [
        block._replace(scanned=_Scan(records, lines[records.places] - first_line))
        for block, records, first_line in zip(blocks, found, breaks.searchsorted(edges[:-1]), strict=True)
    ]


def check_loose(batch: Batch, allows_controls: bool) -> Iterator[Batch | Reject]:
    """For records that did not come from the splitter, each of which must be exactly one element."""
    problems = {}
    for index, record in enumerate(batch.records):
        split = Split(record, batch.root.name, final=True)
        if split.problems or (split.starts, split.ends) != ([0], [len(record)]):
            problems[index] = split.problems.get(0, "this text is not exactly one event")
    return _sort_out(batch, problems, allows_controls)


def _sort_out(batch: Batch, problems: Mapping[int, str], allows_controls: bool) -> Iterator[Batch | Reject]:
    """Rejects the pieces with `problems` and any others that are malformed, and passes on the rest."""
    candidates, malformed = check_well_formed(batch.without(problems), allows_controls)
    context = (declaration(allows_controls) + batch.root.start_tag).decode()
    for pieces, reasons in ((batch, problems), (candidates, malformed)):
        for reject in pieces.rejects(reasons, "read"):
            yield replace(reject, reason=f"malformed XML: {reject.reason}", context=context)
    if records := candidates.without(malformed):
        yield records


def _cut_short(start: prolog.Prolog) -> CutShort:
    return CutShort(f"the file is cut short: it has no closing {start.root.end_tag.decode()}")


def _trailer(data: bytes, content: BinaryIO) -> Iterator[Block]:
    """Reads to the very end, which is also where a decompressor checks its sum."""
    while True:
        end = prolog.MISCELLANY.match(data).end()  # type: ignore[union-attr]
        yield from (Block(b"", 0, traces=rows) for rows in read_trailer(data[:end]))
        data = data[end:]
        more = content.read(MIB) if len(data) < MIB else b""
        if not more:
            break
        data += more
    if data:
        shown = data[:40].decode(errors="replace")
        raise UnreadableInput(f"{shown!r} follows the end of the root; a file may hold only one document")
