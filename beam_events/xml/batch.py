"""The element that XML transforms pass on. Beam's cost per element is paid once for hundreds of records."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from beam_events.accounting import Measure, Origin, Reject, Tally
from beam_events.xml.controls import holds_controls, mask_controls
from beam_events.xml.root import Root, declaration
from beam_events.xml.scanned import some_of


class Original(NamedTuple):
    """The fields of a `Reject` from which its format can make the record again."""

    data: bytes
    context: str
    resume: str = ""


class Parsed(Protocol):
    @property
    def position(self) -> int:
        """Names the record's place in its input, in every edition."""

    @property
    def delivered(self) -> tuple[tuple[int, int], ...]:
        """In a replay, `Reject.delivered`."""

    def original(self) -> Original: ...


class ParsedXml(NamedTuple):
    root: Root
    xml: bytes
    position: int
    delivered: tuple[tuple[int, int], ...] = ()

    def original(self) -> Original:
        return Original(self.xml, _context(self.root, self.xml))


def _context(root: Root, record: bytes) -> str:
    return (declaration(holds_controls(record)) + root.start_tag).decode()


@dataclass(frozen=True)
class Batch:
    """Well-formed records, as UTF-8 bytes, that share a root, an origin and a destination."""

    root: Root
    records: Sequence[bytes]
    origin: Origin
    numbers: Sequence[int]
    """Each record's place in its input, from 1, ascending. What a stylesheet makes of a record shares it."""
    lines: Sequence[int]
    destination: str | None = None
    """None until a step selects the records for a destination."""
    has_controls: bool = False
    """Some records may hold references to control characters, which need XML 1.1."""
    split_count: int = 1
    """How many records a stylesheet sees at once."""
    as_read: "Batch | None" = None
    """The records before any stylesheet ran. A reject keeps these, so that a fixed stylesheet can retry."""
    originals: Sequence[Parsed] | None = None
    """For a translation, what each record was in its input, unless it is just that XML."""
    traces: Sequence[tuple[int, ...]] | None = None
    """The trace of each event that a translation has made."""

    def __len__(self) -> int:
        return len(self.records)

    def take(self, indices: Sequence[int]) -> "Batch":
        records, numbers, lines = self.records, self.numbers, self.lines
        return replace(
            self,
            records=some_of(records, indices),
            numbers=[numbers[index] for index in indices],
            lines=[lines[index] for index in indices],
            originals=self.originals and [self.originals[index] for index in indices],
            traces=self.traces and [self.traces[index] for index in indices],
        )

    def texts(self) -> Sequence[str]:
        return [record.decode() for record in self.records]

    def parsed(self) -> Sequence[Parsed]:
        return self.originals or [
            ParsedXml(self.root, record, number)
            for record, number in zip(self.records, self.numbers, strict=True)
        ]

    def without(self, indices: Iterable[int]) -> "Batch":
        dropped = set(indices)
        return self.take([index for index in range(len(self)) if index not in dropped]) if dropped else self

    def after(self, number: int) -> "Batch":
        first = bisect_right(self.numbers, number)
        return self.take(range(first, len(self))) if first else self

    def for_libxml2(self, records: Iterable[bytes]) -> bytes:
        """A document of `records` under this root, with a stand-in for each control character."""
        document = self.root.wrap(records)
        return mask_controls(document) if self.has_controls else document

    def rejects(self, reasons: Mapping[int, str], stage: str) -> Iterator[Reject]:
        """The rejects for the records at the given indices. A record whose outputs all fail is one reject."""
        made = Counter(self.numbers) if reasons else Counter()
        failed = Counter(self.numbers[index] for index in reasons)
        ordinals: Counter[int] = Counter()
        was_selected = bool(self.origin.replay and self.origin.replay.selected)
        for index, reason in reasons.items():
            number, record = self.numbers[index], self.records[index]
            # Replaying the input record would double those of its outputs that passed.
            original = self._original(number) if failed[number] == made[number] else None
            if original and ordinals[number]:
                continue
            root, data = original or (self.root, record)
            yield Reject(
                self.origin,
                number,
                self.lines[index],
                stage,
                reason,
                data,
                self.destination,
                context=_context(root, data),
                output=None if data == record else record,
                selected=was_selected or (self.as_read is not None and original is None),
                ordinal=ordinals[number],
            )
            ordinals[number] += 1

    def counted_rejects(self, reasons: Mapping[int, str], stage: str) -> Iterator[Reject | Tally]:
        """Like `rejects`. Outputs that now share a reject stop counting as added."""
        rejects = list(self.rejects(reasons, stage))
        yield from rejects
        if len(rejects) < len(reasons):
            tally = Tally(self.origin.input_id)
            tally.add(self.destination, Measure.ADDED, len(rejects) - len(reasons))
            yield tally

    def _original(self, number: int) -> tuple[Root, bytes] | None:
        if self.as_read is None or self.as_read.split_count > 1:
            return None
        return self.as_read.root, self.as_read.records[bisect_left(self.as_read.numbers, number)]
