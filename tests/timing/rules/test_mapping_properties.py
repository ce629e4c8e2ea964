"""Random mappings and rrules against oracles that list every slot, and random input against the parser."""

import random
from bisect import bisect_left, bisect_right
from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from dateutil.rrule import rrulestr

from runner.timing import RuleError, Schedule
from runner.timing.rules.mapping import KEYS

TICK = timedelta(minutes=30)
CLOCK_CHANGES = [
    ("Europe/Berlin", "2024-10-27"),
    ("Australia/Lord_Howe", "2024-04-07"),
    ("Australia/Lord_Howe", "2024-10-06"),
    ("America/Santiago", "2024-04-07"),
    ("America/Santiago", "2024-09-08"),
    ("Pacific/Apia", "2011-12-30"),
]


def check(schedule, slots, probes):
    for instant in probes:
        below, above = bisect_left(slots, instant), bisect_right(slots, instant)
        assert schedule.before(instant) == (slots[below - 1] if below else None), schedule
        assert schedule.after(instant) == (slots[above] if above < len(slots) else None), schedule
        assert schedule.count(slots[0] - 1, instant) == above, schedule


def fixed_times(rng, rule, clock, start):
    """Every Nth day at some times, perhaps shifted by days and rolled off weekends."""
    every, shift = rng.randint(1, 3), rng.choice([0, 0, 1, -2])
    roll = rng.choice([None, None, "next", "previous"])
    times = [TICK * n for n in rng.sample([0, 1, 4, 5, 24, 46, 47], 2)]
    rule |= {"every": f"{every} days", "at": [str(time) for time in times], "shift": f"{shift}d"}
    rule |= {"roll": roll} if roll else {}
    walls = set()
    for n in range(-12, 30):
        day = start.replace(hour=0, minute=0) + timedelta(n * every + shift)
        while roll and day.weekday() > 4:
            day += timedelta(1 if roll == "next" else -1)
        walls |= {day + time for time in times}
    return {next((instant for instant, wall in clock if wall >= wanted), 0) for wanted in walls}


def elapsed_times(rng, rule, clock, start):
    ticks, weekdays = rng.choice([1, 3, 4, 10]), rng.sample(range(7), 5)
    hours, lag = range(rng.randint(0, 3), rng.randint(12, 24)), rng.choice([0, 0, 1, -5])
    rule |= {"every": f"{ticks * 30}m", "weekdays": weekdays, "hours": list(hours), "shift": f"{lag * 30}m"}
    origin = [wall for _, wall in clock].index(start)
    on_grid = clock[origin % ticks :: ticks]
    return {
        instant + lag * 1800 for instant, wall in on_grid if wall.isoweekday() % 7 in weekdays and wall.hour in hours
    }


@pytest.mark.parametrize(("zone", "day"), CLOCK_CHANGES)
def test_agrees_with_the_wall_clock(zone, day):
    rng, middle = random.Random(zone + day), datetime.fromisoformat(day).replace(tzinfo=UTC)
    moments = [middle + TICK * n for n in range(-480, 480)]
    clock = [(moment.timestamp(), moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None)) for moment in moments]
    wall_at = dict(clock)
    for _ in range(40):
        (first, start), (last, end) = rng.choice(clock[50:200]), rng.choice(clock[-200:-50])
        rule = {"start": start, "end": end, "except": []}
        slots = rng.choice([fixed_times, elapsed_times])(rng, rule, clock, start)
        slots = sorted(slot for slot in slots if first <= slot <= last)
        if rng.random() < 0.5:
            weekday, closed = rng.randrange(7), rng.choice(clock)[1].date()
            rule["except"] += [{"weekdays": weekday}, closed, "30 * * * *"]
            walls = [(slot, wall_at[slot]) for slot in slots]
            slots = [s for s, w in walls if w.isoweekday() % 7 != weekday and w.date() != closed and w.minute != 30]
        if rng.random() < 0.4:
            rule["limit"] = rng.randint(1, 40)
            slots = slots[: rule["limit"]]
        if slots:
            probes = [instant + rng.choice([0, 0, 1, -1]) for instant, _ in rng.sample(clock, 8) + clock[440:520:7]]
            check(Schedule.parse(rule, zone), slots, probes + slots[:3])


