"""Staged parts: runs of encoded records on disk, described in a few bytes so that only names are shuffled."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import IO, NamedTuple

from beam_events.ledger.traces import ROW_SIZE, Rows, as_rows
from beam_events.storage import Span, chunks_of

_LENGTH_SIZE = array("I").itemsize


class Group(NamedTuple):
    """Records may share a file only if they agree in all of this."""

    destination: str | None
    """None for the rejects."""
    format: str
    header: bytes = b""
    footer: bytes = b""
    window_start: int | None = None
    window_end: int | None = None
    is_translation: bool = False
    """The records' traces are this job's own, and did not come with its input."""
    has_trailer: bool = False
    """The traces are written after the footer."""


class Part(NamedTuple):
    source: str
    first_record: int
    path: str
    offset: int
    size: int
    records: int
    lengths_at: int
    """Where the length of each record is kept. It is read only if a file must roll inside this part."""
    traces_at: int | None = None
    own_file: Span | None = None
    """Where the records are instead of `path`, if a bucket is to join them without their being read again."""

    @property
    def span(self) -> Span:
        if not self.own_file:
            return Span(self.path, self.offset, self.size)
        return Span(self.own_file.path, self.offset, self.size, is_whole=self.size == self.own_file.size)

    def traces(self) -> Rows:
        return as_rows(b"" if self.traces_at is None else self._read(self.traces_at, ROW_SIZE))

    def lengths(self) -> "array[int]":
        return array("I", self._read(self.lengths_at, _LENGTH_SIZE))

    def _read(self, offset: int, size_of_each: int) -> bytes:
        return b"".join(chunks_of([Span(self.path, offset, self.records * size_of_each)]))

    def cut(
        self, max_size: int, max_records: int, at_least: int, extra: int = 0
    ) -> tuple["Part | None", "Part | None"]:
        """As many whole records as fit if each takes `extra` bytes more, and the rest."""
        if self.size + extra * self.records <= max_size and self.records <= max_records:
            return self, None
        lengths = self._replace(records=min(self.records, max_records)).lengths()
        count = max(at_least, bisect_right(list(accumulate(each + extra for each in lengths)), max_size))
        if count in (0, self.records):
            return (self, None) if count else (None, self)
        return self._split(count, sum(lengths[:count]))

    def without(self, unwanted: Iterable[bool]) -> Iterator["Part"]:
        """The runs of records for which `unwanted` is false."""
        lengths, rest, done = self.lengths(), self, 0
        for is_unwanted, run in groupby(unwanted):
            count = len(list(run))
            piece, rest = rest._split(count, sum(lengths[done : done + count]))
            done += count
            if not is_unwanted:
                yield piece

    def _split(self, count: int, size: int) -> tuple["Part", "Part"]:
        return self._replace(size=size, records=count), self._replace(
            offset=self.offset + size,
            size=self.size - size,
            records=self.records - count,
            lengths_at=self.lengths_at + count * _LENGTH_SIZE,
            traces_at=None if self.traces_at is None else self.traces_at + count * ROW_SIZE,
        )


def traces_of(parts: Iterable[Part]) -> Rows:
    return as_rows(b"".join(part.traces().tobytes() for part in parts))


def write_part(
    file: IO[bytes],
    path: str,
    source: str,
    first_record: int,
    data: Iterable[bytes | memoryview],
    lengths: Sequence[int],
    traces: bytes = b"",
) -> Part:
    offset = file.tell()
    file.writelines(data)
    end = file.tell()
    traces_at = end + _LENGTH_SIZE * len(lengths) if traces else None
    file.write(array("I", lengths))
    file.write(traces)
    return Part(source, first_record, path, offset, end - offset, len(lengths), end, traces_at)
