"""The three ways to find a match in text: `split`, `regex` and `all`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter

import regex

from beam_events.data_splitter.java_regex import Translation

BLANK = "".join(map(chr, range(0x21)))
"""What trimming removes: the space and the controls below it."""

Groups = tuple[str, ...]
Found = tuple[int, int, Groups]
"""Where a match starts, where consuming it ends, and what it captured."""
Find = Callable[[str, int, int], Found | None]
"""Looks in `text[pos:end]`, which is not empty."""
GroupReader = Callable[[Groups], str]


class Runaway(Exception):
    """A pattern used up its time."""


@dataclass(frozen=True)
class Split:
    delimiter: str
    escape: str = ""
    container_start: str = ""
    container_end: str = ""
    last_group = 3

    def finder(self) -> Find:
        delimiter, width = self.delimiter, len(self.delimiter)
        match_field = self._field().match

        def find_plain(text: str, pos: int, end: int) -> Found:
            cut = text.find(delimiter, pos, end)
            if cut < 0:
                return pos, end, (text[pos:end],) * 2
            return pos, cut + width, (text[pos : cut + width], text[pos:cut])

        def find_guarded(text: str, pos: int, end: int) -> Found | None:
            field = match_field(text, pos, end)
            return field and (pos, field.end(), field.groups())

        return find_guarded if self.escape or self.container_start else find_plain

    def field_lister(self) -> Callable[[str], list[Groups]]:
        """Gives at once what `finder` would find one by one."""
        return self._field().findall

    def leaves_container_open(self, field: str) -> bool:
        return bool(self.container_start) and not self._field(unclosed="(?!)").fullmatch(field)

    def reader(self, group: int) -> GroupReader:
        if group == 0:
            return itemgetter(0)
        opening, closing = self.container_start, self.container_end
        shortest = len(opening) + len(closing)

        def content(groups: Groups) -> str:
            field = groups[1].strip(BLANK)
            if opening and field.startswith(opening) and field.endswith(closing) and len(field) >= shortest:
                return field[len(opening) : -len(closing)].strip(BLANK)
            return field

        if group == 1 or not self.escape:
            return content
        escaped = "." if group == 2 else re.escape(self.delimiter)
        # The second alternative steps over an escape that stays, so that it cannot escape what follows.
        escapes = re.compile(f"{re.escape(self.escape)}(?:({escaped})|.)", re.DOTALL)
        return lambda groups: escapes.sub(lambda found: found[1] or found[0], content(groups))

    def _field(self, unclosed: str = r"\Z") -> re.Pattern[str]:
        """Captures a field with its delimiter and without. It never backtracks, so it needs no time limit."""
        delimiter, opening, closing = map(
            re.escape, (self.delimiter, self.container_start, self.container_end)
        )
        escaped = f"{re.escape(self.escape)}.?|" if self.escape else ""
        contained, other = "", "."
        if opening:
            inside = f"[^{re.escape(self.container_end[0] + self.escape[:1])}]++|{escaped}(?!{closing})."
            contained, other = f"{opening}(?:{inside})*+(?:{closing}|{unclosed})|", f"(?!{opening})."
        ordinary = f"[^{re.escape(self.delimiter[0] + self.escape[:1] + self.container_start[:1])}]++"
        field = f"(?:{ordinary}|(?!{delimiter})(?:{escaped}{contained}{other}))*+"
        return re.compile(rf"(?!\Z)(({field})(?:{delimiter}|\Z))", re.DOTALL)


@dataclass(frozen=True)
class Regex:
    translation: Translation
    advance: int
    seconds: float

    @property
    def last_group(self) -> int:
        return regex.compile(self.translation.pattern, regex.V1).groups

    def finder(self, *, first_line_only: bool = False) -> Find:
        """With `first_line_only`, a match must start on the first line, but may run on past it."""
        pattern, anchored, looks_behind = self.translation
        if first_line_only and not anchored:
            pattern = rf"[^\n]*?\K(?:{pattern})"
        if first_line_only:
            # Without an alternative, the library first scans all the text in view for a literal it needs.
            pattern += "|(*FAIL)"
        compiled = regex.compile(pattern, regex.V1)
        search = compiled.match if anchored or first_line_only else compiled.search
        advance, seconds = self.advance, self.seconds

        def find(text: str, pos: int, end: int) -> Found | None:
            try:
                # concurrent=False keeps the GIL: handing it over costs more than a typical match.
                match = search(text, pos, end, False, False, seconds)
            except TimeoutError:
                raise Runaway(f"the pattern ran for over {seconds:g} s without an answer") from None
            if match is None or (stop := match.end(advance)) <= pos:
                return None
            return min(match.start(), stop), stop, (match[0], *match.groups(""))

        def find_in_copy(text: str, pos: int, end: int) -> Found | None:
            found = find(text[pos:end], 0, end - pos)
            return found and (pos + found[0], pos + found[1], found[2])

        return find_in_copy if looks_behind else find

    def reader(self, group: int) -> GroupReader:
        return itemgetter(group)


@dataclass(frozen=True)
class All:
    last_group = 0

    def finder(self) -> Find:
        return lambda text, pos, end: (pos, end, (text[pos:end],))

    def reader(self, group: int) -> GroupReader:
        return itemgetter(group)


Matcher = Split | Regex | All
