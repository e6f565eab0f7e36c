"""Deals inputs out to the workers. Small ones go together, since each element and each scan has a fixed cost."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from beam_events.inputs.model import InputFile, Receipt
from beam_events.inputs.rounds import packed
from beam_events.inputs.survey import FileReader, Range

_FEWEST_LOTS = 32


class Share(NamedTuple):
    ranges: Sequence[Range]
    receipts: Sequence[Receipt] = ()

    def read(self, reader: FileReader) -> Iterator[Any]:
        yield from reader.read(*self.ranges)
        yield from self.receipts


class Lot(NamedTuple):
    """The files that one worker surveys at a time."""

    files: Sequence[InputFile]
    fraction: float
    """Of all the bytes that are to be read."""

    def read(self, reader: FileReader) -> Iterator[Any]:
        for share in _surveyed(self, reader):
            yield from share.read(reader)


def in_lots(files: Sequence[InputFile], reader: FileReader) -> Iterator[Lot]:
    total = sum(map(_size, files)) or 1
    for some in packed(files, _size, min(reader.small_size, total // _FEWEST_LOTS)):
        yield Lot(some, sum(map(_size, some)) / total)


def divided(lot: Lot, reader: FileReader) -> Sequence[Share | Lot]:
    """Many small files are a share as they stand, so one worker makes both passes over them."""
    return [lot] if len(lot.files) > 1 else _surveyed(lot, reader)


def _surveyed(lot: Lot, reader: FileReader) -> list[Share]:
    # Where other files keep the workers busy, dividing a compressed one only repeats its decompression.
    reader = replace(reader, unseekable_ranges=max(1, round(reader.unseekable_ranges * lot.fraction)))
    surveys = [reader.survey(file) for file in lot.files]
    ranges = (each for found, _ in surveys for each in found)
    *others, last = list(packed(ranges, _content_size, reader.small_size)) or [[]]
    # Elements are dealt out in turn, so receipts of their own could leave one worker with every range.
    return [*map(Share, others), Share(last, [receipt for _, receipt in surveys])]


def _size(file: InputFile) -> int:
    return file.size


def _content_size(part: Range) -> int:
    return sum(block.size for block in part.blocks)
