"""Runs a module with a fault at its Nth change to the disk: python -m tests.faults kill|full N MODULE ARGS..."""

import errno
import itertools
import os
import runpy
import signal
import sys

_CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.link", "os.truncate"}
_FREES_SPACE = {"os.remove", "os.rmdir"}


def _install(fault, at_step):
    from beam_events import disk

    steps = itertools.count(1)

    def step(name):
        if next(steps) < at_step:
            return
        if fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        elif name not in _FREES_SPACE:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def audit(name, arguments):
        if name == "open":
            path, _, flags = arguments
            if (
                not isinstance(path, int)
                and flags & (os.O_WRONLY | os.O_RDWR)
                and "__pycache__" not in str(path)
            ):
                step(name)
        elif name in _CHANGES and "__pycache__" not in str(arguments[0]):
            step(name)

    def stepping(function):
        return lambda *arguments: (step(function.__name__), function(*arguments))[1]

    # Python raises no audit event for these two.
    os.fsync, disk.rename_new = stepping(os.fsync), stepping(disk.rename_new)
    sys.addaudithook(audit)


if __name__ == "__main__":
    import apache_beam  # noqa: F401  # what it writes while it loads is no step of ours

    _, fault, at_step, module, *arguments = sys.argv
    _install(fault, int(at_step))
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)
