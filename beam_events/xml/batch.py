"""The element that XML transforms pass on. Beam's cost per element is paid once for hundreds of records."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from beam_events.accounting import Origin, Reject
from beam_events.xml.controls import holds_controls, mask_controls
from beam_events.xml.root import Root, declaration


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

    def __len__(self) -> int:
        return len(self.records)

    def take(self, indices: Sequence[int]) -> "Batch":
        records, numbers, lines = self.records, self.numbers, self.lines
        return replace(
            self,
            records=[records[index] for index in indices],
            numbers=[numbers[index] for index in indices],
            lines=[lines[index] for index in indices],
        )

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
        """The rejects for the records at the given indices."""
        made = Counter(self.numbers) if reasons else Counter()
        failed = Counter(self.numbers[index] for index in reasons)
        ordinals: Counter[int] = Counter()
        was_selected = bool(self.origin.replay and self.origin.replay.selected)
        for index, reason in reasons.items():
            number, record = self.numbers[index], self.records[index]
            # Replaying the input record would double those of its outputs that passed.
            original = self._original(number) if failed[number] == made[number] else None
            root, data = original or (self.root, record)
            yield Reject(
                self.origin,
                number,
                self.lines[index],
                stage,
                reason,
                data,
                self.destination,
                context=(declaration(holds_controls(data)) + root.start_tag).decode(),
                output=None if data == record else record,
                selected=was_selected or (self.as_read is not None and original is None),
                ordinal=ordinals[number],
            )
            ordinals[number] += 1

    def _original(self, number: int) -> tuple[Root, bytes] | None:
        if self.as_read is None or self.as_read.split_count > 1:
            return None
        return self.as_read.root, self.as_read.records[bisect_left(self.as_read.numbers, number)]
