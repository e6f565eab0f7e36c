"""What a Stroom feed says of its data, whatever the format: its encoding and its metadata."""

import codecs
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from beam_events.accounting import Origin, Reject
from beam_events.errors import ConfigError
from beam_events.inputs.model import Block, Format, Place


@dataclass(frozen=True)
class Feed:
    """A `Format` that reads as `format` does. A `.meta` file is laid over `meta`."""

    format: Format
    meta: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    """Overrides whatever the content says of itself."""

    def __post_init__(self) -> None:
        try:
            b"a".decode(self.encoding or "utf-8", "ignore")
        except LookupError:
            raise ConfigError(f"unknown encoding {self.encoding!r}; try utf-8, cp1252 or utf-16") from None

    def encoding_of(self, head: bytes) -> str | None:
        if self.encoding is None:
            return self.format.encoding_of(head)
        if codecs.lookup(self.encoding).name == "utf-8":
            return "utf-8-sig" if head.startswith(codecs.BOM_UTF8) else None
        return self.encoding

    def blocks(self, content: BinaryIO) -> Iterator[Block]:
        return self.format.blocks(content)

    def parse(self, block: Block, place: Place, origin: Origin, after: int) -> Iterator[Any]:
        return self.format.parse(block, place, origin, after)

    def parse_again(self, rejects: list[Reject], origin: Origin) -> Iterator[Any]:
        return self.format.parse_again(rejects, origin)
