"""Records that keep the scan which found them, so that selection and validation need not make another."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from beam_events.xml.buffer import Positions
from beam_events.xml.forms import Forms
from beam_events.xml.tags import Tangled


class Scanned(Sequence[bytes]):
    """A record's bytes are copied out only when they are asked for. Pickled, it becomes a list."""

    def __init__(self, forms: Forms, places: Positions) -> None:
        self.forms = forms
        self.places = places
        """The index of each among all the records of `forms`."""

    @staticmethod
    def of(records: Sequence[bytes]) -> "Scanned":
        """For well-formed records."""
        if isinstance(records, Scanned):
            return records
        return Scanned(Forms(b"".join(records)), np.arange(len(records)))

    @staticmethod
    def in_each(forms: Forms, sizes: Sequence[int]) -> list["Scanned"]:
        """The records in each stretch of the data. Raises Tangled unless each stretch ends with a record."""
        offsets = list(accumulate(sizes))
        lasts = forms.ends.searchsorted(offsets)
        if (forms.ends[lasts] != offsets).any():
            raise Tangled
        return [
            Scanned(forms, np.arange(first, after)) for first, after in pairwise([0, *(lasts + 1).tolist()])
        ]

    def take(self, indices: Sequence[int]) -> "Scanned":
        return Scanned(self.forms, self.places[np.asarray(indices, np.intp)])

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
