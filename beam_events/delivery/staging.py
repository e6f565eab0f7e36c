"""Writes one bundle's records to a spool file. Nothing here is visible until it is committed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain
from typing import IO, Any

from beam_events import storage
from beam_events.accounting import WHOLE_INPUT, Measure, Origin, Reject, Retried, Tally
from beam_events.delivery import reject_lines
from beam_events.delivery.parts import Group, Part, write_part
from beam_events.delivery.settings import Delivery, FileSettings
from beam_events.inputs.model import Receipt
from beam_events.ledger.seen import new_bundle_id
from beam_events.ledger.traces import Rows
from beam_events.storage import Place, Span
from beam_events.units import KIB, MIB


@dataclass(frozen=True)
class Joined:
    """Encoded records, side by side."""

    data: bytes | memoryview
    lengths: Sequence[int]

    @staticmethod
    def of(records: "Sequence[bytes] | Joined") -> "Joined":
        return records if isinstance(records, Joined) else Joined(b"".join(records), list(map(len, records)))

    @staticmethod
    def ending_with(end: bytes, records: Sequence[bytes]) -> "Joined":
        some = list(records)
        return Joined(end.join([*some, b""]), [len(each) + len(end) for each in some])


Encoded = tuple[Group, Sequence[bytes] | Joined] | tuple[Group, Sequence[bytes] | Joined, Rows]
Encoder = Callable[[Any, FileSettings], Iterable[Encoded]]
"""Encodes a batch, which has an `origin`, a `destination` and a length. Traces may come with the records."""

REJECTS = Group(None, "jsonl")
_MAX_BUFFERED = 8 * MIB
_WORTH_JOINING = 256 * KIB
"""A smaller part is quicker to read and write again than to keep as an object of its own."""


@dataclass(frozen=True)
class Spoiled:
    """Says that the input at `path` was read only in part."""

    path: str


@dataclass
class Staged:
    """All that one bundle produced. It is committed whole and once, or not at all."""

    id: str = field(default_factory=new_bundle_id)
    files: list[str] = field(default_factory=list)
    parts: dict[Group, list[Part]] = field(default_factory=dict)
    tallies: dict[str, Tally] = field(default_factory=dict)
    receipts: list[Receipt] = field(default_factory=list)
    retried: list[Retried] = field(default_factory=list)
    unchanged: set[str] = field(default_factory=set)
    """The ids of replayed rejects that failed just as before."""
    input_ids: dict[tuple[str, int], str] = field(default_factory=dict)
    """By the source and the first record of each part that has traces."""
    spoiled: set[str] = field(default_factory=set)

    def tally(self, input_id: str) -> Tally:
        return self.tallies.setdefault(input_id, Tally(input_id))


def unless_spoiled(bundles: Sequence[Staged]) -> Sequence[Staged]:
    """With a spoiled input, only receipts are left, which tell the watcher that the window is over."""
    if not (spoiled := set().union(*(bundle.spoiled for bundle in bundles))):
        return bundles
    problem = "it changed while it was being read; it will be taken once it has settled"

    def unread(path: str) -> Receipt:
        return Receipt(path, "", "", (), problem=problem if path in spoiled else None)

    return [
        Staged(bundle.id, bundle.files, receipts=[unread(each.path) for each in bundle.receipts])
        for bundle in bundles
    ]


class Stager:
    def __init__(self, delivery: Delivery, folder: Place, encode: Encoder) -> None:
        self._delivery, self._encode = delivery, encode
        self._staged = Staged()
        self._storage, self._path = storage.of(folder), str(folder / self._staged.id)
        self._closing = ExitStack()
        self._spool: IO[bytes] | None = None
        self._origin: Origin | None = None
        self._buffers: dict[Group, list[Joined]] = defaultdict(list)
        self._traces: dict[Group, bytearray] = defaultdict(bytearray)
        self._buffered = 0

    def add(self, element: Any, window: tuple[int, int] | None = None) -> None:
        match element:
            case Tally():
                self._staged.tally(element.input_id).merge(element)
            case Receipt():
                self._staged.receipts.append(element)
            case Retried():
                self._staged.retried.append(element)
            case Spoiled():
                self._staged.spoiled.add(element.path)
            case Reject():
                self._add_reject(element)
            case _ if hasattr(element, "origin"):
                self._add_batch(element, window)
            case _:
                raise TypeError(
                    f"the writer takes batches, not a {type(element).__name__}: apply FromEvents first"
                )

    def _add_batch(self, batch: Any, window: tuple[int, int] | None) -> None:
        tally, destination = self._staged.tally(batch.origin.input_id), batch.destination or ""
        if batch.destination is None:
            tally.add(destination, Measure.READ, len(batch))
        tally.add(destination, Measure.WRITTEN, len(batch))
        for group, records, *traces in self._encode(batch, self._delivery.settings(destination)):
            if window and group.window_start is None:
                group = group._replace(window_start=window[0], window_end=window[1])
            self._buffer(batch.origin, group, records)
            if traces:
                self._traces[group] += traces[0].tobytes()
                self._staged.input_ids[batch.origin.source, batch.origin.first_record] = tally.input_id

    def _add_reject(self, reject: Reject) -> None:
        tally = self._staged.tally(reject.origin.input_id)
        is_on_file = reject.is_on_file
        if reject.destination is not WHOLE_INPUT or reject.origin.replay or not is_on_file:
            tally.add(reject.destination, Measure.REJECTED)
        if not is_on_file:
            self._buffer(reject.origin, REJECTS, [reject_lines.to_line(reject)])
        elif reject.origin.replay:
            self._staged.unchanged.add(reject.id)

    def _buffer(self, origin: Origin, group: Group, records: Sequence[bytes] | Joined) -> None:
        # A part holds one stretch of one input, so that the committer can restore the input's order.
        if origin != self._origin or self._buffered > _MAX_BUFFERED:
            self._flush()
        self._origin = origin
        self._buffers[group].append(joined := Joined.of(records))
        self._buffered += len(joined.data)

    def _flush(self) -> None:
        for group, records in self._buffers.items():
            part = self._write(records, bytes(self._traces.pop(group, b"")))
            self._staged.parts.setdefault(group, []).append(part)
        self._buffers.clear()
        self._buffered = 0

    def _write(self, records: Sequence[Joined], traces: bytes) -> Part:
        assert self._origin
        if not self._spool:
            self._spool = self._closing.enter_context(self._storage.spooling(self._path))
            self._staged.files.append(self._path)
        chunks, lengths = (
            [each.data for each in records],
            [*chain.from_iterable(each.lengths for each in records)],
        )
        is_apart = self._storage.joins_files and sum(map(len, chunks)) >= _WORTH_JOINING
        source, first = self._origin.source, self._origin.first_record
        part = write_part(self._spool, self._path, source, first, [] if is_apart else chunks, lengths, traces)
        if not is_apart:
            return part
        data = b"".join(chunks)
        own_file = Span(f"{self._path}.{len(self._staged.files)}", 0, len(data))
        self._storage.write(own_file.path, data)
        self._staged.files.append(own_file.path)
        return part._replace(offset=0, size=len(data), own_file=own_file)

    def finish(self) -> Staged:
        self._flush()
        self._closing.close()
        return self._staged
