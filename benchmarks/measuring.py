"""Times a whole process, and watches the memory of all the processes that it starts."""

import statistics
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

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_mb:,.0f} MB"


class Row(NamedTuple):
    """One line of the table: the median times, and the highest peaks, of runs that took turns."""

    case: str
    peer: str
    theirs: Measured
    ours: Measured
    ratio: float
    goal: float | None = None

    @staticmethod
    def of(case: str, peer: str, theirs: Sequence[Measured], ours: Sequence[Measured]) -> "Row":
        sides = (
            Measured(statistics.median(run.seconds for run in side), max(run.peak_mb for run in side))
            for side in (theirs, ours)
        )
        ratios = (other.seconds / own.seconds for other, own in zip(theirs, ours, strict=True))
        return Row(case, peer, *sides, statistics.median(ratios))

    def __str__(self) -> str:
        times = map(str, (self.theirs, self.ours))
        cells = (self.case, self.peer, *times, f"**{self.ratio:.2f}**", f"{self.goal or ''}")
        return f"| {' | '.join(cells)} |"


HEADING = "| Case | Peer | The peer | beam-events | Times as fast | Goal |\n|---|---|---|---|---|---|"


def measure(command: Sequence[object], statuses: Sequence[int] = (0,), **options: object) -> Measured:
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
    if status not in statuses:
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
