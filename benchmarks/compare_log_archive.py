#!/usr/bin/env python3
"""Times `python -m pipelines.log_archive` beside pandas on the same lines, as whole processes.

Needs pandas, the `test` extra and PostgreSQL's programs; it starts a server of its own on loopback. Every
result is checked against the generated lines first, so a wrong one gets no figure.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LAYOUT = ROOT / "pipelines/examples/log_archive/layout.yaml"
NAMES = ["logged_at", "level", "source", "message"]
WORDS = "order user payment stock session invoice export login timed out failed placed for after of".split()
AS_TEXT = "SELECT substr(CAST(logged_at AS TEXT), 1, 19), level, source, message FROM logs"


def checksum(rows: Iterable[Iterable[object]]) -> int:
    """The same for the same rows in any order."""
    return sum(zlib.crc32("|".join(map(str, row)).encode()) for row in rows)


def write_lines(path: Path, count: int, seed: int) -> int:
    chance, total = random.Random(seed), 0
    with open(path, "w") as file:
        for _ in range(count):
            at = datetime(2007, 1, 1) + timedelta(seconds=chance.randrange(600_000_000))
            level, source = chance.choice(["info", "warning", "error"]), f"S{chance.getrandbits(20):X}"
            message = " ".join(
                [*chance.choices(WORDS, k=chance.randint(2, 8)), f"{chance.getrandbits(40):x}"]
            )
            file.write(f"{at:%d-%m-%Y %H:%M:%S} {level:<8}{source:<7}{message}\n")
            total += checksum([(at, level, source, message)])
    return total


def parse_with_product(path: str, target: str) -> None:
    from beam_events.positional import PositionalFormat, load_layout, parse_records

    layout, total = load_layout(LAYOUT), 0
    with open(path, "rb") as file:
        for block in PositionalFormat(layout).blocks(file):
            rows = parse_records(block.data, layout).rows
            total += checksum(zip(*rows.to_pydict().values(), strict=True)) if target == "check" else 0
    print(total)


def run_pandas(path: str, target: str) -> None:
    import pandas as pd

    frame = pd.read_fwf(path, colspecs=[(0, 20), (20, 28), (28, 35), (35, None)], names=NAMES, dtype=str)
    frame["logged_at"] = pd.to_datetime(frame["logged_at"], format="%d-%m-%Y %H:%M:%S")
    if target == "check":
        print(checksum(frame.itertuples(index=False)))
    elif target.startswith("sqlite:"):
        import sqlite3  # quicker than through SQLAlchemy

        frame.to_sql(
            "logs", sqlite3.connect(target.removeprefix("sqlite:///")), index=False, chunksize=100_000
        )
    elif target != "parse":
        frame.to_sql("logs", with_driver(target), index=False, chunksize=100_000)


def with_driver(url: str) -> str:
    return url.replace("postgresql:", "postgresql+psycopg:")


def table_checksum(url: str) -> int:
    """Also drops the table, for the next run."""
    import sqlalchemy as sa

    with sa.create_engine(with_driver(url), poolclass=sa.NullPool).begin() as connection:
        total = checksum(connection.execute(sa.text(AS_TEXT), execution_options={"yield_per": 10_000}))
        connection.execute(sa.text("DROP TABLE logs"))
    return total


def measure(command: list[object]) -> tuple[float, float]:
    """Seconds, and the peak memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, cwd=ROOT)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command[:4]} exited with {process.returncode}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


class Comparison:
    def __init__(self, scratch: Path, args: argparse.Namespace) -> None:
        self.scratch, self.runs, self.log = scratch, args.runs, scratch / "app.log"
        self.expected = write_lines(self.log, args.lines, args.seed)
        self.sides = {
            "product": [sys.executable, __file__, "--side", "product", self.log],
            "pandas": [args.pandas_python, __file__, "--side", "pandas", self.log],
        }

    def parsing(self) -> None:
        for name, command in self.sides.items():
            self.check(name, int(subprocess.check_output([*command, "check"], cwd=ROOT)))
        self.report("parse", lambda name: measure([*self.sides[name], "parse"]))

    def loading(self, title: str, database: Callable[[], str]) -> None:
        def load(name: str) -> tuple[float, float]:
            url = database()
            figures = self.archive(url) if name == "product" else measure([*self.sides[name], url])
            self.check(name, table_checksum(url))
            return figures

        self.report(title, load)

    def archive(self, url: str) -> tuple[float, float]:
        backup = self.scratch / "backup"
        options = ["--input", self.log, "--layout", LAYOUT, "--database", url, "--backup", backup]
        figures = measure([sys.executable, "-m", "pipelines.log_archive", *options])
        (backup / self.log.name).rename(self.log)
        shutil.rmtree(backup)
        return figures

    def check(self, name: str, found: int) -> None:
        if found != self.expected:
            sys.exit(f"the rows from {name} are not the generated ones")

    def report(self, title: str, run: Callable[[str], tuple[float, float]]) -> None:
        rounds = [[run(name) for name in self.sides] for _ in range(self.runs)]
        (ours, our_peak), (theirs, their_peak) = (
            (statistics.median(seconds for seconds, _ in side), max(peak for _, peak in side))
            for side in zip(*rounds, strict=True)
        )
        print(
            f"{title:<11} log_archive {ours:6.1f} s {our_peak:6.0f} MB   "
            f"pandas {theirs:6.1f} s {their_peak:6.0f} MB   {theirs / ours:.1f} times as fast",
            flush=True,
        )


def start_postgresql() -> Callable[[], str]:
    from tests.databases import PostgreSqlServer

    class DurableServer(PostgreSqlServer):
        def _command(self) -> list[str]:
            return [*super()._command(), "--fsync=on"]

    server = DurableServer()
    return lambda: server.new_database().url


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=5_000_000)
    parser.add_argument("--runs", type=int, default=3, help="the median time and the highest peak are shown")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--pandas_python", default=sys.executable, help="one with pandas, SQLAlchemy and psycopg"
    )
    parser.add_argument("--side", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    sys.path.insert(0, str(ROOT))
    if args.side:
        name, path, target = args.side
        return {"product": parse_with_product, "pandas": run_pandas}[name](path, target)
    with tempfile.TemporaryDirectory() as scratch:
        comparison = Comparison(Path(scratch), args)
        print(f"{args.lines:,} lines, {comparison.log.stat().st_size / 1e6:.0f} MB, {os.cpu_count()} cores")
        comparison.parsing()
        comparison.loading("SQLite", lambda: f"sqlite:///{tempfile.mkdtemp(dir=scratch)}/logs.db")
        comparison.loading("PostgreSQL", start_postgresql())
    return None


if __name__ == "__main__":
    main()
