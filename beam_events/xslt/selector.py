"""Applies a stylesheet to batches, on the fast path wherever the planner allows it."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby

from lxml import etree

from beam_events.accounting import Measure
from beam_events.errors import Unproven
from beam_events.routing import Selection
from beam_events.stroom.facts import stream_facts
from beam_events.stroom.history import History
from beam_events.stroom.memory import Memory
from beam_events.units import MIB
from beam_events.xml.batch import Batch
from beam_events.xml.parsing import Checker
from beam_events.xml.projection import Projector
from beam_events.xml.root import Root
from beam_events.xslt import saxon
from beam_events.xslt.documents import Documents, Result
from beam_events.xslt.inspection import find_inspected
from beam_events.xslt.planner import Plan, make_plan
from beam_events.xslt.results import read_results
from beam_events.xslt.stencils import Stencils
from beam_events.xslt.stylesheet import Stylesheet
from beam_events.xslt.verdicts import Verdicts, names_in

_CACHE_BYTES = 4 * MIB
_MAX_PLANS = 100
# Where nearly every event runs whole all the same, projecting it first is wasted, and is paused for a while.
_SMALL_BATCH, _PAUSE = 100, 20
_MAX_LOGGED_MESSAGES = 10
_STENCILLED = "events of one form share a result, which gets the values of each"
_REWRITTEN_WHOLE = "the selected events run whole, as it may rewrite them"
_LOG = logging.getLogger("beam_events")


class XsltSelector:
    """Keeps caches, so each thread needs its own."""

    def __init__(self, stylesheet: Stylesheet, fast_path: bool = True) -> None:
        self._stylesheet = stylesheet
        self._fast_path = fast_path
        self._plans: dict[tuple[str, str], Plan | str] = {}
        self._verdicts: dict[tuple[Root, str], Verdicts] = {}
        self._logged = self._batches_to_skip = 0
        remembers = "get" in stylesheet.functions
        self._history = History(self._run_in_turn, stylesheet.rereader) if remembers else None

    def select(self, batch: Batch, projector: Projector) -> Selection:
        selection = Selection(batch)
        whole: Sequence[int] = range(len(batch))
        if obstacle := self._obstacle(batch):
            selection.note = f"full path: {obstacle}"
        else:
            whole = self._decide(selection, projector)
            if whole and self._stencils and not batch.has_controls:
                whole = self._stencils.apply(selection, whole)
        selection.counts.update({Measure.FAST_PATH: len(batch) - len(whole), Measure.FULL_PATH: len(whole)})
        if not whole:
            return selection
        groups = groupby(whole, lambda index: (batch.numbers[index] - 1) // batch.split_count)
        self._run_whole(
            selection,
            [list(indices) for _, indices in groups]
            if batch.split_count > 1
            else [[index] for index in whole],
        )
        return selection

    def _obstacle(self, batch: Batch) -> str | None:
        if not self._fast_path or batch.split_count > 1:
            return "split_count is above 1" if self._fast_path else "the fast path is switched off"
        return "it keeps values with stroom:put" if self._history else None

    @cached_property
    def _stencils(self) -> Stencils | None:
        with suppress(Unproven):
            return Stencils(find_inspected(self._stylesheet), self._run_stand_ins)
        return None

    def _decide(self, selection: Selection, projector: Projector) -> Sequence[int]:
        """Settles what a few fields decide, and returns the indices of the other records."""
        batch = selection.batch
        names = names_in(batch)
        plan = self._plan(names)
        if isinstance(plan, str):
            selection.note = f"fast path: {_STENCILLED}" if self._stencils else f"full path: {plan}"
            return range(len(batch))
        selection.note = "fast path: a few fields decide"
        if not plan.only_copies:
            selection.note += f", and {_STENCILLED}" if self._stencils else f", but {_REWRITTEN_WHOLE}"
        if self._batches_to_skip:
            self._batches_to_skip -= 1
            return range(len(batch))
        others = self._verdicts_for(batch, plan, names[1]).apply(selection, projector)
        if len(others) > max(_SMALL_BATCH, len(batch) * 0.9):
            self._batches_to_skip = _PAUSE
        return others

    def _plan(self, names: tuple[str, str]) -> Plan | str:
        """The plan for records of one name under a root of one name, or why there is none."""
        if names not in self._plans:
            if len(self._plans) > _MAX_PLANS:
                self._plans.clear()
            try:
                self._plans[names] = make_plan(self._stylesheet, *map(etree.QName, names))
            except Unproven as reason:
                self._plans[names] = str(reason)
        return self._plans[names]

    def _verdicts_for(self, batch: Batch, plan: Plan, record_name: str) -> Verdicts:
        if (
            len(self._verdicts) > _MAX_PLANS
            or sum(each.size for each in self._verdicts.values()) > _CACHE_BYTES
        ):
            self._verdicts.clear()
        key = (batch.root, record_name)
        if key not in self._verdicts:
            self._verdicts[key] = Verdicts(self._stylesheet, plan, self._run_stand_ins)
        return self._verdicts[key]

    def _run_stand_ins(self, batch: Batch, records: Sequence[bytes]) -> list[Result]:
        """Runs projections or marked forms. No stylesheet that allows those asks for a record's place."""
        return self._transform(batch, records, [[0]] * len(records))

    def _run_whole(self, selection: Selection, groups: list[list[int]]) -> None:
        batch, retries = selection.batch, []
        if self._history and batch.split_count == 1:
            results = self._history.run(batch)
        else:
            bodies = [b"".join([batch.records[index] for index in group]) for group in groups]
            results = self._transform(batch, bodies, groups)
        for group, result, output in zip(groups, results, read_results(results, Checker()), strict=True):
            if output.error and len(group) > 1:
                retries += [[index] for index in group]  # to find the record at fault
                continue
            selection.counts[Measure.MESSAGES] += len(result.messages)
            self._log(batch, group[0], result.messages)
            if output.error:
                selection.errors[group[0]] = output.error
            elif output.root:
                selection.rewrite(group, output.root, output.records, output.has_controls)
        if retries:
            self._run_whole(selection, retries)

    def result_for(self, record: Batch) -> Result:
        """Runs the stylesheet whole on one record, and logs nothing."""
        return (
            self._history.run(record) if self._history else self._transform(record, record.records, [[0]])
        )[0]

    def _run_in_turn(self, batch: Batch, memory: Memory) -> list[Result]:
        return self._transform(batch, batch.records, [[index] for index in range(len(batch))], memory)

    def _transform(
        self, batch: Batch, bodies: Sequence[bytes], groups: list[list[int]], memory: Memory | None = None
    ) -> list[Result]:
        """Runs the stylesheet on each body, which stands for the records at its group's indices."""
        if not bodies:
            return []
        documents = Documents(batch.root, bodies, batch.has_controls, max(map(len, groups)) == 1)
        if self._stylesheet.functions:
            documents = documents._replace(
                stream=stream_facts(batch.origin, self._stylesheet.pipeline),
                places=[(batch.numbers[group[0]], batch.lines[group[0]]) for group in groups],
                memory=memory,
                places_warnings=self._logged < _MAX_LOGGED_MESSAGES,
            )
        return saxon.transform(self._stylesheet, documents)

    def _log(self, batch: Batch, index: int, messages: Sequence[str]) -> None:
        for message in messages[: max(0, _MAX_LOGGED_MESSAGES - self._logged)]:
            self._logged += 1
            place = f"{batch.origin.source}, record {batch.numbers[index]}"
            _LOG.warning("%s: %s", place, repr(labelled(message))[1:-1])


def labelled(message: str) -> str:
    return message if message.startswith("stroom:") else f"xsl:message: {message}"
