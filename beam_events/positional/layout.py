"""How a positional file is laid out."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from beam_events.positional.column import Column, SettingError, check_choice

_LARGEST_RECORD_LIMIT = 256 << 20


@dataclass(frozen=True)
class Layout:
    """The settings are those of docs/layouts.md. Raises ConfigError when they do not make sense."""

    columns: tuple[Column, ...]
    encoding: str = "utf-8"
    units: str = "characters"
    trim: bool = True
    header: int = 0
    footer: int = 0
    fixed_length: bool = False
    short_lines: str = "pad"
    record_start: str | None = None
    continuation: str | None = None
    max_record_bytes: int = 4 << 20

    @classmethod
    def from_pattern(cls, pattern: str, names: Sequence[str], **settings: Any) -> Self:
        """String columns from Talend's widths, such as `20,8,7,*`."""
        return cls(tuple(map(Column, names, pattern_widths(pattern, len(names)))), **settings)

    def __post_init__(self) -> None:
        check_choice("units", self.units, ("characters", "bytes"))
        check_choice("short_lines", self.short_lines, ("pad", "reject"))
        for key in ("header", "footer"):
            if getattr(self, key) < 0:
                raise SettingError(f"{key} must not be negative", key)
        if not 1 <= self.max_record_bytes <= _LARGEST_RECORD_LIMIT:
            raise SettingError(
                f"max_record_bytes must be from 1 to {_LARGEST_RECORD_LIMIT}", "max_record_bytes"
            )
        self._check_columns()
        self._check_encoding()
        for key in ("record_start", "continuation"):
            if getattr(self, key) is not None:
                self._check_joining(key)

    @property
    def schema(self) -> pa.Schema:
        """Of the parsed rows."""
        kept = (column for column in self.columns if not column.skip)
        return pa.schema(pa.field(column.name, column.arrow_type, not column.required) for column in kept)

    @property
    def width(self) -> int:
        """Of all the columns but a final `*`."""
        return sum(column.width or 0 for column in self.columns)

    @property
    def joins_lines(self) -> bool:
        return self.record_start is not None or self.continuation is not None

    @property
    def cutting(self) -> dict[str, Any]:
        """The settings that decide which text a record's number stands for."""
        return {
            "header": self.header,
            "footer": self.footer,
            "record_start": self.record_start,
            "continuation": self.continuation,
            "fixed_length": f"{self.width} {self.units}" if self.fixed_length else None,
            "encoding": self._codec,
            "units": None if self._codec == "utf-8" else self.units,
        }

    @property
    def refuses_nul(self) -> bool:
        """In a line, NULs are a hole left by truncation or a crash. Elsewhere they may be filler."""
        return not self.fixed_length and all(column.pad != "\0" for column in self.columns)

    @property
    def transcode_from(self) -> str | None:
        """The encoding that the caller must turn into UTF-8 before cutting, or None to pass the bytes on."""
        return None if self.units == "bytes" or self._codec == "utf-8" else self._codec

    @property
    def block_encoding(self) -> str:
        """Of the bytes that the cutter and the parser see."""
        return self._codec if self.units == "bytes" else "utf-8"

    @property
    def has_ascii_line_ends(self) -> bool:
        return "\r\n ".encode(self.block_encoding) == b"\r\n "

    @property
    def _codec(self) -> str:
        return codecs.lookup(self.encoding).name.removesuffix("-sig")  # a BOM is dropped in any case

    def _check_columns(self) -> None:
        if all(column.skip for column in self.columns):
            raise SettingError("a layout needs at least one column that is not skipped", "columns")
        names: set[str] = set()
        for index, column in enumerate(self.columns):
            if column.width is None and self.fixed_length:
                raise SettingError('fixed_length records cannot have a width of "*"', "columns", index)
            if column.width is None and index < len(self.columns) - 1:
                raise SettingError('only the last column can have a width of "*"', "columns", index)
            if not column.skip:
                if column.name.lower() in names:  # most databases ignore case here
                    raise SettingError(f"two columns are named {column.name!r}", "columns", index)
                names.add(column.name.lower())

    def _check_encoding(self) -> None:
        try:
            " ".encode(self.encoding)
        except (LookupError, ValueError):
            raise SettingError(f"unknown encoding {self.encoding!r}", "encoding") from None
        if not self.has_ascii_line_ends and not self.fixed_length:
            cause = f"lines of {self.encoding} cannot be cut by bytes; use units: characters, or fixed_length"
            raise SettingError(cause, "units")
        if self.block_encoding in ("utf-16", "utf-32"):
            raise SettingError(f"units: bytes needs the byte order, as in {self._codec}-le", "encoding")

    def _check_joining(self, key: str) -> None:
        if self.record_start is not None and self.continuation is not None:
            raise SettingError("give record_start or continuation, not both", key)
        last = self.columns[-1]
        if last.width is not None or last.type != "string":
            raise SettingError(f'{key} needs a last column of type string and width "*" to add lines to', key)
        try:
            pc.match_substring_regex(pa.array([""]), getattr(self, key))
        except pa.ArrowInvalid as error:
            raise SettingError(f"{key} is not an RE2 regular expression: {error}", key) from None
        if not getattr(self, key):
            raise SettingError(f"{key} is empty, so every line would match it", key)


def pattern_widths(pattern: str, name_count: int) -> list[int | None]:
    widths = [read_width(item.strip()) for item in pattern.strip('"').split(",")]  # Talend shows the quotes
    if len(widths) != name_count:
        raise SettingError(f"the pattern has {len(widths)} widths, but there are {name_count} names")
    return widths


def read_width(text: str) -> int | None:
    if text != "*" and not text.isdecimal():
        raise SettingError(f'a width must be a whole number or "*", not {text!r}')
    return None if text == "*" else int(text)
