"""The ledger's files: numbered entries in immutable Avro files, named for the first and the last in each."""

import os
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import fastavro

from beam_events import disk
from beam_events.errors import RunFailed
from beam_events.ledger.entries import SCHEMA, VERSION, Record

_NAME = re.compile(r"(\d{12})-(\d{12})\.avro")
_VERSION_KEY = "beam_events.ledger.version"
_MERGE = 64
"""Every 64 entries become one file, and so on upwards, so that a long history opens quickly."""


class _Segment(NamedTuple):
    first: int
    last: int


class Log:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self, after: int = 0) -> Iterator[tuple[int, Record]]:
        """Each entry with its number. Needs no lock."""
        while covering := [each for each in self._segments() if each.last > after]:
            try:
                while covering:
                    segment = min(covering, key=lambda each: (max(each.first, after + 1), -each.last))
                    if segment.first > after + 1:
                        if any(each.first <= after + 1 <= each.last for each in self._segments()):
                            break  # the listing crossed a merge
                        raise RunFailed(
                            f"the ledger in {self._folder} lacks entry {after + 1}; restore it from a backup"
                        )
                    yield from enumerate(
                        islice(self._records(segment), after + 1 - segment.first, None), after + 1
                    )
                    after = segment.last
                    covering = [each for each in covering if each.last > after]
            except FileNotFoundError:
                continue  # merged meanwhile

    def append(self, number: int, record: Record) -> None:
        """The caller holds the commit lock."""
        self._write(_Segment(number, number), [record])
        span = 1
        while number % (span * _MERGE) == 0:
            span *= _MERGE
        if span > 1:
            merged = _Segment(number - span + 1, number)
            self._write(merged, (record for _, record in self.read(merged.first - 1)))
            for segment in self._segments():
                if segment.first >= merged.first and segment != merged:
                    self._path(segment).unlink()

    def _segments(self) -> list[_Segment]:
        names = os.listdir(self._folder) if self._folder.is_dir() else ()
        return [_Segment(int(match[1]), int(match[2])) for match in map(_NAME.fullmatch, names) if match]

    def _path(self, segment: _Segment) -> Path:
        return self._folder / f"{segment.first:012}-{segment.last:012}.avro"

    def _records(self, segment: _Segment) -> Iterator[Record]:
        path, count = self._path(segment), 0
        with open(path, "rb") as file:
            try:
                reader = fastavro.reader(file, return_record_name=True)
                if (version := int(reader.metadata[_VERSION_KEY])) > VERSION:
                    raise RunFailed(f"{path} has ledger format {version}; this release reads up to {VERSION}")
                for record in reader:
                    count += 1
                    yield record  # type: ignore[misc]
            except (ValueError, EOFError, KeyError, IndexError, zlib.error) as error:
                raise RunFailed(f"{path} is damaged ({error}); restore it from a backup") from error
        if count != segment.last - segment.first + 1:
            raise RunFailed(f"{path} is damaged (it is cut short); restore it from a backup")

    def _write(self, segment: _Segment, records: Iterable[Record]) -> None:
        disk.make_folder(self._folder)
        draft = self._folder / "draft"
        with open(draft, "wb") as file:
            metadata = {_VERSION_KEY: str(VERSION)}
            fastavro.writer(file, SCHEMA, records, "deflate", metadata=metadata, codec_compression_level=1)
            disk.sync_file(file)
        disk.rename_new(draft, self._path(segment))
        disk.sync_folder(self._folder)
