"""Recognises a local file under a new name."""

import ctypes
import os
import struct

_AT_FDCWD, _STATX_BTIME, _STATX_SIZE, _BIRTH_TIME_AT = -100, 0x800, 256, 80
_statx = getattr(ctypes.CDLL(None), "statx", None)


def identity_of(path: str, status: os.stat_result) -> str:
    """The inode, and its time of birth where the system keeps one: a new file often gets an old inode."""
    answer = ctypes.create_string_buffer(_STATX_SIZE)
    if _statx and _statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, answer) == 0:
        seconds, nanoseconds = struct.unpack_from("qI", answer, _BIRTH_TIME_AT)
        return f"{status.st_ino}:{seconds}.{nanoseconds:09}"
    return f"{status.st_ino}:{getattr(status, 'st_birthtime', 0)}"
