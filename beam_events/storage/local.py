"""Files on this machine's disks and mounts."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, BinaryIO

from beam_events import disk
from beam_events.storage.interface import Compressor, Piece, Span
from beam_events.storage.places import is_remote
from beam_events.units import MIB

_FLUSH_EVERY = 16 * MIB


class LocalStorage:
    has_locks = True
    joins_files = False

    def __init__(self, chunks_of: Callable[[Iterable[Piece]], Iterator[bytes]]) -> None:
        self._chunks_of = chunks_of

    def open(self, path: str, version: str = "") -> BinaryIO:
        return open(path, "rb")

    def read_span(self, span: Span) -> Iterator[bytes]:
        return disk.read_span(span.path, span.offset, span.size)

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def is_file(self, path: str) -> bool:
        return os.path.isfile(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def volume(self, folder: str) -> int:
        return os.stat(folder).st_dev

    def names(self, folder: str) -> dict[str, str]:
        return dict.fromkeys(os.listdir(folder) if os.path.isdir(folder) else (), "")

    def files_under(self, folder: str) -> list[str]:
        return [str(path) for path in sorted(Path(folder).rglob("*")) if path.is_file()]

    def write(self, path: str, data: bytes) -> None:
        if not Path(path).parent.is_dir():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(data)

    @contextmanager
    def creating(self, path: str, is_private: bool = False) -> Iterator[IO[bytes]]:
        """The caller holds a lock, so one draft in each folder will do."""
        draft = Path(path).with_name("draft")
        disk.make_folder(draft.parent)
        with open(draft, "wb", opener=disk.open_privately if is_private else None) as file:
            yield file
            disk.sync_file(file)
        disk.rename_new(draft, Path(path))
        disk.sync_folder(draft.parent)

    def spooling(self, path: str) -> AbstractContextManager[IO[bytes]]:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return open(path, "xb", MIB, opener=disk.open_privately)

    def reserve(self, path: str, is_private: bool) -> None:
        Path(path).touch(0o600 if is_private else 0o666, exist_ok=False)

    def assemble(
        self, path: str, pieces: Iterable[Piece], compress: Compressor | None = None, mode: int | None = None
    ) -> str:
        with open(path, "wb", MIB // 2) as file:
            with compress(file) if compress else nullcontext(file) as content:
                unflushed = 0
                for chunk in self._chunks_of(pieces):
                    content.write(chunk)
                    if (unflushed := unflushed + len(chunk)) > _FLUSH_EVERY:
                        disk.write_through(file)
                        unflushed = 0
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            disk.sync_file(file)
        return ""

    def rename_new(self, source: str, target: str, version: str = "") -> None:
        if is_remote(target):
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV), target)
        disk.rename_new(Path(source), Path(target))

    def remove(self, *paths: str) -> None:
        for path in paths:
            Path(path).unlink(missing_ok=True)

    def remove_folder(self, folder: str, with_files: bool = False) -> None:
        if with_files:
            shutil.rmtree(folder, ignore_errors=True)
        else:
            with suppress(OSError):
                os.rmdir(folder)

    def make_folder(self, folder: str, mode: int | None = None) -> None:
        disk.make_folder(Path(folder), mode)

    def sync_folder(self, folder: str) -> None:
        disk.sync_folder(Path(folder))

    def run_lock(self, path: str) -> AbstractContextManager[None]:
        return disk.locked(Path(path), wait=False)
