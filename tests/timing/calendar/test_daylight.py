from datetime import datetime
from itertools import pairwise

import pytest

from runner.timing import Schedule

BERLIN, LORD_HOWE, SANTIAGO, APIA = "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Pacific/Apia"

# Each case lists consecutive slots.
CASES = {
    "skipped-time-fires-when-the-gap-ends": (
        ("30 2 * * *", BERLIN),
        "2024-03-30T02:30+01:00 2024-03-31T03:00+02:00 2024-04-01T02:30+02:00",
    ),
    "all-skipped-times-fire-as-one": (
        ("0,30 1-3 * * *", BERLIN),
        "2024-03-31T01:30+01:00 2024-03-31T03:00+02:00 2024-03-31T03:30+02:00",
    ),
    "starred-seconds-are-still-fixed": (
        ("*/30 30 2 * * *", BERLIN),
        "2024-03-30T02:30:30+01:00 2024-03-31T03:00+02:00 2024-04-01T02:30+02:00",
    ),
    "repeated-time-fires-the-first-time": (
        ("30 2 * * *", BERLIN),
        "2024-10-26T02:30+02:00 2024-10-27T02:30+02:00 2024-10-28T02:30+01:00",
    ),
    "starred-minute-loses-the-skipped-hour": (
        ("*/30 2 * * *", BERLIN),
        "2024-03-30T02:30+01:00 2024-04-01T02:00+02:00",
    ),
    "starred-hour-fires-in-both-passes": (
        ("30 * * * *", BERLIN),
        "2024-10-27T01:30+02:00 2024-10-27T02:30+02:00 2024-10-27T02:30+01:00 2024-10-27T03:30+01:00",
    ),
    "yearly-rule-sees-the-second-pass": (
        ("*/30 2 27 10 *", BERLIN),
        "2023-10-27T02:30+02:00 2024-10-27T02:00+02:00 2024-10-27T02:30+02:00 2024-10-27T02:00+01:00"
        " 2024-10-27T02:30+01:00 2025-10-27T02:00+01:00",
    ),
    "half-hour-gap": (
        ("15 2 * * *", LORD_HOWE),
        "2024-10-05T02:15+10:30 2024-10-06T02:30+11:00 2024-10-07T02:15+11:00",
    ),
    "half-hour-repeated": (
        ("45 * * * *", LORD_HOWE),
        "2024-04-07T01:45+11:00 2024-04-07T01:45+10:30 2024-04-07T02:45+10:30",
    ),
    "midnight-skipped": (
        ("@daily", SANTIAGO),
        "2024-09-07T00:00-04:00 2024-09-08T01:00-03:00 2024-09-09T00:00-03:00",
    ),
    "last-hour-of-the-day-repeated": (
        ("*/30 23 * * sat", SANTIAGO),
        "2024-04-06T23:30-03:00 2024-04-06T23:00-04:00 2024-04-06T23:30-04:00 2024-04-13T23:00-04:00",
    ),
    "whole-day-skipped": (
        ("0 12 * * *", APIA),
        "2011-12-29T12:00-10:00 2011-12-31T00:00+14:00 2011-12-31T12:00+14:00",
    ),
    "each-rule-of-a-list-keeps-its-kind": (
        (["10 2 * * *", "20 * * * *"], BERLIN),
        "2024-10-27T02:10+02:00 2024-10-27T02:20+02:00 2024-10-27T02:20+01:00 2024-10-27T03:20+01:00",
    ),
}


@pytest.mark.parametrize(("rule", "times"), CASES.values(), ids=CASES)
def test_across_a_clock_change(rule, times):
    schedule = Schedule.parse(*rule)
    slots = [datetime.fromisoformat(time) for time in times.split()]
    for earlier, later in pairwise(slots):
        assert schedule.next(earlier).isoformat() == later.isoformat()
        assert schedule.previous(later).isoformat() == earlier.isoformat()
    assert schedule.count(slots[0].timestamp(), slots[-1].timestamp()) == len(slots) - 1


def test_from_inside_the_second_pass():
    schedule = Schedule.parse("30 2 * * *", BERLIN)
    moment = datetime.fromisoformat("2024-10-27T02:10+01:00")
    assert schedule.next(moment).isoformat() == "2024-10-28T02:30:00+01:00"
    assert schedule.previous(moment).isoformat() == "2024-10-27T02:30:00+02:00"
    assert not schedule.matches(datetime.fromisoformat("2024-10-27T02:30+01:00"))
