"""A moving view of a byte stream as text, which knows the offset and line that it has reached."""

import codecs

from beam_events.text.items import Boundary, ByteStream

_READ_BYTES = 1 << 16
_INVALID_BYTES = "surrogateescape"  # keeps them in place, so that they cost only their own record


class Window:
    """`text[pos:]` is the text that has been read and not yet taken."""

    def __init__(self, stream: ByteStream, start: Boundary, *, drop_cr: bool = False) -> None:
        self.text = ""
        self.pos = 0
        self.offset = start.offset
        self.line = start.line
        self.complete = False
        """Whether `text` runs to the end of the stream."""
        self._stream = stream
        self._drop_cr = drop_cr
        self._decoder = codecs.getincrementaldecoder("utf-8")(_INVALID_BYTES)
        self._raw = b""
        self._raw_pos = 0
        self._one_byte_each = True

    def fill(self, wanted: int) -> int:
        """Reads until `wanted` characters are in view, or the stream ends. Returns how many are."""
        held = len(self.text) - self.pos
        if held >= wanted or self.complete:
            return held
        texts, raws = [self.text[self.pos :]], [self._raw[self._raw_pos :]]
        # The surplus spares a copy of the whole view for every record.
        while held < wanted + wanted // 2 and not self.complete:
            raw = self._stream.read(_READ_BYTES)
            self.complete = not raw
            text = self._decoder.decode(raw, self.complete)
            texts.append(text.replace("\r", "") if self._drop_cr else text)
            raws.append(raw)
            held += len(texts[-1])
        self.text, self._raw = "".join(texts), b"".join(raws)
        self.pos = self._raw_pos = 0
        self._one_byte_each = len(self.text) == len(self._raw) and self.text.isascii()
        return held

    def take(self, end: int) -> bytes:
        """Moves on to `text[end]`, and returns the bytes passed."""
        first = self._raw_pos
        last = end if self._one_byte_each else self._byte_position(end)
        taken = self._raw[first:last]
        self.pos, self._raw_pos = end, last
        self.offset += last - first
        self.line += taken.count(b"\n")
        return taken

    def take_into(self, kept: bytearray, end: int, limit: int) -> None:
        """Like `take`, for text of any length: `kept` grows to `limit` bytes at most."""
        kept += self.take(end)[: max(limit - len(kept), 0)]

    def end_offset(self) -> int:
        """The offset after all that has been read, dropped carriage returns included."""
        return self.offset + len(self._raw) - self._raw_pos

    def _byte_position(self, end: int) -> int:
        counted = self._raw_pos
        last = counted + len(self.text[self.pos : end].encode("utf-8", _INVALID_BYTES))
        while self._drop_cr and (dropped := self._raw.count(b"\r", counted, last)):
            counted, last = last, last + dropped
        return last


def encoding_problem(raw: bytes, offset: int) -> str | None:
    """Why the bytes that start at `offset` are not text, if they are not."""
    if raw.isascii():
        return None
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        return (
            f"byte 0x{raw[error.start]:02X} at offset {offset + error.start} is not valid UTF-8;"
            " check the encoding of the input"
        )
    return None
