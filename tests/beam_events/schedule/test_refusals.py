import pytest

from beam_events.errors import ConfigError
from beam_events.schedule import Schedule


def refusal(expression, time_zone="UTC"):
    with pytest.raises(ConfigError) as caught:
        Schedule.parse(expression, time_zone)
    (line,) = str(caught.value).splitlines()
    return line


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("", "found 0"),
        ("0 0 0 * * ? * *", "found 8"),
        ("60 * * * * ?", "second: 60 is not in 0-59"),
        ("0 ? * * * ?", "minute: '?' must stand alone"),
        ("0 */60 * * * ?", "minute: the step in '*/60' must be at most 59"),
        ("0 0/0 * * * ?", "minute: the step in '0/0' must be at least 1"),
        ("0 1,,2 * * * ?", "minute: the list has an empty item"),
        ("0 0 5X * * ?", "hour: '5X' is not a value"),
        ("0 0 0 0W * ?", "day of month: 0 is not in 1-31"),
        ("0 0 0 1-5W * ?", "day of month: '1-5W' is not a value"),
        ("0 0 0 L-31 * ?", "day of month: the offset in 'L-31' must be at most 30"),
        ("0 0 0 1 JAN/3 ?", "month: Quartz ignores a step after a name; for 'JAN/3' write '1/3'"),
        ("0 0 0 1 JAN-6 ?", "month: the range 'JAN-6' mixes a name and a number"),
        ("0 0 0 ? * 0", "day of week: 0 is not in 1-7 or SUN-SAT"),
        ("0 0 0 ? * MON-FRI/2", "write '2-6/2'"),
        ("0 0 0 ? * MONDAY-FRIDAY", "day of week: 'MONDAY-FRIDAY' is not a value"),
        ("0 0 0 ? * 2,6#3", "day of week: 'L' and '#' cannot be part of a list"),
        ("0 0 0 ? * 6#6", "day of week: the number after '#' in '6#6' is not in 1-5"),
        ("0 0 0 * * ? 1969", "year: 1969 is not in 1970-2199"),
        ("0 0 0 * * ? 2030-2028", "year: the range 2030-2028 runs backwards"),
        ("0 24 *", "hour: 24 is not in 0-23"),
        ("0 0 0 30 FEB ?", "never fires"),
        ("0 0 0 29 FEB ? 2027", "never fires"),
        ("0 0 0 ? FEB MON#5 2027", "never fires"),
    ],
)
def test_names_the_field_and_the_cause(expression, cause):
    assert cause in refusal(expression)


def test_the_common_mistake_for_every_minute_gets_both_readings():
    assert refusal("0 1 * * * *") == (
        "schedule '0 1 * * * *': exactly one of day of month and day of week must be '?'; "
        "write '0 1 * * * ?', which fires once an hour, at minute 1; for every minute write '0 * * * * ?'"
    )


@pytest.mark.parametrize(
    ("expression", "ending"),
    [
        ("*/10 * * * * *", "write '*/10 * * * * ?', which fires every 10 seconds"),
        ("0 0 9 ? * ?", "write '0 0 9 * * ?', which fires once a day, at 09:00"),
        ("0 0 9 * * 2 2030", "write '0 0 9 ? * 2 2030'"),
        ("0 0 9 1 * MON", "write '0 0 9 1 * ?' or '0 0 9 ? * MON'"),
        ("0 0 99 * * *", "must be '?'"),
        ("* * * * *", "write '0 * * * * ?', which fires every minute"),
        ("*/5 * * * *", "write '0 */5 * * * ?', which fires every 5 minutes"),
        ("*/7 * * * *", "write '0 */7 * * * ?'"),
        ("30 2 * * 1-5", "write '0 30 2 ? * MON-FRI'"),
        ("30 2 * * 6-7", "write '0 30 2 ? * SUN,SAT'"),
        ("30 2 * * 0", "write '0 30 2 ? * SUN'"),
        ("30 2 ? * 2", "write '0 30 2 ? * 2'"),
        ("30 2 * * 9", "seconds first"),
    ],
)
def test_offers_the_nearest_valid_form_if_there_is_one(expression, ending):
    assert refusal(expression).endswith(ending)


def test_a_time_that_only_falls_in_a_gap_never_fires():
    assert "never fires: clocks in Europe/London" in refusal("0 30 1 29 3 ? 2026", "Europe/London")


@pytest.mark.parametrize("zone", ["Mars/Olympus", "", "Europe", "../UTC", "+01:00", "a\nb"])
def test_unknown_zone(zone):
    assert refusal("0 * * * * ?", zone).startswith(f"time zone {zone!r}: unknown")


def test_a_misspelt_zone_gets_the_nearest_name():
    assert refusal("0 * * * * ?", "america/new york").endswith("'America/New_York'")
