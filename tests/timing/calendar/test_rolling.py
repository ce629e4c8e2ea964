from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from runner.timing import Schedule


@pytest.mark.parametrize("roll", ["next", "previous"])
@pytest.mark.parametrize("name", ["Europe/Berlin", "Africa/Cairo"])  # clocks go back on a Sunday, and a Thursday
@pytest.mark.parametrize("minutes", [50, 97, 4000])
def test_an_elapsed_interval_rolls(roll, name, minutes):
    zone = ZoneInfo(name)
    low, high = (int(datetime(2027, month, 20, tzinfo=zone).timestamp()) for month in (10, 11))
    expected, step = set(), minutes * 60
    for slot in range((low - 500_000) // step * step, high + 500_000, step):
        moment = datetime.fromtimestamp(slot, zone)
        while moment.weekday() > 4:
            moment += timedelta(1 if roll == "next" else -1)
        if low < moment.timestamp() <= high:
            expected.add(moment.timestamp())
    schedule = Schedule.parse({"every": f"{minutes}m", "roll": roll}, name)
    slots = sorted(expected)
    assert [schedule.after(slot) for slot in [low, *slots[:-1]]] == slots
    assert [schedule.before(slot) for slot in slots[1:]] == slots[:-1]
    assert schedule.count(low, high) == len(slots)


def test_every_second_rolls():
    schedule = Schedule.parse({"every": "1s", "roll": "next", "calendar": "US", "start": "2000-01-01"})
    assert schedule.next(datetime(2027, 1, 1)) == datetime.fromisoformat("2027-01-04T00:00Z")
