"""Records that keep the scan which found them, so that selection and validation need not make another."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from beam_events.xml.buffer import Pieces, Positions, taken
from beam_events.xml.forms import Forms
from beam_events.xml.tags import Tangled


class Scanned(Sequence[bytes]):
    """A record's bytes are copied out only when they are asked for. Pickled, it becomes a list."""

    def __init__(self, forms: Forms, places: Positions, is_as_read: bool = False) -> None:
        self.forms = forms
        self.places = places
        """The index of each among all the records of `forms`."""
        self.is_as_read = is_as_read
        """None has been dropped, so the other records of `forms` are likely to come the same way."""

    @staticmethod
    def of(records: Sequence[bytes]) -> "Scanned":
        """For well-formed records."""
        if isinstance(records, Scanned):
            return records
        return Scanned(Forms(b"".join(records)), np.arange(len(records)), is_as_read=True)

    @staticmethod
    def in_each(forms: Forms, ends: Sequence[int]) -> list["Scanned"]:
        """The records in each stretch of the data. Raises Tangled unless a record ends at each of `ends`."""
        lasts = forms.ends.searchsorted(ends)
        if (forms.ends[lasts] != ends).any():
            raise Tangled
        edges = pairwise([0, *(lasts + 1).tolist()])
        return [Scanned(forms, np.arange(first, after), is_as_read=True) for first, after in edges]

    def pieces(self) -> Pieces:
        return taken(self.forms.records_and_gaps, 2 * self.places)

    def markup(self, index: int) -> list[bytes]:
        return self.forms.markup(self.places[index])

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Scanned(self.forms, self.places[index])
        place = self.places[index]
        return self.forms.data[self.forms.starts[place] : self.forms.ends[place]]

    def __iter__(self) -> Iterator[bytes]:
        starts, ends = self.forms.starts[self.places].tolist(), self.forms.ends[self.places].tolist()
        return map(self.forms.data.__getitem__, map(slice, starts, ends))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

    def __reduce__(self) -> tuple[type, tuple[list[bytes]]]:
        return list, (list(self),)


def some_of(records: Sequence[bytes], indices: Sequence[int]) -> Sequence[bytes]:
    if isinstance(records, Scanned):
        return Scanned(records.forms, records.places[np.asarray(indices, np.intp)])
    return [records[index] for index in indices]