@pytest.mark.parametrize("frequency", ["YEARLY", "MONTHLY", "WEEKLY", "DAILY", "HOURLY", "MINUTELY"])
def test_rrules_agree_with_a_walk_from_their_start(frequency):
    rng = random.Random(frequency)
    parts = ["BYMONTH=1,2,12", "BYDAY=MO,TH,SU", "BYHOUR=0,7,23", "BYMINUTE=0,1,2,30", "BYSETPOS=1,-1", "WKST=SU"]
    parts += ["BYMONTHDAY=1,15,-1"] * (frequency != "WEEKLY") + ["BYWEEKNO=1,20,-1"] * (frequency == "YEARLY")
    for _ in range(20):
        chosen = rng.sample(parts, rng.randint(0, 3))
        # dateutil counts positions in a first week that it cuts short, so start where the week does.
        start = datetime(2023, 1, 2 - ("WKST=SU" in chosen)) + timedelta(weeks=rng.randrange(200), seconds=1800)
        rule = ";".join([f"FREQ={frequency}", f"INTERVAL={rng.choice([1, 1, 11, 13])}", "COUNT=25", *chosen])
        text = f"DTSTART:{start:%Y%m%dT%H%M%S}Z\nRRULE:{rule}"
        slots = [moment.timestamp() for moment in islice(rrulestr(text), 25)]
        check(Schedule.parse({"rrule": text}), slots, [*slots[::4], slots[-1], slots[-1] + 1e7])


@pytest.mark.parametrize(
    "rule",
    [
        {"every": "31h", "weekdays": "sun", "hours": "0-5"},
        {"weekdays": "sun", "at": "2:15", "shift": "-3h", "except": "15 * 1-20 * *"},
        {"days": "1,last", "roll": "previous"},
    ],
)
def test_years_that_are_alike_have_the_same_slots(rule):
    schedule = Schedule.parse(rule, "Australia/Lord_Howe")
    start, end = datetime(2080, 1, 1, tzinfo=UTC), datetime(2170, 1, 1, tzinfo=UTC)
    assert schedule.count(start.timestamp(), end.timestamp()) == len(list(schedule.between(start, end)))


VALUES = [
    *(0, 1, 2, 5, -1, 31, 10**30, 1.5, float("nan"), True, None, [], {}, [[1]], b"1", "", "*", "last", "1-last/2", "²"),
    *("mon", "feb", "9:00", "15m", "7h", "2 days", "1 month", "-36500d", "99 weeks", "next", "@daily", "@reboot"),
    *("2030-01-01", "0001-01-01", "9999-12-31", "9999-12-31T23:59-12:00", "2030-01-01..9999-12-31", "Pacific/Apia"),
    *("DTSTART:99991231T000000 RRULE:FREQ=WEEKLY", "DTSTART:00010101 RRULE:FREQ=YEARLY;BYDAY=53MO;COUNT=2"),
    *({"weekdays": "mon"}, datetime.max, timedelta(days=1)),
]
WORDS = "every other 2 15m day month last first of the at 9 3pm and , to from mon march working except times 2030-01-01"


def test_any_input_is_refused_or_works():
    rng, accepted = random.Random(0), 0
    phrases = [" ".join(rng.choices(WORDS.split(), k=rng.randint(1, 5))) for _ in range(1500)]
    pairs = [{"weekdays": "mon-fri", key: value} for key in KEYS for value in VALUES]
    mappings = [{key: rng.choice(VALUES) for key in rng.sample(KEYS, rng.randint(1, 3))} for _ in range(2000)]
    for rule in phrases + pairs + mappings:
        try:
            schedule = Schedule.parse(rule, rng.choice(["UTC", "Asia/Tokyo", "America/Santiago"]))
        except RuleError as error:
            assert error.hint and error.message.isprintable(), rule
            continue
        accepted += 1
        ends = schedule.next(datetime.min), schedule.previous(datetime.max)
        assert any(ends) or schedule.at_boot or schedule.immediately or schedule.after(-1e12) is not None, rule
        assert schedule.describe() and all(schedule.notes(1.9e9)) and all(map(all, schedule.warnings))
        assert Schedule.from_json(schedule.to_json()) == schedule
    assert accepted > 300
