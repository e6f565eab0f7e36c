"""What is known about an input file, before and after it is read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, BinaryIO, NamedTuple, Protocol, runtime_checkable

from beam_events.accounting import Origin, Reject
from beam_events.ledger.traces import Rows


class Checkpoint(NamedTuple):
    """Says that `destinations` have the `records` records in the first `length` bytes of a member."""

    input_id: str
    member: str
    length: int
    digest: str
    records: int
    destinations: tuple[str, ...]
    feed: str | None = None
    stream: int = 0
    """Names this input of this job in the traces of translated events."""
    edition: int = 0
    """How often the input has been rerun."""
    continued: int = 0
    """The number of a record that an earlier run took while it was half written, and that was read anew."""
    continued_line: int = 0
    """The line where that record starts."""
    created: str | None = None
    """The CreatedTime with which the last of the records was first read."""


@dataclass(frozen=True)
class InputFile:
    """A file to read, with what the ledger knows of earlier content under its name."""

    path: str
    size: int
    identity: str = ""
    """Stays the same through renames and writes. A copy has its own."""
    stamp: str = ""
    """Changes whenever the file may have changed."""
    history: tuple[Checkpoint, ...] = ()
    revision: int | None = None
    """How many receipts the ledger held for this path. None if the ledger was not consulted."""
    again_for: tuple[str, ...] = ()
    """The destinations that get all of it, whatever they were given before."""
    modified: float | None = None
    job: str = ""
    """Tells this job's streams from those of another job that reads the same file."""
    is_unchanged: bool = False
    """It is the very file that the last of `history` came from."""
    meta: Mapping[str, str] = field(default_factory=dict, hash=False)
    """What the file's place says of it, such as its feed in a store. It outranks all other metadata."""


@dataclass(frozen=True)
class Receipt:
    """The outcome of reading one file. It is committed together with the file's records."""

    path: str
    identity: str
    stamp: str
    destinations: tuple[str, ...]
    checkpoints: tuple[Checkpoint, ...] = ()
    problem: str | None = None
    """Why the file, or a part of it, was not read."""
    salvaged: bool = False
    revision: int | None = None
    again_for: tuple[str, ...] = ()
    editions: tuple[tuple[int, int], ...] = ()
    """Each stream that the file is, or holds events of, with its edition, unless that is the first."""
    retry_at: float | None = None
    """When the file's unfinished last record will have waited long enough."""


def source_name(path: str, member: str) -> str:
    return f"{path}!{member}" if member else path


class Ending(Enum):
    CLOSED = auto()
    OPEN = auto()
    """The block is the input's last record, which lacks its terminator."""
    BROKEN = auto()
    """The same, and the record looks unfinished."""


class Block(NamedTuple):
    """A few megabytes of content that ends where a record ends."""

    data: bytes
    records: int
    context: Any = None
    """All that the format needs in order to parse `data` alone. Small and picklable."""
    following: bytes = b""
    """What comes after `data`, as far as the parser may look ahead."""
    spans: Sequence[tuple[int, int]] | None = None
    """In the first pass, where each record starts and ends, if another config could count differently."""
    ending: Ending = Ending.CLOSED
    traces: Rows | None = None
    """In the first pass, the traces of the next of the input's records, from its first."""
    meta: Mapping[str, str] | None = None
    """In the first pass, the metadata that the content itself carries."""
    scanned: Any = None
    """In the second pass, what `ScansTogether` has found."""


class Place(NamedTuple):
    """Where a block starts in its input."""

    record: int
    line: int


class Format(Protocol):
    """A kind of input. Each file is read twice: once to cut it into blocks, once to parse them in parallel."""

    def encoding_of(self, head: bytes) -> str | None:
        """The encoding to convert to UTF-8 from, or None to get the bytes as they are."""

    def blocks(self, content: BinaryIO) -> Iterator[Block]:
        """Cuts the content, from its first byte and without gaps, up to the end of its last record.

        Raises `CutShort` after the last complete record, or `UnreadableInput`.
        """

    def parse(self, block: Block, place: Place, origin: Origin, after: int) -> Iterator[Any | Reject]:
        """Gives batches and rejects for the block's records whose number is above `after`."""

    def parse_again(self, rejects: list[Reject], origin: Origin) -> Iterator[Any | Reject]:
        """Like `parse`, for the data of rejects that share one context."""


@runtime_checkable
class ScansTogether(Protocol):
    """A format that gets through the blocks of many small inputs more quickly at once than one by one."""

    def scan_together(self, blocks: Sequence[Block]) -> Sequence[Block]: ...
