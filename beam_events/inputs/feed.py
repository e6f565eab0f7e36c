"""What a Stroom feed says of its data, whatever the format: its encoding, its metadata and how it arrives."""

import codecs
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO

from beam_events.accounting import Origin, Reject
from beam_events.errors import ConfigError, UnreadableInput
from beam_events.inputs.charsets import is_charset
from beam_events.inputs.meta import check_times
from beam_events.inputs.model import Block, Format, Place

_CONVERTED_BAD_BYTE = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]")  # a surrogate, as `open_content` leaves it


@dataclass(frozen=True)
class Feed:
    """A `Format` that reads as `format` does. A `.meta` file is laid over `meta`."""

    format: Format
    meta: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    """Overrides whatever the content says of itself."""
    last_line_wait: float = 300
    """How many seconds after a file's last change a doubtful last record is taken as it is."""
    is_live: bool = False
    """Files may be taken while they are written, so any record without its terminator is doubtful."""
    range_size: int | None = None
    """A smaller share for each worker than the usual one, where each byte is much work."""

    def __post_init__(self) -> None:
        if self.encoding is not None and not is_charset(self.encoding):
            raise ConfigError(f"unknown encoding {self.encoding!r}; try utf-8, cp1252 or utf-16")
        try:
            check_times(self.meta)
        except UnreadableInput as error:
            raise ConfigError(f"the metadata is refused: {error}") from None

    def encoding_of(self, head: bytes) -> str | None:
        if self.encoding is None:
            return self.format.encoding_of(head)
        return None if codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig") else self.encoding

    def blocks(self, content: BinaryIO) -> Iterator[Block]:
        return self.format.blocks(content)

    def parse(self, block: Block, place: Place, origin: Origin, after: int) -> Iterator[Any]:
        return self.format.parse(block, place, origin, after)

    def parse_again(self, rejects: list[Reject], origin: Origin) -> Iterator[Any]:
        return self.format.parse_again([self._decoded(reject) for reject in rejects], origin)

    def _decoded(self, reject: Reject) -> Reject:
        """Text that was rejected for not being UTF-8 is read in the encoding that has been given since."""
        try:
            reject.data.decode()
        except UnicodeDecodeError:
            is_unconverted = not _CONVERTED_BAD_BYTE.search(reject.data)
            with suppress(UnicodeError):
                if self.encoding and is_unconverted:
                    return replace(reject, data=reject.data.decode(self.encoding).encode())
        return reject
