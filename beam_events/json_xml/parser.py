"""Divides a stream of JSON into records."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from beam_events.errors import CutShort
from beam_events.json_xml.decoding import Decoded, Failure, decode
from beam_events.json_xml.recovery import Skipper
from beam_events.json_xml.vocabulary import ARRAY_ROOT, MAP_ROOT, TooDeep, to_element
from beam_events.text.items import START, Boundary, ByteStream, OnRecord, Record, Reject
from beam_events.text.markup import NotXmlText, encode
from beam_events.text.window import Window, encoding_problem

RECORD_LIMIT = 1 << 25
WHOLE_ARRAY_LIMIT = 1 << 20

_CLOSERS = {"[": "]", "{": "}"}
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_NOT_SEPARATOR = re.compile(r"[^ \t\r\n,]")
_ARRAY_OF_OBJECTS = re.compile(r"(?![^\n]*+\n[\r\n]*+\[)\[\s*+\{")
_INVALID_BYTE = re.compile("[\udc80-\udcff]")
_BARE_SCALAR = Failure("without addRootObject, a top-level value must be an object or an array")


@dataclass(frozen=True)
class JsonParser:
    """A `Parser` of any number of JSON values. `survey` and `read` raise CutShort at an unfinished one.

    With `add_root_object`, the root is an extra `map` and a record is a top-level value. A long or damaged
    array gives a record per item instead, each in an `array` of its own, so that paths stay the same.

    Without it, the root is the top-level object or array (see `Record.root`), and a record is a member.
    """

    add_root_object: bool = True

    def survey(self, stream: ByteStream, on_record: OnRecord, *, every: int) -> Iterator[Boundary]:
        return _Pass(self.add_root_object, stream, START).boundaries(on_record, every)

    def read(
        self, stream: ByteStream, start: Boundary = START, stop: int | None = None
    ) -> Iterator[Record | Reject]:
        return _Pass(self.add_root_object, stream, start).items(stop)

    def reparse(self, text: bytes, resume: Boundary) -> Iterator[Record | Reject]:
        try:
            items = list(self.read(io.BytesIO(text + resume.state.encode()), resume))
        except CutShort:
            reason, end = "malformed JSON: the value is unfinished", resume.offset + len(text)
            items = [Reject(reason, resume.number + 1, resume.line, resume.offset, end, text, resume)]
        return iter(items)


class _Pass:
    def __init__(self, add_root: bool, stream: ByteStream, start: Boundary) -> None:
        self._add_root = add_root
        self._window = Window(stream, start)
        self._number = start.number
        self._closer = start.state
        """The bracket that ends the top-level value whose members are being read, if any."""

    def boundaries(self, on_record: OnRecord, every: int) -> Iterator[Boundary]:
        window, last, open_ended = self._window, 0, False
        while found := self._next(None):
            before = window.offset, window.line, self._number, self._closer
            self._take(found)
            # Only a bracket or a quote shows that a top-level value is whole.
            if not self._closer and not window.fill(1):
                open_ended = isinstance(found, Failure) or isinstance(found.value, bytes)
            if before[2] and (open_ended or before[0] - last >= every):
                last = before[0]
                yield Boundary(*before)
            on_record((before[0], window.offset))
        yield Boundary(window.offset, window.line, self._number, self._closer, open_ended)

    def items(self, stop: int | None) -> Iterator[Record | Reject]:
        window = self._window
        while found := self._next(stop):
            start, line = window.offset, window.line
            resume = Boundary(start, line, self._number, self._closer)
            text = self._take(found)
            problem = encoding_problem(text, start) if len(text) == window.offset - start else None
            if isinstance(found, Failure):
                problem = problem or found.reason
            elif problem is None:
                try:
                    xml, root = self._xml(found)
                except (NotXmlText, TooDeep) as error:
                    problem = str(error)
                else:
                    yield Record(xml, root, self._number, line, start, window.offset, text, resume)
            if problem:
                yield Reject(problem, self._number, line, start, window.offset, text, resume)

    def _xml(self, found: Decoded) -> tuple[bytes, bytes]:
        element = to_element(found.value, found.key, depth=len(self._closer))
        if self._closer != "]":
            return encode(element), MAP_ROOT
        if self._add_root:
            return encode(f"<array>{element}</array>"), MAP_ROOT
        return encode(element), ARRAY_ROOT

    def _next(self, stop: int | None) -> Decoded | Failure | None:
        """Moves to the start of the next record, entering and leaving top-level values on the way."""
        window = self._window
        while (char := self._skip_space()) and (stop is None or window.offset < stop):
            if not self._closer:
                if found := self._top_level(char):
                    return found
                self._closer = _CLOSERS[char]
            elif char == self._closer:
                self._closer = ""
            else:
                return decode(window, self._closer, RECORD_LIMIT)
            window.take(window.pos + 1)
        if self._closer and not char:
            raise CutShort(f"the JSON ends on line {window.line}, before its closing {self._closer}")
        return None

    def _skip_space(self) -> str:
        window = self._window
        significant = _NOT_SEPARATOR if self._closer else _NOT_SPACE
        while window.fill(1):
            found = significant.search(window.text, window.pos)
            window.take(found.start() if found else len(window.text))
            if found:
                return found[0]
        return ""

    def _top_level(self, char: str) -> Decoded | Failure | None:
        """None means that the value is to be read member by member."""
        window = self._window
        if char not in _CLOSERS or (char == "{" and self._add_root):
            found = decode(window, "", RECORD_LIMIT)
            return found if self._add_root or isinstance(found, Failure) else _BARE_SCALAR
        found = decode(window, "", WHOLE_ARRAY_LIMIT)
        if isinstance(found, Decoded):
            if not self._add_root:
                return None
            if not _INVALID_BYTE.search(window.text, window.pos, window.pos + found.size):
                return found
        elif found.too_long:
            return None
        return None if self._at_array_of_objects() else found

    def _at_array_of_objects(self) -> bool:
        """The items of such a file stand alone. Any other array may be a row, or a line of JSON Lines."""
        window = self._window
        window.fill(WHOLE_ARRAY_LIMIT)
        opening = _ARRAY_OF_OBJECTS.match(window.text, window.pos, window.pos + WHOLE_ARRAY_LIMIT)
        return self._number == 0 and opening is not None

    def _take(self, found: Decoded | Failure) -> bytes:
        window = self._window
        self._number += 1
        if isinstance(found, Decoded):
            return window.take(window.pos + found.size)
        line, skipper = window.line, Skipper(window, RECORD_LIMIT)
        if self._closer:
            ended = skipper.skip_member()
        else:
            ended = skipper.skip_top_level(follows_values=self._number > 1)
        text = bytes(skipper.kept)
        if window.fill(1) == 0 and not self._ends_as_bad_line(found, text, ended):
            raise CutShort(f"the JSON ends inside the value that starts on line {line}")
        return text

    def _ends_as_bad_line(self, failure: Failure, text: bytes, ended: bool) -> bool:
        """Whether a bad value at the end of the input is as complete as it will ever be."""
        if self._closer or (failure.too_long and not ended):
            return False
        if not failure.ran_out:
            return True
        # One finished line after other values is a broken line of JSON Lines.
        line, line_end, rest = text.partition(b"\n")
        return self._number > 1 and bool(line_end) and not rest.strip() and len(line.strip()) > 1
