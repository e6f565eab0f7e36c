"""Raw text as an input format: a `Parser` finds its records, and makes XML of them."""

import codecs
import io
import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import Any, BinaryIO, NamedTuple

from beam_events.accounting import WHOLE_INPUT, Measure, Origin, Reject, Tally
from beam_events.errors import CutShort, UnreadableInput
from beam_events.inputs.model import Block, Ending, Place
from beam_events.text import items
from beam_events.text.items import START, Boundary, Parser, Record
from beam_events.units import MIB
from beam_events.xml.batch import Batch, Original
from beam_events.xml.controls import holds_controls
from beam_events.xml.root import Root

_Item = Record | items.Reject
_NUL, _SYMBOL_FOR_NUL = b"&#x0;", b"&#x2400;"
_LOG = logging.getLogger("beam_events")


class _Start(NamedTuple):
    boundary: Boundary
    is_line_start: bool


class _Resume(NamedTuple):
    """What a reject keeps so that its text can be parsed again. The last four make a `Boundary`."""

    position: int
    is_oversize: bool
    offset: int
    line: int
    number: int
    state: str


@dataclass(frozen=True)
class TextFormat:
    parser: Parser
    keeps_short_records: bool = False
    """A record that only misses a `minMatch` is passed on as well as rejected, as Stroom's parser does."""
    block_size: int = MIB

    def encoding_of(self, head: bytes) -> str | None:
        return "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else None

    def blocks(self, content: BinaryIO) -> Iterator[Block]:
        tape = _Tape(content)
        if tape.skip(codecs.BOM_UTF8):
            yield Block(codecs.BOM_UTF8, 0)
        start, before, spans = _Start(START, True), None, list[tuple[int, int]]()
        try:
            for boundary in self.parser.survey(tape, spans.append, every=self.block_size):
                if boundary.open_ended and tape.failure:
                    raise tape.failure
                block = tape.cut(start, boundary.offset, spans)
                if boundary.open_ended and block.records:
                    block = block._replace(ending=self._ending(block, before))
                yield block
                start, before = _Start(boundary, block.data.endswith(b"\n")), block
        except CutShort as cut_short:
            if spans and not tape.failure:
                yield tape.cut(start, spans[-1][1], spans)
            raise tape.failure or cut_short from None
        if tape.failure:
            raise tape.failure

    def _ending(self, last: Block, before: Block | None) -> Ending:
        """A last record that fails, or has fewer fields than the one before it, is probably half written."""
        earlier = list(self._items(before))[-1:] if before else []
        item = next(reversed(list(self._items(last))), None)
        if not earlier:
            return Ending.OPEN
        is_whole = isinstance(item, Record) and _fields(item) >= _fields(earlier[0])
        return Ending.OPEN if is_whole else Ending.BROKEN

    def _items(self, block: Block) -> Iterator[_Item]:
        start: Boundary = block.context.boundary
        stream = io.BytesIO(block.data + block.following)
        with suppress(CutShort):  # the first pass has reported it
            yield from self.parser.read(stream, start, start.offset + len(block.data))

    def parse(self, block: Block, place: Place, origin: Origin, after: int) -> Iterator[Any]:
        start: _Start = block.context
        before = (b"\n" if start.is_line_start else b" ") + block.data
        found = [
            (item, _position(item, before[item.start - start.boundary.offset] == ord("\n")))
            for item in self._items(block)
            if item.number > after
        ]
        yield from self._sort_out(found, origin, {})
        # What a config matches and makes nothing of is accounted for too.
        dropped = block.records - max(0, after + 1 - place.record) - len(found)
        tally = Tally(origin.input_id)
        tally.add("", Measure.READ, dropped)
        tally.add("", Measure.NOT_SELECTED, dropped)
        yield tally

    def parse_again(self, rejects: list[Reject], origin: Origin) -> Iterator[Any]:
        found: list[tuple[_Item, int]] = []
        siblings: dict[int, tuple[tuple[int, int], ...]] = {}
        tally = Tally(origin.input_id)
        for reject in rejects:
            resume = _Resume(**json.loads(reject.resume))
            siblings[resume.position] = reject.delivered
            if resume.is_oversize:  # only its start was kept
                yield replace(reject, origin=origin)
                continue
            boundary = Boundary(resume.offset, resume.line, resume.number, resume.state)
            again = list(self.parser.reparse(reject.data, boundary))
            for item in again:
                at = item.start - boundary.offset
                own = (
                    _position(item, reject.data[at - 1 : at] == b"\n")
                    if item is not again[0]
                    else resume.position
                )
                found.append((item._replace(number=reject.record), own))
            tally.add("", Measure.READ, not again)
            tally.add("", Measure.NOT_SELECTED, not again)
            tally.add(WHOLE_INPUT, Measure.READ, max(0, len(again) - 1))
        yield from self._sort_out(found, origin, siblings)
        yield tally

    def _sort_out(
        self, found: Iterable[tuple[_Item, int]], origin: Origin, siblings: dict[int, Any]
    ) -> Iterator[Batch | Reject]:
        records: list[_Parsed] = []
        for item, position in found:
            delivered = siblings.get(position, ())
            if isinstance(item, Record):
                records.append(_Parsed(item.root, item, position, delivered))
                continue
            if item.is_only_short and self.keeps_short_records and not delivered:
                records.append(_Parsed(item.root, item, position, ()))
                delivered = ((0, 0),)
            yield Reject(
                origin,
                item.number,
                item.line,
                "read",
                item.reason,
                item.text,
                output=item.xml or None,
                resume=_resume(item, position),
                delivered=delivered,
            )
        for root, group in groupby(records, attrgetter("root")):
            same = list(group)
            xml = [each.item.xml for each in same]
            if _NUL in b"".join(xml):
                xml = _with_visible_nuls(same, origin)
            yield Batch(
                Root.of(root),
                xml,
                origin,
                [each.item.number for each in same],
                [each.item.line for each in same],
                has_controls=holds_controls(b"".join(xml)),
                originals=same,
            )


