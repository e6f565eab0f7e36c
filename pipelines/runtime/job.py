"""What a pipeline that reads files must say about itself. The runtime does the rest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import yaml

from beam_events.delivery.settings import Delivery
from beam_events.delivery.staging import Encoder
from beam_events.inputs.model import Format
from pipelines.runtime.options import Option, Values

if TYPE_CHECKING:
    from pipelines.runtime.run import Run
    from pipelines.runtime.runner import Runner


@dataclass(frozen=True)
class FileJob:
    """read `format` -> `work` -> write with `encode`"""

    format: Format
    destinations: tuple[str, ...]
    work: Callable[[Any], Any]
    """Connects the steps between reading and writing: a PCollection in, a PCollection out."""
    encode: Encoder
    delivery: Delivery
    recorded: Values = field(default_factory=dict, kw_only=True)
    """Options as the ledger must record them, whatever was given: a URL without its password."""
    own_files: Sequence[str] = field(default=(), kw_only=True)
    """Files and folders that are never input, besides those of `delivery`."""


@dataclass(frozen=True)
class Program:
    name: str
    description: str
    options: Sequence[Option]
    configure: Callable[[Values, Mapping[str, yaml.Node]], FileJob]
    """Checks everything, before any work. It also gets the config's `sections`."""
    example: Callable[[], Values]
    """The options of the packaged example, without an output."""
    sections: Sequence[str] = ()
    """Keys that only the YAML config has."""
    example_in: Callable[[str], Values] = lambda folder: {"output": folder}
    """The example's other options, given a folder of its own."""
    not_with_example: Sequence[str] = ()
    """Options that show that a real job is meant, as input, output and config do."""
    make_run: "Callable[[FileJob, Values, Runner], Run] | None" = None
    """For a job that does more with its inputs than read them."""
