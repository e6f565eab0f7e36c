"""Finds where a value that cannot be decoded ends, in bounded memory."""

import re
from collections.abc import Iterator

from beam_events.json_xml.decoding import is_value
from beam_events.text.window import Window

_MARK = re.compile(r'\\[^\n]|["\[\]{},\n]')
_DEPTH_CHANGE = {"[": 1, "{": 1, "]": -1, "}": -1}
_NEXT_LINE = re.compile(r"\n(?:[ \t\r]*\n)*+([^\n]*)\s*(.?)")
_LOOK_AHEAD = 1 << 20


class Skipper:
    """Moves a window past one bad value. `kept` gathers its text, up to `limit` bytes."""

    def __init__(self, window: Window, limit: int) -> None:
        self.kept = bytearray()
        self._window = window
        self._limit = limit

    def skip_member(self) -> bool:
        """Stops before the comma or bracket that ends a member. False if the input ends first."""
        start = self._window.offset
        for mark, depth in self._marks():
            if (depth < 0 or (depth == 0 and mark == ",")) and self._window.offset > start:
                return True
        return False

    def skip_top_level(self, *, follows_values: bool) -> bool:
        """Stops at the end of the value's last line. False if the input ends with brackets still open."""
        first_line, depth = self._window.line, 0
        for mark, depth in self._marks():
            if mark == "\n" and (depth <= 0 or self._next_line_starts_afresh(first_line, follows_values)):
                return True
        return depth <= 0

    def _next_line_starts_afresh(self, first_line: int, follows_values: bool) -> bool:
        """Tells a broken line of JSON Lines from a line within a value that is spread over several."""
        window = self._window
        window.fill(_LOOK_AHEAD)
        ahead = _NEXT_LINE.match(window.text, window.pos, window.pos + _LOOK_AHEAD)
        line, follower = ahead.groups() if ahead else ("", "")
        if not line or line[0] in ' \t\r"]},':
            return False
        so_far = self.kept[-80:].rstrip()
        if not so_far.endswith((b"[", b",", b":")):
            return True
        # The next line could continue the value. It does if it looks like an item of an array.
        is_item = line.rstrip().endswith(("},", "],")) or follower in ("]", "}", ",")
        if is_item or window.line > first_line or so_far == b"[":
            return False
        return follows_values or (is_value(line) and bool(follower or not so_far.endswith(b"[")))

    def _marks(self) -> Iterator[tuple[str, int]]:
        """Brackets, commas and line ends outside strings, each with the depth after it.

        The window stands just before the mark. A line's end closes a string, since JSON allows none inside.
        """
        window, depth, in_string = self._window, 0, False
        while held := window.fill(2):
            found = _MARK.search(window.text, window.pos)
            if found is None:
                # The last character may be a backslash, whose partner is still to be read.
                self._take(len(window.text) if window.complete else window.pos + held - 1)
                continue
            self._take(found.start())
            mark = found[0]
            if mark == '"':
                in_string = not in_string
            elif mark == "\n" or not (in_string or mark[0] == "\\"):
                in_string = False
                depth += _DEPTH_CHANGE.get(mark, 0)
                yield mark, depth
            self._take(window.pos + len(mark))

    def _take(self, end: int) -> None:
        self._window.take_into(self.kept, end, self._limit)
