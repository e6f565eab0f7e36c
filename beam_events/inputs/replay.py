"""Makes filed rejects into input again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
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
        rejects, owed = [each.reject for each in self.filed], self.filed[0].owed
        first = rejects[0]
        replay = Replay(first.destination, frozenset(each.id for each in self.filed), owed, first.selected)
        traces = Traces.joined([reject.origin.traces for reject in rejects])
        origin = replace(first.origin, first_record=first.record, replay=replay, traces=traces)
        unreadable = set()
        for item in format.parse_again(rejects, origin):
            if isinstance(item, Reject) and item.destination is WHOLE_INPUT:
                unreadable.add(item.record)
            yield item
        for each in self.filed:
            is_unread = first.destination is WHOLE_INPUT and each.reject.record in unreadable
            yield Retried(each.file, each.id, origin.input_id, () if is_unread else tuple(sorted(owed)))
        tally = Tally(origin.input_id)
        tally.add(WHOLE_INPUT, Measure.READ, len(rejects))
        yield tally


def runs_of(rejects: Iterable[FiledReject]) -> Iterator[RejectRun]:
    waiting: dict[object, list[FiledReject]] = {}
    size = 0
    for filed in rejects:
        kind = (_kind(filed.reject), filed.owed)
        if size > MIB or (kind in waiting and waiting[kind][-1].reject.record > filed.reject.record):
            yield from (RejectRun(tuple(run)) for run in waiting.values())
            waiting, size = {}, 0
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
