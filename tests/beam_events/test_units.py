import pytest

from beam_events.errors import ConfigError
from beam_events.units import parse_duration, parse_size


@pytest.mark.parametrize(
    ("text", "seconds"), [("15m", 900), ("1.5 H", 5400), ("500", 0.5), ("2d", 172800), ("1S", 1)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("text", "size"), [("100M", 100 << 20), ("1 kib", 1024), ("1.5GB", 3 << 29), ("7 bytes", 7)]
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("parse", [parse_duration, parse_size])
@pytest.mark.parametrize("text", ["", "-1", "1h30m", "PT15M", "1,5s"])
def test_other_spellings_are_refused_with_an_example(parse, text):
    with pytest.raises(ConfigError, match="as in"):
        parse(text)
