"""Gives a file its names, and writes it in full under the open one."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from beam_events import disk
from beam_events.delivery import avro_frames, names
from beam_events.delivery.compression import COMPRESSORS
from beam_events.delivery.parts import Group, Part, traces_of
from beam_events.delivery.settings import Delivery, FileSettings
from beam_events.ledger import traces
from beam_events.ledger.entries import Published
from beam_events.ledger.state import Ledger
from beam_events.units import MIB

_FLUSH_EVERY = 16 * MIB


@dataclass(frozen=True)
class PlannedFile:
    group: Group
    parts: Sequence[Part]
    settings: FileSettings
    staged: Path
    finished: Path

    def published(self) -> Published:
        editions = traces.editions_in(traces_of(self.parts)) if self.group.is_translation else ()
        records = sum(part.records for part in self.parts)
        return Published(
            str(self.staged), str(self.finished), self.group.destination, records, tuple(sorted(editions))
        )

    def write(self) -> None:
        mode, compression = self.settings.mode, self.settings.compression
        with open(self.staged, "wb") as file:
            with COMPRESSORS[compression](file) if compression else nullcontext(file) as content:
                flushed = 0
                for chunk in self._chunks():
                    content.write(chunk)
                    if file.tell() - flushed > _FLUSH_EVERY:
                        disk.write_through(file)
                        flushed = file.tell()
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            disk.sync_file(file)

    def _chunks(self) -> Iterator[bytes]:
        yield self.group.header
        for part in self.parts:
            is_framed = self.group.format == "avro"
            before, after = (
                avro_frames.block_frame(self.group.header, part.records, part.size)
                if is_framed
                else (b"", b"")
            )
            yield before
            yield from disk.read_span(part.path, part.offset, part.size)
            yield after
        yield self.group.footer
        if self.group.has_trailer:
            yield from traces.trailer(traces_of(self.parts))


class Namer:
    """Chooses names that no file has, and that none has had, for the files of one commit."""

    def __init__(self, delivery: Delivery, ledger: Ledger, now: float) -> None:
        self._delivery, self._ledger = delivery, ledger
        self._now = int(now * 1000)
        self._next_ms: dict[tuple[str | None, int], int] = {}
        self._named = Counter(ledger.files_published)
        self._taken: set[Path] = set()
        self._variations: dict[Path, Iterator[str]] = {}

    def plan(self, group: Group, parts: Sequence[Part]) -> PlannedFile:
        destination, settings = group.destination, self._delivery.settings(group.destination)
        path = settings.output_paths[self._named[destination] % len(settings.output_paths)]
        self._named[destination] += 1
        clock = (destination, self._now if group.window_start is None else group.window_start)
        while True:
            ms = self._next_ms.get(clock, clock[1])
            self._next_ms[clock] = ms + 1
            variables = names.file_variables(destination or "", parts[0].source, ms)
            # The "." keeps a relative path relative when it starts with a variable that is empty.
            folder = self._delivery.base(destination) / names.fill(os.path.join(".", path), variables)
            open_name = names.fill(settings.file_name, variables)
            rolled_name = names.fill(
                settings.rolled_file_name, variables | names.open_name_variables(open_name)
            )
            # With the time in the name, the next millisecond keeps the name in the expected form.
            if "${ms}" not in settings.rolled_file_name or self._is_free(folder / rolled_name):
                finished = self._take(folder / rolled_name)
                return PlannedFile(group, parts, settings, self._take(folder / open_name), finished)

    def _take(self, wanted: Path) -> Path:
        candidates = self._variations.setdefault(wanted, names.variations(wanted.name))
        path = next(path for name in candidates if self._is_free(path := wanted.with_name(name)))
        self._taken.add(path)
        return path

    def _is_free(self, path: Path) -> bool:
        return not (path in self._taken or self._ledger.has_published(path) or os.path.lexists(path))
