"""Keeps an event from being exported twice when its translation was run again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from beam_events.accounting import Measure
from beam_events.delivery.parts import Group, Part, traces_of
from beam_events.delivery.staging import Staged
from beam_events.inputs.model import source_name
from beam_events.ledger import traces
from beam_events.ledger.entries import Exported
from beam_events.ledger.state import Ledger


class Superseding:
    """The decisions of one commit. An event is left out of a destination if a later edition of its stream
    is known, or if the destination was given the same event of an earlier edition.
    """

    def __init__(self, ledger: Ledger, bundles: Sequence[Staged]) -> None:
        receipts = [receipt for bundle in bundles for receipt in bundle.receipts]
        self._ledger = ledger
        self._newer: dict[int, int] = {}
        for stream, edition in (each for receipt in receipts for each in receipt.editions):
            self._newer[stream] = max(edition, self._newest(stream))
        self._wanted_again = {
            (source_name(receipt.path, checkpoint.member), destination)
            for receipt in receipts
            for checkpoint in receipt.checkpoints
            for destination in receipt.again_for
        }
        self._given: dict[tuple[str | None, int], list[tuple[int, bytes]]] = defaultdict(list)
        self._looked_up: tuple[object, traces.Rows] | None = None

    def withdrawn_files(self) -> list[str]:
        """The job's own finished files in which every event is superseded."""
        files = self._ledger.editions_by_file.items() if self._newer else ()
        return [path for path, editions in files if all(edition < self._newest(s) for s, edition in editions)]

    def sift(self, bundles: Sequence[Staged]) -> list[Exported]:
        """Takes superseded events out of the bundles, and returns the traces of those that stay."""
        traced = [
            (bundle, group, parts)
            for bundle in bundles
            for group, parts in bundle.parts.items()
            if not group.is_translation and any(part.traces_at is not None for part in parts)
        ]
        editions = (traces.editions_in(part.traces()) for *_, parts in traced for part in parts)
        for earlier in self._ledger.exported(
            {stream for each in editions for stream, rerun in each if rerun}
        ):
            self._given[earlier.destination, earlier.stream].append((earlier.edition, earlier.traces))
        exported: list[Exported] = []
        for bundle, group, parts in traced:
            kept = [piece for part in parts for piece in self._sift_part(bundle, group, part)]
            bundle.parts[group] = kept
            exported += _exported(group.destination or "", kept)
        return exported

    def _newest(self, stream: int) -> int:
        return self._newer.get(stream) or self._ledger.editions.get(stream, 0)

    def _sift_part(self, bundle: Staged, group: Group, part: Part) -> Iterable[Part]:
        rows = part.traces()
        unwanted = np.zeros(len(rows), bool)
        for stream, edition in traces.editions_in(rows):
            own = _of_edition(rows, stream, edition)
            if edition < self._newest(stream):
                unwanted |= own
            elif edition and (part.source, group.destination) not in self._wanted_again:
                given, keys = self._given_before(group.destination, stream, edition), _keys(rows)
                unwanted |= own & (given.searchsorted(keys, "left") < given.searchsorted(keys, "right"))
        if not (count := int(unwanted.sum())):
            return [part]
        tally = bundle.tally(bundle.input_ids[part.source, part.first_record])
        tally.add(group.destination, Measure.WRITTEN, -count)
        tally.add(group.destination, Measure.NOT_SELECTED, count)
        tally.add(group.destination, Measure.SUPERSEDED, count)
        return part.without(unwanted.tolist())

    def _given_before(self, destination: str | None, stream: int, edition: int) -> traces.Rows:
        """Sorted keys. Parts of one stream come in a row, so the last answer is kept."""
        if not self._looked_up or self._looked_up[0] != (destination, stream, edition):
            earlier = [
                traces.unpack(packed) for at, packed in self._given[destination, stream] if at < edition
            ]
            keys = np.sort(_keys(np.concatenate([traces.as_rows([]), *earlier])))
            self._looked_up = (destination, stream, edition), keys
        return self._looked_up[1]


def _keys(rows: traces.Rows) -> traces.Rows:
    """A branch is 0 or a 63-bit hash, so it and the position fit in one number."""
    return rows[:, traces.POSITION] ^ rows[:, traces.BRANCH]


def _of_edition(rows: traces.Rows, stream: int, edition: int) -> NDArray[np.bool_]:
    matches: NDArray[np.bool_] = (rows[:, traces.STREAM] == stream) & (rows[:, traces.EDITION] == edition)
    return matches


def _exported(destination: str, parts: Sequence[Part]) -> Iterator[Exported]:
    rows = traces_of(parts)
    for stream, edition in sorted(traces.editions_in(rows)):
        yield Exported(destination, stream, edition, traces.pack(rows[_of_edition(rows, stream, edition)]))
