"""Durations and sizes, spelled as Stroom spells them."""

import re

from beam_events.errors import ConfigError

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30

_QUANTITY = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", re.IGNORECASE | re.ASCII)
_SECONDS = {"": 0.001, "ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES = {"": 1, "b": 1, "bytes": 1} | {
    letter + suffix: 1024**power for power, letter in enumerate("kmgtp", 1) for suffix in ("", "b", "ib")
}


def parse_duration(text: str) -> float:
    """Seconds in `15m`, `1.5h` or `500 ms`. A bare number is milliseconds."""
    match = _QUANTITY.fullmatch(text)
    if not match or match[2].lower() not in _SECONDS:
        raise ConfigError(f"{text!r} is not a duration: write a number and one of ms, s, m, h, d, as in 15m")
    return float(match[1]) * _SECONDS[match[2].lower()]


def parse_size(text: str) -> int:
    """Bytes in `100M`, `64 KiB` or `2048`. Every unit is a power of 1024."""
    match = _QUANTITY.fullmatch(text)
    if not match or match[2].lower() not in _BYTES:
        raise ConfigError(f"{text!r} is not a size: write a number and one of B, K, M, G, T, P, as in 100M")
    return int(float(match[1]) * _BYTES[match[2].lower()])
