"""Random rules against an oracle that watches the wall clock tick, and shares no code with the search."""

import calendar
import random
from bisect import bisect_left, bisect_right
from datetime import UTC, date, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import pytest

from runner.timing import RuleError, Schedule
from runner.timing.calendar import dst
from runner.timing.rules import compiler

TICK = timedelta(minutes=5)
CLOCK_CHANGES = [
    ("Europe/Berlin", "2024-03-31"),
    ("Europe/Berlin", "2024-10-27"),
    ("Europe/Dublin", "2024-10-27"),  # winter is its daylight-saving time
    ("Australia/Lord_Howe", "2024-04-07"),
    ("Australia/Lord_Howe", "2024-10-06"),
    ("America/Santiago", "2024-04-07"),
    ("America/Santiago", "2024-09-08"),
    ("America/Havana", "2024-11-03"),  # midnight comes twice
    ("America/St_Johns", "2006-10-29"),  # 00:01 goes back to the day before
    ("Antarctica/Troll", "2024-10-27"),  # by two hours
    ("Pacific/Apia", "2011-12-30"),  # a day is skipped
    ("Pacific/Kwajalein", "1969-09-30"),  # 23 hours are repeated
    ("America/New_York", "9000-11-02"),
]


@cache
def ticks(zone, day):
    """(instant, wall clock) for three days on each side of a date."""
    middle = datetime.fromisoformat(day).replace(tzinfo=UTC)
    moments = [middle + TICK * n for n in range(-864, 865)]
    return [(moment.timestamp(), moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None)) for moment in moments]


