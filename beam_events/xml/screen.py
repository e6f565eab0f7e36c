"""Passes most valid records without validating them whole.

A record is valid if one of its form is, and each of its values fits its type. Any other record is a suspect.
"""

from contextlib import suppress

import numpy as np

from beam_events.errors import Unproven
from beam_events.units import MIB
from beam_events.xml.batch import Batch
from beam_events.xml.buffer import Mask, Positions, ranges
from beam_events.xml.forms import Form
from beam_events.xml.marks import marked_tree
from beam_events.xml.parsing import Checker
from beam_events.xml.root import Root
from beam_events.xml.scanned import Scanned
from beam_events.xml.schemas import Schemas
from beam_events.xml.value_check import ValueCheck
from beam_events.xml.value_types import ValueTypes

_WORTH_LEARNING = 16  # records of one form: learning it costs about as much as validating these
_FIXED_COST = 50  # of screening a batch, in records
_CACHE_BYTES, _MAX_COUNTED = 16 * MIB, 50_000
_NOTHING = np.zeros((2, 0), np.intp)


class Screen:
    """For one schema. It keeps what it learns of forms, so each thread needs its own."""

    def __init__(self, schemas: Schemas, path: str, whole: Checker) -> None:
        """Raises Unproven if the schema lets no value be judged apart from its record."""
        self._types = ValueTypes(schemas.documents_of(path))
        self._check = ValueCheck(schemas, path, self._types.all())
        self._whole = whole
        self._seen: dict[int, int] = {}
        """By their hashes, the records of forms that are not yet learnt."""
        self._to_check: dict[tuple[bytes, Form], Positions | None] = {}
        """For a root and a valid form, two rows: the places of the values that could be wrong, and their types."""
        self._size = 0
        self._share_asked = 0.0
        """Of the last scan, with the fixed cost of each batch counted as records."""

    def suspects(self, batch: Batch) -> list[int]:
        records = Scanned.of(batch.records)
        memo, key, total = records.forms.memo, (self, batch.root), len(records.forms.starts)
        if key not in memo:
            # Many destinations or small files make many batches of one scan. It is then quicker done at once.
            everything = Scanned(records.forms, np.arange(total))
            memo[key] = self._are_suspect(batch.root, everything) if self._share_asked >= 1 else None
            self._share_asked = 0
        self._share_asked += (len(records) + _FIXED_COST) / (total + _FIXED_COST)
        found = self._are_suspect(batch.root, records) if memo[key] is None else memo[key][records.places]
        suspects: list[int] = found.nonzero()[0].tolist()
        return suspects

    def _are_suspect(self, root: Root, records: Scanned) -> Mask:
        forms = records.forms
        numbers, samples, of_record, counts = np.unique(
            forms.of_record[records.places], return_index=True, return_inverse=True, return_counts=True
        )
        keys = [(root.start_tag, forms.distinct[number]) for number in numbers.tolist()]
        for key, sample, count in zip(keys, samples.tolist(), counts.tolist(), strict=True):
            if key not in self._to_check and self._is_common(key, count):
                self._learn(key, root, records, sample)
        plans = list(map(self._to_check.get, keys))
        is_suspect: Mask = np.array([plan is None for plan in plans])[of_record]
        tables = [_NOTHING if plan is None else plan for plan in plans]
        sizes = np.array([table.shape[1] for table in tables])
        if sizes.any():
            rows = ranges((np.cumsum(sizes) - sizes)[of_record], sizes[of_record])
            places, types = np.concatenate(tables, axis=1).take(rows, axis=1)
            owners = np.repeat(np.arange(len(records)), sizes[of_record])
            values = forms.values(forms.first_values[records.places][owners] + places)
            is_suspect[owners[self._check.failing(values, types)]] = True
        return is_suspect

    def _is_common(self, key: object, count: int) -> bool:
        if len(self._seen) > _MAX_COUNTED:
            self._seen.clear()
        seen = self._seen.pop(hash(key), 0) + count
        if seen < _WORTH_LEARNING:
            self._seen[hash(key)] = seen
        return seen >= _WORTH_LEARNING

    def _learn(self, key: tuple[bytes, Form], root: Root, records: Scanned, sample: int) -> None:
        if self._whole.first_error(root.wrap([records[sample]])):
            return
        if self._size > _CACHE_BYTES:
            self._to_check, self._size = {}, 0
        self._size += 2 * len(key[1].markup)
        markup, self._to_check[key] = records.markup(sample), None
        with suppress(Unproven, RecursionError):
            types = self._types.of(marked_tree(root, markup), len(markup) - 1)
            places = [place for place, each in enumerate(types) if not each.allows_anything]
            numbers = [self._check.numbers[types[place]] for place in places]
            self._to_check[key] = np.array([places, numbers], np.intp)
