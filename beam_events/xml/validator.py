"""Validates each record as if it stood alone under its root."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from beam_events.accounting import Reject, Tally
from beam_events.errors import Unproven
from beam_events.xml.batch import Batch
from beam_events.xml.parsing import Checker
from beam_events.xml.root import Root
from beam_events.xml.scanned import some_of
from beam_events.xml.schemas import NoSchema, Schemas
from beam_events.xml.screen import Screen

# A group that fails is checked again record by record, so groups shrink while failures are common.
_LARGEST_GROUP, _SMALLEST_GROUP = 128, 8
_MAX_ROOTS = 1000
_WORTH_SCREENING = 8


class Validator:
    """Holds compiled schemas and their error logs, so each thread needs its own."""

    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._in_bulk = schemas.can_check_in_bulk()
        self._group_size = _SMALLEST_GROUP
        self._checker_for = cache(lambda path: Checker(schemas.compile(path)))
        self._screen_for = cache(self._new_screen)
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

    def _new_screen(self, path: str) -> Screen | None:
        with suppress(Unproven):
            return Screen(self._schemas, path, self._checker_for(path))
        return None

    def _failures(self, batch: Batch, path: str) -> dict[int, str]:
        def error_in(indices: Sequence[int]) -> str | None:
            document = batch.for_libxml2(some_of(batch.records, indices))
            return self._checker_for(path).first_error(document)

        suspects: Sequence[int] = range(len(batch))
        if len(batch) >= _WORTH_SCREENING and not batch.has_controls and (screen := self._screen_for(path)):
            suspects = screen.suspects(batch)
        errors = self._errors(suspects, error_in)
        return {index: f"{error} ({os.path.basename(path)})" for index, error in errors.items()}

    def _errors(
        self, indices: Sequence[int], error_in: Callable[[Sequence[int]], str | None]
    ) -> dict[int, str]:
        errors: dict[int, str] = {}
        # The first record goes alone: a root that demands several children would pass a group.
        start, size = 0, 1
        while group := indices[start : start + size]:
            if size == 1 or error_in(group):
                errors |= {index: error for index in group if (error := error_in([index]))}
                self._group_size = _SMALLEST_GROUP if errors else self._group_size
            else:
                self._group_size = min(_LARGEST_GROUP, self._group_size + 1)
            start, size = start + size, self._group_size if self._in_bulk and group[-1] not in errors else 1
        return errors
