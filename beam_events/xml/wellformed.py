"""Sorts the pieces that the splitter found into well-formed records and the rest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from beam_events.xml.batch import Batch
from beam_events.xml.buffer import GREATER, Gathered, Positions, taken
from beam_events.xml.controls import holds_controls, mask_controls
from beam_events.xml.forms import Forms
from beam_events.xml.parsing import Checker
from beam_events.xml.root import Root

_Record = TypeVar("_Record")
_FAN_OUT = 8
# libxml2 stops at 2,048 levels. Checking from deeper down leaves room for later steps to wrap a record.
_SPARE_LEVELS = 47


def failures(records: Sequence[_Record], check: Callable[[Sequence[_Record]], str | None]) -> dict[int, str]:
    """By index, what `check` says of each record that fails it. Records that pass are checked in bulk."""

    def search(start: int, end: int) -> Iterator[tuple[int, str]]:
        if error := check(records[start:end]):
            if end - start == 1:
                yield start, error
                return
            step = -(-(end - start) // _FAN_OUT)
            for first in range(start, end, step):
                yield from search(first, min(first + step, end))

    return dict(search(0, len(records))) if records else {}


def first_error(root: Root, records: Sequence[bytes]) -> str | None:
    opening, closing = b"<_>" * _SPARE_LEVELS + root.start_tag, root.end_tag + b"</_>" * _SPARE_LEVELS
    return Checker().first_error(b"".join((opening, *records, closing)))


def is_well_formed(root: Root, forms: Forms) -> bool:
    """Records are, if their forms are and their values are. It may say no to a few that are."""
    values = Gathered(forms.values(np.arange(forms.first_values[-1])))
    # As signed numbers, control characters and all bytes beyond ASCII are below a space.
    is_special = values.bytes.view(np.int8) < ord(" ")
    is_special |= values.bytes == ord("&")
    is_special |= values.bytes == GREATER
    special = taken(values.pieces, _owners(values.edges, is_special.nonzero()[0]))
    return not first_error(root, [*forms.distinct, b" ".join(special.unique().to_pylist())])


def _owners(edges: Positions, positions: Positions) -> Positions:
    """The index of each piece that holds any of the positions."""
    owners = edges.searchsorted(positions, "right") - 1
    return owners[np.diff(owners, prepend=-1) > 0]


def check_well_formed(batch: Batch, allows_controls: bool) -> tuple[Batch, dict[int, str]]:
    """The batch, marked if it needs XML 1.1, and why each of its malformed records is so."""
    if not first_error(batch.root, batch.records):
        return batch, {}
    checked = replace(batch, has_controls=allows_controls and any(map(holds_controls, batch.records)))
    masked = [mask_controls(record) for record in batch.records] if checked.has_controls else batch.records
    errors = failures(masked, partial(first_error, batch.root))
    return checked, {index: _explain(error, batch.records[index]) for index, error in errors.items()}


def _explain(error: str, record: bytes) -> str:
    try:
        record.decode()
    except UnicodeDecodeError:
        return (
            "its bytes are not valid in the file's encoding (UTF-8, unless the XML declaration names another)"
        )
    if "invalid xmlChar value" in error and holds_controls(record):
        return "it refers to a control character, which needs a file declared as XML 1.1"
    return error
