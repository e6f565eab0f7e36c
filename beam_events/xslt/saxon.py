"""Runs stylesheets in Saxon, in child processes.

saxonche holds the GIL, prints to the terminal and can abort its process. In a child, it runs on
every core under any Beam runner, and a crash is an ordinary failure of the bundle.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from beam_events.errors import RunFailed
from beam_events.units import MIB
from beam_events.xslt.documents import Documents, Result
from beam_events.xslt.stylesheet import Stylesheet

_MAX_STYLESHEETS = 1000  # an engine never forgets one, so it is replaced after this many
_MAX_LEAKED = 32 * MIB  # or once it has lost this much memory
_PATIENCE = 0.5  # seconds, in all


class _Engine:
    def __init__(self) -> None:
        self.known: set[str] = set()
        self.leaked = 0
        search_path = os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path)])
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "beam_events.xslt.engine"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Each read or write lets go of the GIL, and must then wait its turn for it again.
            bufsize=MIB,
            pipesize=MIB,
            env=os.environ | {"PYTHONPATH": search_path},
            start_new_session=True,  # Ctrl-C is for the parent, which may want to finish its work
        )

    def ask(self, stylesheet: Stylesheet, documents: Documents | None, wants_outline: bool) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        request = (
            stylesheet.key,
            None if stylesheet.key in self.known else stylesheet,
            documents,
            wants_outline,
        )
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            reply, self.leaked = pickle.load(self._process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError) as error:
            raise RunFailed(
                f"Saxon stopped, with status {self.close()}, while running {stylesheet.path}"
            ) from error
        if not isinstance(reply, Exception):
            self.known.add(stylesheet.key)
        return reply

    def close(self) -> int:
        with suppress(BrokenPipeError):
            self._process.communicate()
        return self._process.wait()


class _Pool:
    """Another engine takes time to start and 100 MB, so there is a little waiting for a busy one first."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._idle: list[_Engine] = []
        self._busy, self._waited = 0, 0.0
        self._changed = threading.Condition()

    def take(self) -> _Engine:
        with self._changed:
            started = time.monotonic()
            self._changed.wait_for(lambda: self._idle or not self._busy, _PATIENCE - self._waited)
            self._waited += time.monotonic() - started
            engine = self._idle.pop() if self._idle else _Engine()
            self._busy += 1
            return engine

    def give_back(self, engine: _Engine | None) -> None:
        with self._changed:
            self._idle += [engine] if engine else []
            self._busy -= 1
            self._changed.notify_all()

    def stop_idle(self) -> None:
        with self._changed:
            while self._idle:
                self._idle.pop().close()


_pool = _Pool()


def transform(stylesheet: Stylesheet, documents: Documents | None) -> list[Result]:
    """Runs the stylesheet once on each document. Raises ConfigError if it does not compile."""
    return list(map(Result._make, _ask(stylesheet, documents, wants_outline=False)))


def outline(stylesheet: Stylesheet, records: Documents) -> bytes:
    """For each record, how many elements the stylesheet puts under its root, as a digit, or UNSURE."""
    return bytes(_ask(stylesheet, records, wants_outline=True))


def _ask(stylesheet: Stylesheet, documents: Documents | None, wants_outline: bool) -> Any:
    engine, is_fit = _pool.take(), False
    try:
        reply = engine.ask(stylesheet, documents, wants_outline)
        if not (is_fit := len(engine.known) < _MAX_STYLESHEETS and engine.leaked < _MAX_LEAKED):
            engine.close()
    finally:
        _pool.give_back(engine if is_fit else None)
    if isinstance(reply, Exception):
        raise reply
    return reply


def start_engine() -> None:
    """Returns at once. The first stylesheet then need not wait for Saxon to load."""
    _pool.give_back(_pool.take())


def check_compiles(stylesheet: Stylesheet) -> None:
    transform(stylesheet, None)


@atexit.register
def stop_engines() -> None:
    _pool.stop_idle()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.forget)
