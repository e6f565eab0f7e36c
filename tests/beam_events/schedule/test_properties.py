import random
from datetime import datetime

import pytest

from beam_events.errors import ConfigError
from beam_events.schedule import Schedule

PIECES = [*"0123579*?/-,LW# \n\0²٣ß", "31", "60", "JAN", "fri", "2030", "9" * 5000]
CLOCK_CHANGES = {
    "Europe/London": ["2026-03-29T01:00Z", "2026-10-25T01:00Z"],
    "America/New_York": ["2026-03-08T07:00Z", "2026-11-01T06:00Z"],
    "Australia/Lord_Howe": ["2026-04-04T15:00Z", "2026-10-03T15:30Z"],
}


def test_garbage_is_either_a_schedule_or_a_one_line_config_error():
    rng = random.Random(1)
    for _ in range(3000):
        fields = rng.choice(["0 0 0 * * ?", "0 0 0 ? * * *", "0 0 0 * * *", "0 0 * * *", "0 0 *"]).split()
        for _ in range(rng.randint(1, 2)):
            fields[rng.randrange(len(fields))] = "".join(rng.choices(PIECES, k=rng.randint(0, 4)))
        try:
            schedule = Schedule.parse(" ".join(fields))
        except ConfigError as error:
            message = str(error)
        else:
            assert schedule.next_after(-1) is not None
            continue
        assert len(message.splitlines()) == 1


@pytest.mark.parametrize("zone", CLOCK_CHANGES)
def test_successive_firings_increase_across_clock_changes(zone):
    rng = random.Random(zone)
    for _ in range(100):
        second, minute = (f"{rng.randrange(60)}/{rng.randint(20, 59)}" for _ in range(2))
        hour = rng.choice(["*", "1", "2", "23-3"])
        days = rng.choice(["* * ?", "? * SUN", "LW * ?", "? * 1#1"])
        schedule = Schedule.parse(f"{second} {minute} {hour} {days}", zone)
        change = datetime.fromisoformat(rng.choice(CLOCK_CHANGES[zone])).timestamp()
        moment = change + rng.uniform(-7200, 3600)
        for _ in range(10):
            previous, moment = moment, schedule.next_after(moment)
            assert moment > previous, schedule
