"""Whether a program may still write to a file."""

import fcntl
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

# A lease knows nothing of the writers on other machines.
_SHARED_FILE_SYSTEMS = (
    "nfs",
    "cifs",
    "smb",
    "fuse",
    "9p",
    "virtiofs",
    "ceph",
    "lustre",
    "gpfs",
    "gfs",
    "ocfs",
)


def may_grow(path: str, quiet_seconds: float) -> bool:
    """Where the system cannot say, a file counts as finished once it is `quiet_seconds` old."""
    has_writer = _has_writer(path)
    return time.time() - os.stat(path).st_mtime < quiet_seconds if has_writer is None else has_writer


def _has_writer(path: str) -> bool | None:
    """Linux grants a read lease only while no process has the file open for writing."""
    if not hasattr(fcntl, "F_SETLEASE"):
        return None
    with suppress(OSError), open(path, "rb") as file:  # such as another user's file
        if _file_system(os.fstat(file.fileno()).st_dev).startswith(_SHARED_FILE_SYSTEMS):
            return None
        # A writer that opens the file just now would send us SIGIO, which kills. This signal is ignored.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return True
        return False
    return None


def _file_system(device: int) -> str:
    number = f"{os.major(device)}:{os.minor(device)}".encode()
    mounts = (line.split() for line in Path("/proc/self/mountinfo").read_bytes().splitlines())
    return next((mount[mount.index(b"-") + 1].decode() for mount in mounts if mount[2] == number), "")
