"""Sorts the pieces that the splitter found into well-formed records and the rest."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from beam_events.xml.batch import Batch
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
    if not (records and (error := check(records))):
        return {}
    if len(records) == 1:
        return {0: error}
    step = -(-len(records) // _FAN_OUT)
    parts = {first: failures(records[first : first + step], check) for first in range(0, len(records), step)}
    return {first + index: error for first, errors in parts.items() for index, error in errors.items()}


def first_error(root: Root, records: Sequence[bytes]) -> str | None:
    opening, closing = b"<_>" * _SPARE_LEVELS + root.start_tag, root.end_tag + b"</_>" * _SPARE_LEVELS
    return Checker().first_error(b"".join((opening, *records, closing)))


def is_well_formed(root: Root, forms: Forms) -> bool:
    """Records are, if their forms are and their values are. It may say no to a few that are."""
    return not first_error(
        root, [*(form.markup for form in forms.distinct), b" ".join(forms.doubtful_values())]
    )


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
