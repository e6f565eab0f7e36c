"""Runs the contenders of a forwarding case in turn, and checks every event that each one writes."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from forwarding.cases import BARE, JVM, PACKAGED, Case, Route
from forwarding.inputs import Input
from jvm import java_commands
from measuring import Measured, Row, measure

_HERE = Path(__file__).parent
_NUMBER = re.compile(rb"&amp;n=(\d+)<")


def write_routes(case: Case, folder: Path) -> list[str]:
    for name, route in case.routes.items():
        (folder / f"{name}.xsl").write_text(route.stylesheet)
    return [f"{name}={folder / name}.xsl" for name in case.routes]


def packaged_command(places: Sequence[object], routes: Sequence[str]) -> list[object]:
    options = (f"--{name}={place}" for name, place in zip(("input", "output", "schema"), places, strict=True))
    return [sys.executable, "-m", "pipelines.multigeo", f"--routes={','.join(routes)}", *options]


class Trials:
    def __init__(self, scratch: Path, schema: str, events: Sequence[str], runs: int, is_quick: bool) -> None:
        self._is_quick = is_quick
        self._scratch, self._schema, self._events, self._runs = scratch, schema, events, runs
        self._in, self._out = scratch / "in", scratch / "out"
        self._java = java_commands(scratch)
        self._input: Input | None = None
        self._varied: Sequence[str] = ()

    def rows(self, case: Case) -> Iterator[Row]:
        self._provide(case.input)
        ours, peers = self._commands(case)
        taken = {
            name: [number for number, event in enumerate(self._varied) if route.takes(event)]
            for name, route in case.routes.items()
        }
        valid = {
            name: [n for n in numbers if "<Port>none" not in self._varied[n]]
            for name, numbers in taken.items()
        }
        own: list[Measured] = []
        theirs: dict[tuple[str, str], list[Measured]] = {key: [] for key in peers}
        for _ in range(self._runs):
            for key, command in peers.items():  # a baseline counts invalid events, but still writes them
                theirs[key].append(self._timed(command, case.routes, taken))
            own.append(self._timed(ours, case.routes, valid))
        for peer in case.peers:
            rows = (
                Row.of(case.title, name, runs, own) for (kind, name), runs in theirs.items() if kind == peer
            )
            fastest = min(rows, key=lambda row: row.ratio)
            if peer == JVM and self._is_quick:
                self._java = {fastest.peer: self._java[fastest.peer]}
            yield fastest._replace(goal=case.goal if peer == case.peers[0] else None)

    def _provide(self, wanted: Input) -> None:
        if wanted != self._input:
            shutil.rmtree(self._in, ignore_errors=True)
            self._input, self._varied = wanted, wanted.vary(self._events)
            wanted.write(self._varied, self._in)

    def _commands(self, case: Case) -> tuple[list[object], dict[tuple[str, str], list[object]]]:
        """The product's command, and those of the peers by their kind and name."""
        routes, places = write_routes(case, self._scratch), [self._in, self._out, self._schema]
        packaged = packaged_command(places, routes)
        peers = {
            (JVM, name): [*java, "JvmForward", *places, os.cpu_count(), 100, *routes]
            for name, java in self._java.items()
        }
        peers[BARE, BARE] = [sys.executable, _HERE / "bare.py", *places, *routes]
        peers[PACKAGED, PACKAGED] = packaged
        ours = (
            [sys.executable, _HERE / "by_hand.py", *places, *routes] if PACKAGED in case.peers else packaged
        )
        return ours, {key: command for key, command in peers.items() if key[0] in case.peers}

    def _timed(
        self, command: Sequence[object], routes: Mapping[str, Route], expected: Mapping[str, list[int]]
    ) -> Measured:
        os.sync()  # so that one run does not pay for the unwritten pages of the one before
        measured = measure(command, stderr=subprocess.DEVNULL)
        for name, route in routes.items():
            numbers, redacted = [], 0
            for content in map(Path.read_bytes, (self._out / name).glob("*.ready")):
                numbers += map(int, _NUMBER.findall(content))
                redacted += (
                    content.count(b"<Id>redacted<") - content.count(b"<UserAgent>") if route.redacts else 0
                )
            if sorted(numbers) != expected[name] or redacted != len(numbers) * route.redacts:
                sys.exit(f"{' '.join(map(str, command))} wrote the wrong events to {name}")
        shutil.rmtree(self._out)
        return measured
