"""Chooses and sets up the Beam runner."""

import argparse
import gc
import logging
import os
from collections.abc import Callable, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions, StandardOptions

from beam_events.errors import ConfigError
from pipelines.runtime.options import unknown_option

_LOCAL = {None, "direct", "directrunner", "fnapirunner"}


# Beam says that workers in memory do not run in parallel. They are threads, and they do.
logging.getLogger("apache_beam.runners.portability.fn_api_runner.fn_runner").addFilter(
    lambda record: "direct_running_mode" not in str(record.msg)
)


def local_options(**options: Any) -> PipelineOptions:
    """Options that run a pipeline in this process, on all cores, with no download and no open port.

    Beam's DirectRunner would try to fetch Prism, and its other parallel modes listen on every interface.
    In memory, each worker is a thread; libxml2, numpy and Saxon all work outside the GIL.
    """
    return PipelineOptions([], **{"runner": "FnApiRunner", "direct_num_workers": _cores(), **options})


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Runner:
    """Runs pipelines with the Beam options that the user gave."""

    def __init__(self, arguments: Sequence[str], own_options: Sequence[str] = ()) -> None:
        given = _parse(arguments, own_options)
        self._arguments = list(arguments)
        self._is_local = (given.runner and given.runner.lower()) in _LOCAL
        self._workers = (
            given.direct_num_workers if any("direct_num_workers" in each for each in arguments) else _cores()
        )
        if given.streaming:
            raise ConfigError("--streaming is not supported; use --watch to keep running")

    def run(self, build: Callable[[Any], object]) -> None:
        options = PipelineOptions(self._arguments)
        if self._is_local:
            options.view_as(StandardOptions).runner = "FnApiRunner"
            options.view_as(DirectOptions).direct_num_workers = self._workers
        try:
            with beam.Pipeline(options=options) as pipeline:
                build(pipeline)
        except RuntimeError as error:
            # Beam cannot add the step's name to an OSError, and wraps it instead.
            if isinstance(error.__context__, OSError):
                raise error.__context__ from None
            raise


def _parse(arguments: Sequence[str], own_options: Sequence[str]) -> argparse.Namespace:
    """Beam ignores an option that it does not know, and takes any prefix of one that it does."""
    parser = argparse.ArgumentParser(allow_abbrev=False, conflict_handler="resolve", exit_on_error=False)
    parser.add_value_provider_argument = parser.add_argument  # type: ignore[attr-defined]
    for group in PipelineOptions.__subclasses__():
        group._add_argparse_args(parser)
    try:
        given, unknown = parser.parse_known_args(arguments)
    except argparse.ArgumentError as error:
        raise ConfigError(str(error)) from None
    if unknown:
        raise unknown_option(unknown[0], own_options)
    if given.runner and given.runner.lower() not in _LOCAL:
        try:
            beam.runners.create_runner(given.runner)
        except (ValueError, ImportError) as error:
            raise ConfigError(f"--runner: {error}") from None
    return given


def calm_the_collector() -> None:
    """Batches are thousands of short-lived tuples, which would set off scans of all of Beam's objects."""
    gc.freeze()
    gc.set_threshold(10_000)


def quiet_beam() -> None:
    """Beam warns about its own workings, and logs each failure that it then raises."""
    logging.getLogger("apache_beam").setLevel(logging.CRITICAL)
