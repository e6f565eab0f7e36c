"""Times a whole process, and watches the memory of all the processes that it starts."""

import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Measured(NamedTuple):
    seconds: float
    peak_mb: float
    """The largest sum of the resident sizes of the process and its descendants. Linux only."""


def measure(command: Sequence[object], **options: object) -> Measured:
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), **{"stdout": subprocess.DEVNULL, **options})
    peak, ended = 0.0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not ended.wait(0.05):
            peak = max(peak, resident_mb(process.pid))

    threading.Thread(target=watch, daemon=True).start()
    status = process.wait()
    ended.set()
    if status:
        raise SystemExit(f"{' '.join(map(str, command))} exited with status {status}")
    return Measured(time.perf_counter() - start, peak)


def resident_mb(pid: int) -> float:
    return sum(_resident_kb(pid)) / 1024


def _resident_kb(pid: int) -> Iterator[int]:
    with suppress(OSError):  # it has just ended
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        yield from (int(line.split()[1]) for line in lines if line.startswith("VmRSS"))
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in (thread / "children").read_text().split():
                yield from _resident_kb(int(child))
