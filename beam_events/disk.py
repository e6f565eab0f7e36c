"""File operations that hold through a crash or a power cut."""

import ctypes
import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from beam_events.units import MIB

_AT_FDCWD, _RENAME_NOREPLACE = -100, 1
_renameat2 = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)


def sync_file(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())


def write_through(file: IO[bytes]) -> None:
    """Flushes what is written so far, and frees its cached pages for what follows.

    Taking fresh pages for a whole file costs more than writing it, and would push other files out of memory.
    """
    sync_file(file)
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path, mode: int | None = None) -> None:
    """Makes `folder` and its missing parents. Only those that it makes get `mode`."""
    if not folder.is_dir():
        make_folder(folder.parent, mode)
        folder.mkdir(exist_ok=True)
        if mode is not None:
            folder.chmod(mode)
        sync_folder(folder.parent)


def rename_new(source: Path, target: Path) -> None:
    """Renames in one step, or raises FileExistsError. A link and an unlink would be two steps."""
    if _renameat2:
        if _renameat2(_AT_FDCWD, os.fsencode(source), _AT_FDCWD, os.fsencode(target), _RENAME_NOREPLACE) == 0:
            return
        if (code := ctypes.get_errno()) not in (errno.EINVAL, errno.ENOSYS):
            raise OSError(code, os.strerror(code), str(target))
    # Without the kernel's help, only our own lock keeps other writers out of the gap.
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
    os.rename(source, target)


def read_span(path: str, offset: int, size: int) -> Iterator[bytes]:
    descriptor, end = os.open(path, os.O_RDONLY), offset + size
    try:
        while offset < end:
            chunk = os.pread(descriptor, min(end - offset, MIB), offset)
            if not chunk:
                raise OSError(errno.EIO, "a staged file is shorter than was recorded", path)
            offset += len(chunk)
            yield chunk
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: Path, wait: bool) -> Iterator[None]:
    """Holds a lock that the system frees when the process dies. Raises BlockingIOError if it may not wait."""
    make_folder(path.parent)
    with open(path, "ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


def open_privately(path: str, flags: int) -> int:
    """An `opener` for files that hold events before they have their final permissions."""
    return os.open(path, flags, 0o600)
