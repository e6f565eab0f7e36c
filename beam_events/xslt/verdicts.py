"""The fast path: Saxon judges each distinct projection once, and the verdict holds for every record that has it."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import compress, filterfalse
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from beam_events.routing import Selection
from beam_events.xml.batch import Batch
from beam_events.xml.buffer import Positions
from beam_events.xml.parsing import Checker, parse
from beam_events.xml.projection import Projector
from beam_events.xml.root import Root
from beam_events.xml.syntax import START_TAG
from beam_events.xslt import saxon
from beam_events.xslt.documents import UNSURE, Documents, Result
from beam_events.xslt.planner import Plan
from beam_events.xslt.results import read_results
from beam_events.xslt.stylesheet import Stylesheet

_ENTRY_OVERHEAD = 100
_WORTH_OUTLINING, _FEW_PROJECTIONS = 20, 500
_RUNS_WHOLE, _NOT_SELECTED = 0, 1


class _Copies(NamedTuple):
    """The stylesheet outputs this many exact copies of the event, under this root."""

    number: int
    root: Root


class Verdicts:
    """For one stylesheet, one root and one name of record. `run` gives the results for projections of a batch."""

    def __init__(
        self, stylesheet: Stylesheet, plan: Plan, run: Callable[[Batch, Sequence[bytes]], list[Result]]
    ) -> None:
        self.size = 0
        """About how many bytes it holds."""
        self._stylesheet, self._plan, self._run = stylesheet, plan, run
        # Verdicts are numbers, so that a batch is sorted by array operations.
        self._by_projection: dict[bytes, int] = {}
        self._by_outline: dict[int, int] = {}
        self._numbers: dict[_Copies, int] = {}
        self._last_projections: list[bytes] = []
        self._last_verdicts: Positions = np.zeros(0, np.intp)

    def apply(self, selection: Selection, projector: Projector) -> list[int]:
        """Selects the records that their projection settles. Returns the indices of the others."""
        projections, of_record, among = projector.project_ahead(self._plan.fields)
        if projections is not self._last_projections:
            # With a value for each event, as with a time, no verdict would be asked for again.
            is_kept = len(projections) < max(_FEW_PROJECTIONS, 0.95 * among)
            find = self._look_up if is_kept else self._judge_like
            self._last_verdicts = np.array(
                find(selection.batch, projections, projections[of_record[0]]), np.intp
            )
            self._last_projections = projections
        verdicts = self._last_verdicts[of_record]
        present = set(verdicts.tolist()) if len(self._numbers) > 1 else self._numbers.values()
        for copies, verdict in self._numbers.items():
            if verdict in present and (indices := (verdicts == verdict).nonzero()[0].tolist()):
                selection.keep(indices * copies.number, copies.root)
        whole: list[int] = (verdicts == _RUNS_WHOLE).nonzero()[0].tolist()
        return whole

    def _look_up(self, batch: Batch, projections: list[bytes], model: bytes) -> Sequence[int]:
        known = self._by_projection
        if new := list(filterfalse(known.__contains__, projections)):
            known.update(zip(new, self._judge_like(batch, new, model), strict=True))
            self.size += sum(map(len, new)) + _ENTRY_OVERHEAD * len(new)
        return list(map(known.__getitem__, projections))

    def _judge_like(self, batch: Batch, projections: list[bytes], model: bytes) -> Sequence[int]:
        """The plan holds only for records with the name of `model`."""
        planned = _named_like(model, projections, batch)
        judged = self._judge(batch, planned)
        if len(planned) == len(projections):
            return judged
        by_projection = dict(zip(planned, judged, strict=True))
        return [by_projection.get(each, _RUNS_WHOLE) for each in projections]

    def _judge(self, batch: Batch, projections: list[bytes]) -> Sequence[int]:
        """Projections with one outline share a verdict, so only one of them needs a real run."""
        if len(projections) < _WORTH_OUTLINING:
            return self._judge_each(batch, projections)
        outlines = saxon.outline(self._stylesheet, Documents(batch.root, projections, batch.has_controls))
        for outline in set(outlines).difference(self._by_outline, UNSURE):
            (self._by_outline[outline],) = self._judge_each(batch, [projections[outlines.index(outline)]])
        unsure = (
            list(compress(projections, np.frombuffer(outlines, "S1") == UNSURE)) if UNSURE in outlines else []
        )
        others = iter(self._judge_each(batch, unsure))
        return [self._by_outline[each] if each in self._by_outline else next(others) for each in outlines]

    def _judge_each(self, batch: Batch, projections: list[bytes]) -> list[int]:
        results, verdicts = self._run(batch, projections), []
        for result, output in zip(results, read_results(results, Checker()), strict=True):
            if result.messages or output.error or (output.records and not self._plan.only_copies):
                verdicts.append(_RUNS_WHOLE)
            elif output.records and output.root:
                copies = _Copies(len(output.records), output.root)
                verdicts.append(self._numbers.setdefault(copies, _NOT_SELECTED + 1 + len(self._numbers)))
            else:
                verdicts.append(_NOT_SELECTED)
        return verdicts


def names_in(batch: Batch) -> tuple[str, str]:
    """Of the root and of the first record, with their namespaces."""
    return _names(batch.for_libxml2([_start_tag(batch.records[0]).rstrip(b"/>") + b"/>"]))


@lru_cache(maxsize=16)
def _names(document: bytes) -> tuple[str, str]:
    root = parse(document)
    return str(root.tag), str(root[0].tag)


def _named_like(model: bytes, projections: list[bytes], batch: Batch) -> list[bytes]:
    tag = _start_tag(model)
    if all(map(methodcaller("startswith", tag), projections)):
        return projections
    first, *names = (each.tag for each in parse(batch.for_libxml2([model, *projections])))
    return [each for each, name in zip(projections, names, strict=True) if name == first]


def _start_tag(record: bytes) -> bytes:
    start_tag = START_TAG.match(record)
    assert start_tag, "records are well-formed"
    return start_tag[0]
