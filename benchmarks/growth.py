#!/usr/bin/env python3
"""Runs forwarding cases on their input and on ten copies of it. Time must grow in proportion, and memory not."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from forwarding.cases import Case, cases
from forwarding.inputs import make_events
from forwarding.trial import packaged_command, write_routes
from measuring import Measured, measure


def run(case: Case, folder: Path, schema: str, expected: int) -> Measured:
    command = packaged_command([folder / "in", folder / "out", schema], write_routes(case, folder))
    os.sync()
    measured = measure([*command, f"--summary={folder}/summary.json"], stderr=subprocess.DEVNULL)
    if (written := json.loads((folder / "summary.json").read_text())["written"]) != expected:
        sys.exit(f"{case.title}: {written:,} events were written, not {expected:,}")
    shutil.rmtree(folder / "out")
    return measured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["main"])
    parser.add_argument("--schema", required=True)
    parser.add_argument("--events", type=int, default=1_000_000, help="a million need 35 GB of disk")
    args = parser.parse_args()
    print(f"| Case | {args.events:,} events | {10 * args.events:,} events |\n|---|---|---|")
    for case in (each for each in cases(args.events) if each.name in args.cases):
        with tempfile.TemporaryDirectory() as scratch:
            folder, events = Path(scratch), case.input.vary(make_events(args.events, seed=1))
            case.input.write(events, folder / "in")
            selected = (each for route in case.routes.values() for each in filter(route.takes, events))
            expected = sum("<Port>none" not in each for each in selected)
            once = run(case, folder, args.schema, expected)
            for path in list((folder / "in").iterdir()):
                for copy in range(1, 10):
                    shutil.copyfile(path, path.with_name(f"{copy}-{path.name}"))
            print(f"| {case.title} | {once} | {run(case, folder, args.schema, 10 * expected)} |", flush=True)


if __name__ == "__main__":
    main()
