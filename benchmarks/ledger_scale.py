#!/usr/bin/env python3
"""Time the commands on a large ledger, and watch the memory of a long watch. Results are checked first."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path

from measuring import measure, resident_mb

EXAMPLE = Path(str(files("pipelines") / "examples" / "multigeo"))
COMMAND = [sys.executable, "-m", "pipelines.cli"]


def write_input(path: Path, number: int, valid: bool = True) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        '<Events xmlns="event-logging:3"><Event><EventTime><TimeCreated>2026-03-01T09:00:00Z</TimeCreated>'
        f"</EventTime><EventSource><Client><HostName>pc{number}</HostName><Port>{80 if valid else 'none'}</Port>"
        "<Location><Country>AUS</Country></Location></Client></EventSource>"
        "<EventDetail><TypeId>Logon</TypeId></EventDetail></Event></Events>"
    )


def forward(folder: Path) -> list[object]:
    routes = f"--routes=AUS={EXAMPLE / 'aus.xsl'},GBR={EXAMPLE / 'gbr.xsl'}"
    places = [f"--input={folder / 'in'}", f"--output={folder / 'out'}", f"--schema={EXAMPLE / 'events.xsd'}"]
    return [sys.executable, "-m", "pipelines.multigeo", routes, *places]


def check_delivered(folder: Path, expected: int) -> None:
    found = sum(path.read_bytes().count(b"</Event>") for path in (folder / "out/AUS").glob("*.ready"))
    if found != expected:
        sys.exit(f"{found} events were delivered, not {expected}")


def large_ledger(folder: Path, inputs: int) -> None:
    for number in range(inputs):
        write_input(folder / f"in/{number // 1000}/{number}.xml", number, valid=number % 20 > 0)
    rejected, output = len(range(0, inputs, 20)), f"--output={folder / 'out'}"
    for name, command, delivered in (
        (f"first run on {inputs:,} inputs", forward(folder), inputs - rejected),
        ("run that finds nothing new", forward(folder), inputs - rejected),
        ("status", [*COMMAND, "status", output], inputs - rejected),
        ("errors", [*COMMAND, "errors", output], inputs - rejected),
        (f"reprocess {rejected:,} inputs", [*COMMAND, "reprocess", output, "--schema=none"], inputs),
    ):
        measured = measure(command, stderr=subprocess.DEVNULL)
        check_delivered(folder, delivered)
        print(f"{name}: {measured.seconds:.1f} s in {measured.peak_mb:.0f} MB", flush=True)


def long_watch(folder: Path, cycles: int) -> None:
    """One new file in each cycle, which is removed once it is committed."""
    summary = folder / "summary.json"
    (folder / "in").mkdir(parents=True)
    fast = ["--watch", "--poll=1ms", "--settle=0", "--frequency=10s", f"--summary={summary}"]
    process = subprocess.Popen(
        [*forward(folder), *fast], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    sizes, start = [], time.perf_counter()
    try:
        for cycle in range(1, cycles + 1):
            write_input(folder / "next.xml", cycle)
            path = (folder / "next.xml").rename(folder / f"in/{cycle}.xml")
            while records_read(summary) < cycle:
                if process.poll() is not None:
                    sys.exit("the job stopped")
                time.sleep(0.002)
            path.unlink()
            if cycle % (cycles // 6) == 0:
                sizes.append(f"{resident_mb(process.pid):.0f}")
    finally:
        process.terminate()
        process.wait()
    check_delivered(folder, cycles)
    print(
        f"{cycles:,} watch cycles in {time.perf_counter() - start:.0f} s; MB after each sixth: {', '.join(sizes)}"
    )


def records_read(summary: Path) -> int:
    try:
        return json.loads(summary.read_text())["read"]
    except (FileNotFoundError, ValueError):
        return 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=int, default=100_000)
    parser.add_argument("--cycles", type=int, default=3600, help="an hour's worth, at the default poll")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.inputs:
            large_ledger(Path(scratch, "ledger"), args.inputs)
        if args.cycles:
            long_watch(Path(scratch, "watch"), args.cycles)


if __name__ == "__main__":
    main()