class _Parsed(NamedTuple):
    root: bytes
    item: _Item
    position: int
    delivered: tuple[tuple[int, int], ...]

    def original(self) -> Original:
        return Original(self.item.text, "", _resume(self.item, self.position))


def _with_visible_nuls(records: list[_Parsed], origin: Origin) -> list[bytes]:
    """No XML can hold U+0000. Rejecting the record would let whoever sent that character avoid the audit."""
    lines = [each.item.line for each in records if _NUL in each.item.xml]
    _LOG.warning(
        "%r, line %d: U+0000 is written as U+2400 (records: %d)", origin.source, lines[0], len(lines)
    )
    return [each.item.xml.replace(_NUL, _SYMBOL_FOR_NUL) for each in records]


def _resume(item: _Item, position: int) -> str:
    is_oversize = len(item.text) < item.end - item.start
    at = item.resume
    resume = _Resume(position, is_oversize, at.offset, at.line, at.number, at.state)
    return json.dumps(resume._asdict(), separators=(",", ":"))


def _position(item: _Item, follows_line_end: bool) -> int:
    """Names a record's place in a way that survives a change of config: by its line if it starts one."""
    return item.line if follows_line_end or item.text.startswith((b"\n", b"\r")) else -item.start


def _fields(item: _Item) -> int:
    return item.xml.count(b"<")


class _Tape:
    """Keeps what the parser has read until it is cut into a block. A failure reads as the end of the input."""

    def __init__(self, content: BinaryIO) -> None:
        self.failure: UnreadableInput | None = None
        self._content = content
        self._kept = bytearray()
        self._unread = b""

    def skip(self, prefix: bytes) -> bool:
        head = self._content.read(len(prefix))
        self._unread = b"" if head == prefix else head
        return head == prefix

    def read(self, size: int, /) -> bytes:
        data, self._unread = self._unread, b""
        try:
            data = data or self._content.read(size)
        except CutShort as failure:
            self.failure = failure
        self._kept += data
        return data

    def cut(self, start: _Start, end: int, spans: list[tuple[int, int]]) -> Block:
        """Takes the spans with it."""
        offset = start.boundary.offset
        data = bytes(self._kept[: end - offset])
        del self._kept[: end - offset]
        within = [(first - offset, last - offset) for first, last in spans]
        spans.clear()
        return Block(data, len(within), start, bytes(self._kept), within)
