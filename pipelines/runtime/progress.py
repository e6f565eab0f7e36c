"""A progress bar, when there is a terminal to show it on."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from beam_events.inputs.survey import PROGRESS


@contextmanager
def showing_progress(total_bytes: int) -> Iterator[None]:
    if not (total_bytes and sys.stderr.isatty()):
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = ("{task.fields[records]:,} records", BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=total_bytes, records=0)

        class Advance(logging.Handler):
            def emit(self, record: Any) -> None:
                records, size = record.args
                bar.update(task, advance=size, records=bar.tasks[0].fields["records"] + records)

        PROGRESS.addHandler(handler := Advance())
        PROGRESS.setLevel(logging.DEBUG)
        PROGRESS.propagate = False
        try:
            yield
        finally:
            PROGRESS.removeHandler(handler)
            PROGRESS.setLevel(logging.NOTSET)
