"""Keeps track of an outage of Kafka, and says when it begins and ends."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from beam_events.kafka.failures import OUTAGES
from pipelines.runtime.console import tell


class Outage:
    def __init__(self) -> None:
        self._began: float | None = None

    @contextmanager
    def sat_out(self, keeps_running: bool) -> Iterator[None]:
        """In a job that keeps running, an outage ends only the work inside."""
        try:
            yield
        except OUTAGES as failure:
            if not keeps_running:
                raise
            self.note(failure)

    def note(self, failure: Exception) -> float:
        """Returns for how many seconds it has lasted."""
        if self._began is None:
            self._began = time.monotonic()
            tell(f"warning: {str(failure).partition(' [while running')[0]}; trying again")
        return time.monotonic() - self._began

    def end(self) -> None:
        if self._began is not None:
            tell("Kafka answers again.")
        self._began = None
