"""Finds runs of ordinary records with array operations, so that the splitter need look only at the others."""

from bisect import bisect_left

import numpy as np

from beam_events.xml.buffer import BANG, GREATER, LESS, QUERY, Buffer, Positions, ranges
from beam_events.xml.syntax import SPACE, START_TAG

_IS_SPACE = np.isin(np.arange(256), list(SPACE))
_MAX_GAP = 64


class PlainRuns:
    """The `name` elements in data[start:end] that hold no comment, CDATA or other element of that name.

    The data need not be well-formed. A run is right only if a tag really starts where it is asked for.
    """

    def __init__(self, data: bytes, start: int, end: int, name: bytes) -> None:
        buffer = Buffer(memoryview(data)[start:end])
        starts, ends = _plain_elements(buffer, name)
        gaps = starts[1:] - ends[:-1]
        is_last = np.append(gaps > _MAX_GAP, True)
        gaps[is_last[:-1]] = 0
        text = ~_IS_SPACE.take(buffer.at(ranges(ends[:-1], gaps)))
        is_last[np.repeat(np.arange(len(gaps)), gaps)[text]] = True
        self._starts: list[int] = (starts + start).tolist()
        self._ends: list[int] = (ends + start).tolist()
        self._lasts: list[int] = is_last.nonzero()[0].tolist()

    def run_at(self, position: int) -> tuple[list[int], list[int]]:
        """The starts and ends of the elements that follow one another from here, with only space between."""
        first = bisect_left(self._starts, position)
        if self._starts[first : first + 1] != [position]:
            return [], []
        end = self._lasts[bisect_left(self._lasts, first)] + 1
        return self._starts[first:end], self._ends[first:end]


def _plain_elements(buffer: Buffer, name: bytes) -> tuple[Positions, Positions]:
    size = max(0, len(buffer.data) - len(name) - 1)
    following = buffer.bytes[1 : size + 1]
    # The name's last letter rules out nearly every other tag, and listing few positions is much quicker.
    letter = buffer.bytes[len(name) :] == name[-1]
    likely = letter[:size] | letter[1 : size + 1]
    likely |= following == BANG
    likely |= following == QUERY
    likely &= buffer.bytes[:size] == LESS
    marks = likely.nonzero()[0]
    opens, closes = buffer.has_name(marks, name, 1), buffer.has_name(marks, b"/" + name, 1)
    stops = (opens | closes | (following[marks] == BANG) | (following[marks] == QUERY)).nonzero()[0]
    pairs = (opens[stops[:-1]] & closes[stops[1:]]).nonzero()[0]
    starts, lasts = marks[stops[pairs]], marks[stops[pairs + 1]] + len(name) + 2
    is_plain = buffer.at(lasts) == GREATER
    with_attributes = (buffer.at(starts, len(name) + 1) != GREATER).nonzero()[0]
    for index, start in zip(with_attributes.tolist(), starts[with_attributes].tolist(), strict=True):
        if (tag := START_TAG.match(buffer.data, start)) and tag["empty"]:
            is_plain[index] = False
    return starts[is_plain], lasts[is_plain] + 1
