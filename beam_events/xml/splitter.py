"""Finds the children of the root in bytes that need not be well-formed.

A record runs from a start tag to the end tag of the same name that balances it. Other tags are not
looked at, so damage inside one record cannot spread to the next.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from beam_events.errors import UnreadableInput
from beam_events.units import KIB, MIB
from beam_events.xml.plain_runs import PlainRuns
from beam_events.xml.syntax import NAME, SPACE, START_TAG

MAX_RECORD_SIZE = 32 * MIB
_MAX_UNCLOSED_NAMES = 100  # each costs a search to the end of the buffer
_MAX_HEADLESS = 64 * KIB  # how far back an end tag with no start tag reaches
_WINDOW = 2 * MIB
_WORTH_VECTORISING = 48 * KIB

_HEADLESS = "this event has an end tag but no start tag"

_SKIP_SPACE = re.compile(rb"[ \t\r\n]*").match
_START = re.compile(rb"<(%b)(?=[\s/>])" % NAME)
_END_TAG = re.compile(rb"</(%b)\s*>" % NAME)
_OPENER = re.compile(rb"<(?:!--|!\[CDATA\[|\?)")
_CLOSERS = {
    b"<!--": re.compile(rb"(-->)|<!--"),
    b"<![CDATA[": re.compile(rb"(\]\]>)"),
    b"<?": re.compile(rb"(\?>)"),
}


@lru_cache(maxsize=256)
def _tags_pattern(name: bytes | None) -> re.Pattern[bytes]:
    return re.compile(rb"<(?:(/?)(%b)(?=[\s/>])|!--|!\[CDATA\[|\?)" % (re.escape(name) if name else NAME))


class _NeedsMore(Exception):
    """What stands at this place depends on bytes that have not been read yet."""


class Split:
    """The records in `data`, which starts between two records. `final` says that no more bytes follow."""

    def __init__(self, data: bytes, root_name: bytes, final: bool) -> None:
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.problems: dict[int, str] = {}
        """By index, the pieces that are plainly not well-formed records."""
        self.position = 0
        """All before this has been dealt with."""
        self.closed = False
        """Whether the root's end tag was reached. If so, `position` is just after it."""
        self._data, self._root_name, self._final = data, root_name, final
        self._usual_name = root_name.removesuffix(b"s") if root_name.endswith(b"s") else None
        self._unclosed: dict[bytes, set[int]] = {}
        self._no_closer_from: dict[bytes, int] = {}
        try:
            self._run()
        except _NeedsMore:
            return

    def records(self) -> list[bytes]:
        data = self._data
        records = [data[start:end] for start, end in zip(self.starts, self.ends, strict=True)]
        # Such a piece ends where the next starts: without the space, its last tag could read differently.
        for index in self.problems:
            records[index] = records[index].rstrip(SPACE)
        return records

    def settled(self) -> int:
        """How many records no later byte can change. The last few may be parts of one that lost its start tag."""
        return len(self.starts) if self.closed else self._first_loose(self.position)

    def _first_loose(self, end: int) -> int:
        """The index after the last piece that is an event: under <Events>, an <Event> or the remains of one."""
        if not self._usual_name:
            return len(self.starts)
        first = len(self.starts)
        while first and end - self.starts[first - 1] <= _MAX_HEADLESS:
            start = _START.match(self._data, self.starts[first - 1])
            if (start and start[1] == self._usual_name) or self.problems.get(first - 1) == _HEADLESS:
                break
            first -= 1
        return first

    def _take_headless(self, end: int) -> None:
        first = self._first_loose(self.position)
        self.position = self.starts[first] if first < len(self.starts) else self.position
        for index in range(first, len(self.starts)):
            self.problems.pop(index, None)
        del self.starts[first:], self.ends[first:]
        self._add(end, _HEADLESS)

    def _run(self) -> None:
        data, plain, window_end = self._data, None, 0
        while not self.closed:
            self.position = position = _SKIP_SPACE(data, self.position).end()  # type: ignore[union-attr]
            if position == len(data):
                return
            if not (start := _START.match(data, position)):
                self._take_other()
                continue
            if position >= window_end and len(data) - position > _WORTH_VECTORISING:
                window_end = position + _WINDOW
                plain = PlainRuns(data, position, window_end, start[1])
            starts, ends = plain.run_at(position) if plain else ([], [])
            if starts:
                self.starts += starts
                self.ends += ends
                self.position = ends[-1]
            else:
                self._take_element(start[1])

    def _add(self, end: int, problem: str | None = None) -> None:
        if problem:
            self.problems[len(self.starts)] = problem
        self.starts.append(self.position)
        self.ends.append(end)
        self.position = end

    def _take_element(self, name: bytes) -> None:
        if end := self._balanced_end(name):
            self._add(end)
        elif self._is_decided(self.position):
            self._add(self._unclosed_end(name), f"<{name.decode(errors='replace')}> is never closed")
        else:
            raise _NeedsMore

    def _take_other(self) -> None:
        data, position = self._data, self.position
        if (end_tag := _END_TAG.match(data, position)) and end_tag[1] == self._root_name:
            self.position, self.closed = end_tag.end(), True
            return
        if end_tag and end_tag[1] == self._usual_name:
            self._take_headless(end_tag.end())
            return
        opener = _OPENER.match(data, position)
        end = opener and self._unparsed_end(opener)
        if opener and end and opener[0] != b"<![CDATA[":
            self.position = end
            return
        end = end or data.find(b"<", position + 1)
        if end < 0 and not self._final:
            raise _NeedsMore
        self._add(len(data) if end < 0 else end, "this text stands outside any event")

    def _is_decided(self, start: int) -> bool:
        return self._final or len(self._data) - start >= MAX_RECORD_SIZE

    def _balanced_end(self, name: bytes) -> int | None:
        if self.position in self._unclosed.get(name, ()):
            return None
        open_tags: list[int] = []
        try:
            for start, end, _, step in self._tags(name):
                if step > 0:
                    open_tags.append(start)
                elif step < 0:
                    open_tags.pop()
                if not open_tags:
                    return end
        except _NeedsMore:
            pass
        # Remembering them all keeps a file with many unclosed records linear.
        self._unclosed.setdefault(name, set()).update(open_tags)
        if len(self._unclosed) > _MAX_UNCLOSED_NAMES:
            raise UnreadableInput(f"over {_MAX_UNCLOSED_NAMES} kinds of element are never closed")
        return None

    def _unclosed_end(self, name: bytes) -> int:
        """A record with no end tag stops at the next of its kind, at a misspelt end tag, or with the root."""
        depth = inner_roots = 0
        for start, end, other, step in self._tags(None):
            if start > self.position and other == name and step >= 0:
                return start
            inner_roots += step if other == self._root_name else 0
            if inner_roots < 0:
                return start
            depth += step
            if depth == 0:
                return end
        if not self._final:
            raise _NeedsMore
        return len(self._data)

    def _tags(self, name: bytes | None) -> Iterator[tuple[int, int, bytes, int]]:
        """Start, end, name and change in depth of each tag called `name`, or of every tag."""
        data, position, search = self._data, self.position, _tags_pattern(name).search
        while match := search(data, position):
            start, position = match.span()
            if match[2] is None:
                position = self._unparsed_end(match) or position
            elif match[1]:
                if end_tag := _END_TAG.match(data, start):
                    yield start, end_tag.end(), match[2], -1
            elif (tag := START_TAG.match(data, start)) and tag["empty"]:
                yield start, tag.end(), match[2], 0
            else:
                yield start, position, match[2], 1

    def _unparsed_end(self, opener: re.Match[bytes]) -> int | None:
        """The end of a comment, CDATA section or processing instruction. None if it is never closed."""
        if opener.end() < self._no_closer_from.get(opener[0], len(self._data)):
            if closer := _CLOSERS[opener[0]].search(self._data, opener.end()):
                return closer.end() if closer[1] else None
            self._no_closer_from[opener[0]] = opener.end()
        if not self._is_decided(opener.start()):
            raise _NeedsMore
        return None
