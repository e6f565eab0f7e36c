"""Staged parts: runs of encoded records on disk, described in a few bytes so that only names are shuffled."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import IO, NamedTuple

from beam_events.disk import read_span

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


class Part(NamedTuple):
    source: str
    first_record: int
    path: str
    offset: int
    size: int
    records: int
    lengths_at: int
    """Where the length of each record is kept. It is read only if a file must roll inside this part."""

    def lengths(self) -> "array[int]":
        return array("I", b"".join(read_span(self.path, self.lengths_at, self.records * _LENGTH_SIZE)))

    def cut(self, max_size: int, max_records: int, at_least: int) -> tuple["Part | None", "Part | None"]:
        """As many whole records as fit, and the rest."""
        if self.size <= max_size and self.records <= max_records:
            return self, None
        count = min(self.records, max_records)
        ends = list(accumulate(self._replace(records=count).lengths()))
        count = max(at_least, bisect_right(ends, max_size))
        if count in (0, self.records):
            return (self, None) if count else (None, self)
        size = ends[count - 1]
        return self._replace(size=size, records=count), self._replace(
            offset=self.offset + size,
            size=self.size - size,
            records=self.records - count,
            lengths_at=self.lengths_at + count * _LENGTH_SIZE,
        )


def write_part(
    file: IO[bytes], source: str, first_record: int, data: Iterable[bytes], lengths: Sequence[int]
) -> Part:
    offset = file.tell()
    file.writelines(data)
    end = file.tell()
    file.write(array("I", lengths))
    return Part(source, first_record, str(file.name), offset, end - offset, len(lengths), end)
