"""One column of a layout."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import tzinfo

import pyarrow as pa

from beam_events.dates import DatePattern, find_zone
from beam_events.errors import ConfigError
from beam_events.positional.timestamps import check_pattern, names_a_zone

TYPES = ("string", "integer", "decimal", "float", "boolean", "date", "timestamp")
NUMBERS = ("integer", "decimal", "float")
WIDEST = 1 << 24
_MOST_DIGITS = 38  # of an Arrow decimal128
_DEFAULT_SCALE = 6
_DEFAULT_FORMATS = {"date": "yyyy-MM-dd", "timestamp": "yyyy-MM-dd HH:mm:ss"}
_TYPES_THAT_TAKE = {
    "format": ("date", "timestamp"),
    "base_year": ("date", "timestamp"),
    "timezone": ("timestamp",),
    "scale": ("decimal",),
}


class SettingError(ConfigError):
    """Says which setting is wrong, so that the reader of a layout file can add its line."""

    def __init__(self, cause: str, *path: str | int) -> None:
        super().__init__(cause)
        self.path = path


def check_choice(key: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise SettingError(f"{key} must be one of {', '.join(choices)}, not {value!r}", key)


@dataclass(frozen=True)
class Column:
    """The settings are those of docs/layouts.md. A `width` of None takes the rest of the record."""

    name: str
    width: int | None
    type: str = "string"
    format: str | None = None
    timezone: str | None = None
    base_year: int | None = None
    scale: int | None = None
    trim: bool | None = None
    pad: str | None = None
    align: str | None = None
    required: bool | None = None
    skip: bool = False

    def __post_init__(self) -> None:
        if not self.skip and not (self.name.strip() and self.name.isprintable()):
            raise SettingError("a column needs a printable name, unless it has skip: true", "name")
        if self.width is not None and not 1 <= self.width <= WIDEST:
            raise SettingError(f'width must be from 1 to {WIDEST}, or "*", not {self.width}', "width")
        check_choice("type", self.type, TYPES)
        for key, types in _TYPES_THAT_TAKE.items():
            if getattr(self, key) is not None and self.type not in types:
                raise SettingError(f"{key} is for type {' or '.join(types)}, not {self.type}", key)
        if self.scale is not None and not 0 <= self.scale < _MOST_DIGITS:
            raise SettingError(f"scale must be from 0 to {_MOST_DIGITS - 1}, not {self.scale}", "scale")
        self._check_padding()
        if self.type in _DEFAULT_FORMATS:
            self._check_date()

    def _check_padding(self) -> None:
        check_choice("align", self.alignment, ("left", "right", "center"))
        if self.pad is None:
            return
        if len(self.pad) != 1:
            raise SettingError(f"pad must be one character, not {self.pad!r}", "pad")
        leading_zeros = self.pad == "0" and self.alignment == "right" and self.type in NUMBERS
        if self.pad.isdigit() and self.type != "string" and not leading_zeros:
            raise SettingError(f"padding with {self.pad} cannot be told from the value's own digits", "pad")

    def _check_date(self) -> None:
        try:
            check_pattern(self.date_pattern, with_time=self.type == "timestamp")
        except ConfigError as error:
            raise SettingError(str(error), "format") from None
        if self.timezone is not None and self.zone is None:
            cause = f"unknown timezone {self.timezone!r}; use a name such as Europe/Paris, UTC or +01:00"
            raise SettingError(cause, "timezone")
        if self.base_year is not None and not 1 <= self.base_year <= 9900:
            raise SettingError(f"base_year must be from 1 to 9900, not {self.base_year}", "base_year")

    @property
    def alignment(self) -> str:
        return self.align or ("right" if self.type in NUMBERS else "left")

    @property
    def date_pattern(self) -> DatePattern:
        return DatePattern.parse(_DEFAULT_FORMATS[self.type] if self.format is None else self.format)

    @property
    def zone(self) -> tzinfo | None:
        return find_zone(self.timezone) if self.timezone else None

    @property
    def arrow_type(self) -> pa.DataType:
        if self.type == "timestamp":
            return pa.timestamp("us", "UTC" if self.timezone or names_a_zone(self.date_pattern) else None)
        if self.type == "decimal":
            width = self.width or _MOST_DIGITS
            scale = min(width - 1, _DEFAULT_SCALE) if self.scale is None else self.scale
            return pa.decimal128(min(width + scale, _MOST_DIGITS), scale)
        aliases = {"integer": "int64", "float": "float64", "boolean": "bool", "date": "date32"}
        return pa.type_for_alias(aliases.get(self.type, "string"))
