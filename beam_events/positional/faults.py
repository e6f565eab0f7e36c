"""Collects what is wrong with the rows of a block."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

_LONGEST_QUOTE = 60


@dataclass
class Faults:
    """The first fault of each bad row, by its index. Python's time is spent on the bad rows only."""

    reasons: dict[int, str] = field(default_factory=dict)
    subject: str = ""  # what the faults now being found are about

    def add(self, is_bad: ArrayLike, cause: str, values: pa.Array | None = None) -> None:
        """A null in `is_bad` is no fault. The reason quotes the row's value, if `values` are given."""
        indices = np.flatnonzero(pc.fill_null(is_bad, False) if isinstance(is_bad, pa.Array) else is_bad)
        if not len(indices):
            return
        quotes = [""] * len(indices) if values is None else map(_quote, values.take(indices).to_pylist())
        for index, quote in zip(indices.tolist(), quotes, strict=True):
            self.reasons.setdefault(index, f"{self.subject}{quote}{cause}")

    def matching(self, values: pa.Array, regex: str, cause: str) -> pa.Array:
        """Faults the values that do not match, and makes them null, so that a cast cannot fail on them."""
        fits = pc.match_substring_regex(values, regex)
        if not fits.false_count:
            return values
        self.add(pc.invert(fits), cause, values)
        return pc.if_else(fits, values, None)


def _quote(value: str) -> str:
    return f"{value[:_LONGEST_QUOTE]!r}{'...' * (len(value) > _LONGEST_QUOTE)} "
