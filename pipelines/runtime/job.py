"""What a pipeline that reads files must say about itself. The runtime does the rest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from beam_events.delivery.settings import Delivery
from beam_events.delivery.staging import Encoder
from beam_events.inputs.model import Format
from pipelines.runtime.options import Option, Values


@dataclass(frozen=True)
class FileJob:
    """read `format` -> `work` -> write with `encode`"""

    format: Format
    destinations: tuple[str, ...]
    work: Callable[[Any], Any]
    """Connects the steps between reading and writing: a PCollection in, a PCollection out."""
    encode: Encoder
    delivery: Delivery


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
