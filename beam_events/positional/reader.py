"""Positional files as an input format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from beam_events.accounting import WHOLE_INPUT, Measure, Origin, Reject, Tally
from beam_events.errors import UnreadableInput
from beam_events.inputs.model import Block, Place
from beam_events.positional.cutter import BLOCK_BYTES, cut_blocks
from beam_events.positional.layout import Layout
from beam_events.positional.parser import Parsed, parse_each, parse_records
from beam_events.positional.values import BLANKS
from beam_events.rows.batch import RowBatch

_BLANKS = BLANKS.encode()


@dataclass(frozen=True)
class PositionalFormat:
    """A reject's context is the encoding that its data was turned into UTF-8 from, if it was."""

    layout: Layout
    is_growing: bool = False
    """A writer may still add to the last record, which is therefore left for a later reading."""
    block_bytes: int = BLOCK_BYTES

    def encoding_of(self, head: bytes) -> str | None:
        return self.layout.transcode_from

    def blocks(self, content: BinaryIO) -> Iterator[Block]:
        """Also parses until one record fits, and raises UnreadableInput if none does."""
        fits, first_bad = False, None
        for block in cut_blocks(content, self.layout, self.block_bytes, self.is_growing):
            if block.records and not fits:
                parsed = parse_records(block.data, self.layout, first_line=block.context)
                fits = parsed.rows.num_rows > 0
                first_bad = first_bad or next(iter(parsed.bad), None)
            yield block
        if first_bad and not fits:
            example = f"line {first_bad.line}: {first_bad.reason}"
            raise UnreadableInput(f"no line fits, so the layout or its encoding is probably wrong; {example}")

    def parse(self, block: Block, place: Place, origin: Origin, after: int) -> Iterator[RowBatch | Reject]:
        parsed = parse_records(block.data, self.layout, place.record, block.context)
        assert parsed.rows.num_rows + len(parsed.bad) == block.records, (
            "both passes must find the same records"
        )
        return self._sort_out(parsed, origin, after)

    def parse_again(self, rejects: list[Reject], origin: Origin) -> Iterator[RowBatch | Reject]:
        records, lines = np.array([(reject.record, reject.line) for reject in rejects]).T
        texts = [self._as_read_now(reject) for reject in rejects]
        return self._sort_out(parse_each(texts, self.layout, records, lines), origin)

    def parse_lines(
        self, lines: Sequence[str | bytes], origin: Origin
    ) -> Iterator[RowBatch | Reject | Tally]:
        """For lines that come from no file of ours. Each is one record, unless it is blank."""
        texts = {}
        count = 0
        for line in lines:
            text = self._as_block_text(line)
            if text is None:
                count += 1
                data = str(line).encode(errors="surrogatepass")
                yield Reject(
                    origin, count, count, "read", f"cannot be written in {self.layout.encoding}", data
                )
            elif text.strip(_BLANKS):
                count += 1
                texts[count] = text
        numbers = np.fromiter(texts, np.intp)
        yield from self._sort_out(parse_each(list(texts.values()), self.layout, numbers, numbers), origin)
        tally = Tally(origin.input_id)
        tally.add(WHOLE_INPUT, Measure.READ, count)
        yield tally

    def _sort_out(self, parsed: Parsed, origin: Origin, after: int = 0) -> Iterator[RowBatch | Reject]:
        context = self.layout.transcode_from or ""
        # A record that only one destination lacks must not turn into a reject of them all.
        destination = origin.replay.destination if origin.replay else WHOLE_INPUT
        for bad in parsed.bad:
            if bad.record > after:
                yield Reject(origin, bad.record, bad.line, "read", bad.reason, bad.data, destination, context)
        batch = RowBatch(parsed.rows, origin, parsed.records, parsed.lines, parsed.originals, context)
        if batch := batch.after(after):
            yield batch

    def _as_block_text(self, line: str | bytes) -> bytes | None:
        if isinstance(line, bytes):
            line = line.decode(self.layout.encoding, "surrogateescape")
        text = line.removeprefix("\ufeff").rstrip("\r\n\x1a")
        try:
            return text.encode(self.layout.block_encoding, "surrogateescape")
        except UnicodeEncodeError:
            return None

    def _as_read_now(self, reject: Reject) -> bytes:
        """The fix for a reject may be the layout's encoding, which applies to the file's own bytes."""
        before, now, data = reject.context, self.layout.transcode_from or "", reject.data
        if before != now:
            try:
                data = (
                    data.decode(errors="surrogatepass").encode(before, "surrogateescape") if before else data
                )
                data = data.decode(now, "surrogateescape").encode(errors="surrogatepass") if now else data
            except UnicodeError:
                return reject.data
        return data
