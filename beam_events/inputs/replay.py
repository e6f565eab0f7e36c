"""Makes filed rejects into input again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from beam_events.accounting import WHOLE_INPUT, Measure, Reject, Replay, Retried, Tally
from beam_events.inputs.model import Format
from beam_events.ledger.history import FiledReject
from beam_events.ledger.traces import Traces
from beam_events.units import MIB


@dataclass(frozen=True)
class RejectRun:
    """Rejects of one input and destination, in ascending order, that can be parsed together."""

    filed: tuple[FiledReject, ...]

    @property
    def size(self) -> int:
        return sum(len(each.reject.data) for each in self.filed)

    def read(self, format: Format) -> Iterator[Any]:
        first = self.filed[0].reject
        replay = Replay(first.destination, frozenset(each.id for each in self.filed), first.selected)
        # Several rejects that were made from one record each hold that record. It is tried once.
        rejects = [each.reject for each in self.filed]
        rejects = (
            rejects
            if first.selected
            else list({(each.record, each.resume): each for each in rejects}.values())
        )
        traces = Traces.joined([reject.origin.traces for reject in rejects])
        origin = replace(first.origin, first_record=first.record, replay=replay, traces=traces)
        yield from format.parse_again(rejects, origin)
        yield from (Retried(each.file, each.id, origin.input_id, first.destination) for each in self.filed)
        tally = Tally(origin.input_id)
        tally.add(WHOLE_INPUT, Measure.READ, len(rejects))
        yield tally


def runs_of(rejects: Iterable[FiledReject]) -> Iterator[RejectRun]:
    """Never parts the rejects of one record, which stand side by side in the files."""
    waiting: dict[object, list[FiledReject]] = {}
    size = 0
    for (kind, record), siblings in groupby(rejects, lambda each: (_kind(each.reject), each.reject.record)):
        if size > MIB or (kind in waiting and waiting[kind][-1].reject.record >= record):
            yield from (RejectRun(tuple(run)) for run in waiting.values())
            waiting, size = {}, 0
        for filed in siblings:
            waiting.setdefault(kind, []).append(filed)
            size += len(filed.reject.data)
    yield from (RejectRun(tuple(run)) for run in waiting.values())


def _kind(reject: Reject) -> object:
    source = (
        reject.origin.source,
        reject.origin.input_id,
        reject.origin.edition,
        *reject.origin.meta.items(),
    )
    return source, reject.destination, reject.context, reject.selected, bool(reject.origin.traces)
