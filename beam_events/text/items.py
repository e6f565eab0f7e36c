"""What a parser of raw text yields, and how it is driven."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol


class ByteStream(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Boundary(NamedTuple):
    """A place between records, with all that is needed to go on from it. Every field is plain data."""

    offset: int = 0
    line: int = 1
    number: int = 0
    """The `number` of the last item before this place."""
    state: str = ""
    """The parser's own notes, such as CSV headings."""
    open_ended: bool = False
    """Set at the end of an input whose last record lacks its terminator, and so may be half written.

    The boundary that a survey yields before this one is the start of that record.
    """


START = Boundary()


class Record(NamedTuple):
    xml: bytes
    """One child of the root, in UTF-8, with control characters as XML 1.1 references."""
    root: bytes
    """The root's start tag, which declares the namespaces."""
    number: int
    """From 1, and the same however the input is divided. Text that a config drops can leave gaps."""
    line: int
    start: int
    end: int
    text: bytes
    resume: Boundary
    """Give this and `text` to `reparse`."""


class Reject(NamedTuple):
    reason: str
    number: int
    line: int
    start: int
    end: int
    text: bytes
    """Shorter than `end - start` only when the text is over the parser's size limit."""
    resume: Boundary
    xml: bytes = b""
    """The record as far as the config could build it, if it built any."""
    root: bytes = b""
    is_only_short: bool = False
    """There is `xml`, and the first thing wrong with it is that an expression matched too few times."""


OnRecord = Callable[[tuple[int, int]], None]


class Parser(Protocol):
    """Streams hold UTF-8 with no BOM, and stand at `start.offset`. A parser is picklable and stateless."""

    def survey(self, stream: ByteStream, on_record: OnRecord, *, every: int) -> Iterator[Boundary]:
        """Yields boundaries at least `every` bytes apart, and last the end of the input. Builds no XML.

        `on_record` gets the start and the end of whatever takes a number, before the boundary after it.
        """

    def read(
        self, stream: ByteStream, start: Boundary = START, stop: int | None = None
    ) -> Iterator[Record | Reject]:
        """Yields the items from `start` to the boundary at offset `stop`, or to the end.

        A parser looks ahead, so the stream must run on past `stop`, and end where it did in the survey.
        """

    def reparse(self, text: bytes, resume: Boundary) -> Iterator[Record | Reject]:
        """Parses a reject's text as if it stood in its old place."""
