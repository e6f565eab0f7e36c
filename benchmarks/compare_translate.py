#!/usr/bin/env python3
"""Time `python -m pipelines.translate` on access logs beside two baselines, as whole processes.

One is a script that takes a record at a time through saxonche and lxml. The other is Saxon on the JVM,
which needs what compare_forward.py needs. Both run a stylesheet in plain XSLT. The command runs that one,
then its twin that calls stroom:lookup and stroom:format-date, then that with a large map. Every run's
events are compared with the expected ones first, so a wrong result gets no figure.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from compare_forward import HERE, classpath
from lxml import etree
from measuring import Measured, measure

EXAMPLES = HERE.parent / "pipelines" / "examples"
SPLITTER, STYLESHEET = (EXAMPLES / "translate" / name for name in ("access-log.ds3.xml", "access-log.xsl"))
SCHEMA = EXAMPLES / "multigeo" / "events.xsd"
COUNTRIES = ("AUS", "GBR", "FRA", "NZL", "USA")
SMALL_MAP = 100

Events = Counter[str]
"""Each event as the text of its elements."""


def write_inputs(folder: Path, lines: int, files: int, map_size: int) -> Events:
    """Logs whose clients are spread over the whole map, and one in eleven outside it."""
    (folder / "logs").mkdir(parents=True)
    countries = {f"pc{n:06}.example.org": COUNTRIES[n % len(COUNTRIES)] for n in range(map_size)}
    entries = "".join(
        f"<reference><map>HOST_TO_COUNTRY</map><key>{host}</key><value>{country}</value></reference>\n"
        for host, country in countries.items()
    )
    (folder / "host-countries.xml").write_text(
        f'<referenceData xmlns="reference-data:2" version="2.0.1">\n{entries}</referenceData>\n'
    )
    rng, expected, start = random.Random(1), Events(), datetime(2026, 3, 1, tzinfo=UTC)
    for file in range(files):
        with open(folder / "logs" / f"access-{file}.log", "w") as log:
            for number in range(file, lines, files):
                host = f"pc{rng.randrange(map_size * 11 // 10):06}.example.org"
                user, time = rng.choice(["-", f"user{rng.randrange(500)}"]), start + timedelta(seconds=number)
                method, status = rng.choice(["GET", "GET", "POST"]), rng.choice(["200", "200", "302", "404"])
                path = f"/reports/{rng.randrange(10**6)}?page={rng.randrange(9)}&sort=date"
                local = time.astimezone(timezone(timedelta(hours=rng.choice([0, 1, 10]))))
                log.write(
                    f'{host} - {user} [{local:%d/%b/%Y:%H:%M:%S %z}] "{method} {path} HTTP/1.1" {status} '
                    f'{rng.randrange(10**5)} "https://www.example.org/" "Mozilla/5.0 (X11; Linux) Firefox/140.0"\n'
                )
                texts = (f"{time:%Y-%m-%dT%H:%M:%S}.000Z", host, countries.get(host), user.strip("-"), method)
                expected["|".join([*filter(None, texts), f"{path} {status}"])] += 1
    return expected


def events_in(folder: Path) -> Events:
    roots = (etree.parse(path).getroot() for path in folder.glob("*.ready"))
    return Events("|".join(event.itertext()) for root in roots for event in root)


def timed(name: str, command: list[object], out: Path, expected: Events) -> Measured:
    os.sync()
    measured = measure(command, cwd=HERE.parent, stderr=subprocess.DEVNULL)
    if (found := events_in(out)) != expected:
        sys.exit(
            f"{name}: {(expected - found).total()} events are missing, and {(found - expected).total()} wrong"
        )
    shutil.rmtree(out)
    print(f"{name}: {measured.seconds:.1f} s in {measured.peak_mb:.0f} MB", flush=True)
    return measured


def command(python: str, folder: Path, out: Path, stylesheet: Path = STYLESHEET) -> list[object]:
    places = [f"--input={folder / 'logs'}", f"--output={out}", f"--reference={folder / 'host-countries.xml'}"]
    steps = [f"--splitter={SPLITTER}", f"--xslt={stylesheet}", f"--schema={SCHEMA}"]
    return [python, "-m", "pipelines.translate", *places, *steps]


def baseline_arguments(folder: Path, out: Path) -> list[object]:
    regex = etree.parse(SPLITTER).find(".//{*}regex")
    stylesheet = shutil.copy(HERE / "access-log-plain.xsl", folder)
    return [
        folder / "logs",
        out,
        SCHEMA,
        stylesheet,
        regex.get("pattern"),
        *(data.get("name") for data in regex),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="one with the product installed")
    parser.add_argument("--lines", type=int, default=200_000)
    parser.add_argument("--files", type=int, default=2)
    parser.add_argument(
        "--map-size", type=int, default=100_000, help=f"the other map has {SMALL_MAP} entries"
    )
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--no-jvm", action="store_true")
    parser.add_argument("--at-least", type=float, default=0, help="exit 1 below this ratio to the script")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        small, large, out = (Path(scratch, name) for name in ("small", "large", "out"))
        few = write_inputs(small, args.lines, args.files, SMALL_MAP)
        many = write_inputs(large, args.lines, args.files, args.map_size)
        arguments = baseline_arguments(small, out)
        contenders = {
            "script": ([args.python, HERE / "translate_one_by_one.py", *arguments], few),
            "same stylesheet": (command(args.python, small, out, small / "access-log-plain.xsl"), few),
            "stroom functions": (command(args.python, small, out), few),
            "large map": (command(args.python, large, out), many),
        }
        if not args.no_jvm:
            jars, sources = classpath(), [HERE / "JvmForward.java", HERE / "JvmTranslate.java"]
            subprocess.run(["javac", "-cp", jars, "-d", scratch, *sources], check=True)
            jvm = ["java", "-XX:+UseParallelGC", "-cp", f"{scratch}:{jars}", "JvmTranslate"]
            contenders["JVM"] = ([*jvm, *arguments], few)
        runs = [
            {name: timed(name, each, out, expected).seconds for name, (each, expected) in contenders.items()}
            for _ in range(args.runs)
        ]

    def ratio(slower: str, faster: str) -> float:
        return statistics.median(run[slower] / run[faster] for run in runs)

    print(f"On {args.lines:,} lines, median of {args.runs}:")
    for ours in ("same stylesheet", "stroom functions"):
        speeds = (
            f"{ratio(peer, ours):.2f} times the {peer}'s" for peer in ("script", "JVM") if peer in contenders
        )
        print(f"  {ours}: {' and '.join(speeds)} speed")
    slowdown = ratio("large map", "stroom functions")
    print(f"  {slowdown:.2f} times as long with {args.map_size:,} entries in the map, loading included")
    sys.exit(ratio("script", "same stylesheet") < args.at_least)


if __name__ == "__main__":
    main()