def random_field(rng, values):
    if rng.random() < 0.3:
        step = values.step * rng.choice([1, 1, 2, 3])
        return f"*/{step}", set(values[:: step // values.step])
    chosen = rng.sample([*values[:4], *values[:4], values[-1], *values], rng.randint(1, 4))
    return ",".join(map(str, chosen)), set(chosen)


def random_rule(rng, clock):
    """A cron string, and its slots by brute force."""
    (minute, minutes), (hour, hours) = random_field(rng, range(0, 60, 5)), random_field(rng, range(24))
    weekday, weekdays = random_field(rng, range(7)) if rng.random() < 0.5 else ("*", range(7))
    fixed = "*" not in minute + hour

    def matches(wall):
        return wall.minute in minutes and wall.hour in hours and wall.isoweekday() % 7 in weekdays

    slots, reached = set(), clock[0][1] - TICK
    for instant, wall in clock:
        if not fixed and matches(wall):
            slots.add(instant)
        while fixed and reached < wall:
            reached += TICK
            if matches(reached):
                slots.add(instant)
    return f"{minute} {hour} * * {weekday}", slots


@pytest.mark.parametrize(("zone", "day"), CLOCK_CHANGES)
def test_agrees_with_the_wall_clock(zone, day):
    check_against_wall_clock(zone, day, rounds=30)


@pytest.mark.parametrize(("zone", "day"), CLOCK_CHANGES[:2])
def test_a_clock_change_may_straddle_the_blocks_that_offsets_are_cached_in(zone, day, monkeypatch):
    monkeypatch.setattr(dst, "_BLOCK_BITS", 11)
    monkeypatch.setattr(dst, "_offsets_of", cache(dst._Offsets))
    monkeypatch.setattr(compiler, "_cron", compiler._cron.__wrapped__)
    check_against_wall_clock(zone, day, rounds=12)


def check_against_wall_clock(zone, day, rounds):
    rng, clock = random.Random(zone + day), ticks(zone, day)
    instants = [instant for instant, _ in clock]
    [change] = [instants[n] for n in range(1, len(clock)) if clock[n][1] - clock[n - 1][1] != TICK]
    for _ in range(rounds):
        drawn = [random_rule(rng, clock) for _ in range(rng.choice([1, 1, 2]))]
        schedule = Schedule.parse([text for text, _ in drawn], zone)
        slots = sorted(set().union(*(slots for _, slots in drawn)))
        near_change = [change + rng.randint(-30, 30) * 300 for _ in range(10)]
        for instant in [change, *near_change, *rng.sample(instants[1:-1], 10)]:
            instant += rng.choice([0, 0, -1, 1, -0.5, 0.5])
            below, above = bisect_left(slots, instant), bisect_right(slots, instant)
            before, after = schedule.before(instant), schedule.after(instant)
            assert before == slots[below - 1] if below else before < instants[0], schedule
            assert after == slots[above] if above < len(slots) else after > instants[-1], schedule
            assert schedule.count(instants[0] - 1, instant) == above, schedule
            assert schedule.count(instant, instants[-1]) == len(slots) - above, schedule
            moment = datetime.fromtimestamp(instant, ZoneInfo(zone))
            assert (schedule.previous(moment).timestamp(), schedule.next(moment).timestamp()) == (before, after)
            assert schedule.matches(moment) == (above > below)


@pytest.mark.parametrize("zone", ["Australia/Lord_Howe", "America/Santiago", "Pacific/Apia", "Africa/Casablanca"])
@pytest.mark.parametrize("rule", ["15 0,2 * * sun", "*/30 1,23 * * sat#1,sun#1", "30 2 L 3,10 *"])
def test_forwards_and_backwards_visit_the_same_slots(rule, zone):
    schedule = Schedule.parse(rule, zone)
    start, end = datetime(2008, 1, 1, tzinfo=UTC), datetime(2025, 1, 1, tzinfo=UTC)
    slots = [moment.timestamp() for moment in schedule.between(start, end)]
    assert slots == sorted(set(slots))
    assert [schedule.before(slot) for slot in slots[1:]] == slots[:-1]
    assert schedule.count(start.timestamp(), end.timestamp()) == len(slots) > 30


def month_length(day):
    return calendar.monthrange(day.year, day.month)[1]


def is_weekday_nearest(day, number):
    if number > month_length(day) or abs(day.day - number) > 2:
        return False
    working = [n for n in range(1, month_length(day) + 1) if day.replace(day=n).weekday() < 5]
    return day.day == min(working, key=lambda n: abs(n - number))


def random_day_fields(rng):
    n, other, weekday, nth = rng.randint(1, 31), rng.randint(1, 31), rng.randint(0, 7), rng.randint(1, 5)
    by_number = {
        "*": lambda day: True,
        f"{n}": lambda day: day.day == n,
        f"*/{n}": lambda day: (day.day - 1) % n == 0,
        f"{n}-{other}": lambda day: (day.day - n) % 31 <= (other - n) % 31,
        f"L-{n - 1}": lambda day: day.day == month_length(day) - n + 1,
        f"{n}W": lambda day: is_weekday_nearest(day, n),
        "LW": lambda day: is_weekday_nearest(day, month_length(day)),
    }
    by_weekday = {
        "?": lambda day: True,
        "*/3": lambda day: day.isoweekday() in (7, 3, 6),
        f"{weekday}": lambda day: day.isoweekday() % 7 == weekday % 7,
        f"{weekday}#{nth}": lambda day: day.isoweekday() % 7 == weekday % 7 and (day.day + 6) // 7 == nth,
        f"{weekday}L": lambda day: day.isoweekday() % 7 == weekday % 7 and day.day + 7 > month_length(day),
    }
    return rng.choice(list(by_number.items())), rng.choice(list(by_weekday.items()))


@pytest.mark.parametrize("year", [2, 1899, 1999, 2099, 9996])
def test_agrees_with_the_calendar(year):
    rng = random.Random(year)
    days = [date(year, 1, 1) + timedelta(n) for n in range((date(year + 3, 1, 1) - date(year, 1, 1)).days)]
    for _ in range(40):
        (number, by_number), (weekday, by_weekday) = random_day_fields(rng)
        months = rng.sample([2, 2, *range(1, 13)], rng.randint(1, 4))
        combine = all if number[0] == "*" or weekday[0] in "*?" else any
        expected = [day for day in days if day.month in months and combine([by_number(day), by_weekday(day)])]
        rule = f"0 0 12 {number} {','.join(map(str, months))} {weekday} {year}-{year + 2}"
        if not expected:
            with pytest.raises(RuleError, match="never match"):
                Schedule.parse(rule)
            continue
        schedule = Schedule.parse(rule, "America/Santiago")
        slots = list(schedule.between(datetime.min, datetime.max))
        assert [slot.date() for slot in slots] == expected, rule
        assert [schedule.previous(slot) for slot in slots] == [None, *slots[:-1]], rule


def test_any_text_is_refused_or_works():
    rng = random.Random(0)
    pieces = ["*", "*", "*", "?", "1", "2", "7", "30", "0", "L", "W", "#", "-", "/", ",", "mon", "feb", "²", "\0"]
    accepted = 0
    for _ in range(4000):
        fields = ["*"] * rng.randint(5, 7)
        for _ in range(2):
            fields[rng.randrange(len(fields))] = "".join(rng.choices(pieces, k=rng.choice([1, 1, 2, 3, 4])))
        try:
            schedule = Schedule.parse(" ".join(fields))
        except RuleError as error:
            assert error.hint and error.message.isprintable()
            continue
        accepted += 1
        assert schedule.after(0) is not None or schedule.before(1) is not None
        assert schedule.describe()
        assert all(message and hint for message, hint in schedule.warnings)
    assert accepted > 100
