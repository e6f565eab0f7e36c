"""Validates each record as if it stood alone under its root."""

import os
from collections.abc import Iterator

from beam_events.accounting import Reject, Tally
from beam_events.xml.batch import Batch
from beam_events.xml.parsing import Checker
from beam_events.xml.root import Root
from beam_events.xml.schemas import NoSchema, Schemas

# A group that fails is checked again record by record, so groups shrink while failures are common.
_LARGEST_GROUP, _SMALLEST_GROUP = 128, 8
_MAX_ROOTS = 1000


class Validator:
    """Holds compiled schemas and their error logs, so each thread needs its own."""

    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._in_bulk = schemas.can_check_in_bulk()
        self._group_size = _SMALLEST_GROUP
        self._checkers: dict[str, Checker] = {}
        self._choices: dict[Root, str] = {}

    def validate(self, batch: Batch) -> Iterator[Batch | Reject | Tally]:
        try:
            reasons = self._failures(batch, self._schema_for(batch.root))
        except NoSchema as error:
            reasons = dict.fromkeys(range(len(batch)), str(error))
        yield from batch.counted_rejects(reasons, "validate")
        if valid := batch.without(reasons):
            yield valid

    def _schema_for(self, root: Root) -> str:
        if root not in self._choices:
            if len(self._choices) > _MAX_ROOTS:
                self._choices.clear()
            self._choices[root] = self._schemas.choose(root.element())
        return self._choices[root]

    def _failures(self, batch: Batch, path: str) -> dict[int, str]:
        if path not in self._checkers:
            self._checkers[path] = Checker(self._schemas.compile(path))
        checker = self._checkers[path]
        reasons: dict[int, str] = {}

        def error_in(start: int, end: int) -> str | None:
            return checker.first_error(batch.for_libxml2(batch.records[start:end]))

        # The first record goes alone: a root that demands several children would pass a group.
        start, size = 0, 1
        while start < len(batch):
            end = min(start + size, len(batch))
            if size == 1 or error_in(start, end):
                alone = ((index, error_in(index, index + 1)) for index in range(start, end))
                reasons |= {index: f"{error} ({os.path.basename(path)})" for index, error in alone if error}
                self._group_size = _SMALLEST_GROUP if reasons else self._group_size
            else:
                self._group_size = min(_LARGEST_GROUP, self._group_size + 1)
            start, size = end, self._group_size if self._in_bulk and end - 1 not in reasons else 1
        return reasons
