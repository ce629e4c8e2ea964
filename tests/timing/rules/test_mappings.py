import math
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta

import pytest
import yaml

from runner.timing import RuleError, Schedule
from runner.timing.rules.holidays import check_calendar, find_calendar

OFFICE = {"office": {"holidays": "us", "closed": "2033-01-04..2033-01-05", "open": [date(2033, 1, 8)]}, "other": "DE"}


def parse(text, zone="UTC"):
    return Schedule.parse(yaml.load(text, yaml.BaseLoader), zone, OFFICE)


def at(text):
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


# The slots that follow noon on Saturday 1 January 2033.
FIRINGS = {
    "{hours: 08}": "2033-01-02T08:00 2033-01-03T08:00",
    "{days: -2}": "2033-01-30 2033-02-27",
    "{days: 27--2, months: feb}": "2033-02-27 2034-02-27",
    "{days: -2-1}": "2033-01-30 2033-01-31 2033-02-01 2033-02-27",
    "{weeks: 6}": "2033-01-31 2033-05-30 2033-05-31",
    "{every: 1 month, start: 2033-01-31 06:00}": "2033-01-31T06:00 2033-03-31T06:00",
    "{every: 2 weeks, weekdays: [mon, fri], start: 2033-01-05}": "2033-01-07 2033-01-17 2033-01-21",
    "{every: 5h, minutes: 10, start: 2033-01-01 12:30}": "2033-01-01T17:10 2033-01-01T22:10 2033-01-02T03:10",
    "{at: 9:00, calendar: office}": "2033-01-03T09:00 2033-01-06T09:00 2033-01-07T09:00 2033-01-08T09:00",
    "{business_days: [2, -2]}": "2033-01-04 2033-01-28 2033-02-02",
    "{days: 1, at: 9:00, roll: next}": "2033-01-03T09:00 2033-02-01T09:00",
    "{days: 1, months: jan, roll: previous}": "2033-12-30 2035-01-01",
    "{every: 1s, except: 2033-01-01..8999-12-31}": "9000-01-01 9000-01-01T00:00:01",
    "{every: 7s, start: 2033-01-01, except: {years: 2033-8999}, seconds: 0}": "9000-01-01T00:01",
    "{every: 1m, except: '0 * * * * * 2033-4999'}": "5000-01-01 5000-01-01T00:01",
    "{once: '2033-10-30T02:30+01:00', timezone: Europe/Berlin}": "2033-10-30T01:30",
    "{rrule: 'DTSTART:00010101T000000Z RRULE:FREQ=SECONDLY;INTERVAL=2'}": "2033-01-01T12:00:02 2033-01-01T12:00:04",
    "{rrule: 'DTSTART:20330101 RRULE:FREQ=MONTHLY;BYDAY=MO,1TU'}": "2033-01-03 2033-01-04 2033-01-10",
    "{rrule: 'DTSTART:20330101 RRULE:FREQ=WEEKLY EXDATE:20330108 RDATE:20330120'}": "2033-01-15 2033-01-20",
}


@pytest.mark.parametrize(("rule", "times"), FIRINGS.items(), ids=FIRINGS)
def test_fires_at(rule, times):
    schedule, expected = parse(rule), [*map(at, times.split())]
    for again in (schedule, Schedule.from_json(schedule.to_json())):
        found = [again.next(moment) for moment in [at("2033-01-01T12:00"), *expected[:-1]]]
        assert [moment.astimezone(UTC) for moment in found] == expected
        assert [again.previous(moment) for moment in expected[1:]] == expected[:-1]


def test_python_values_and_their_spellings_are_one_rule():
    rule = {"at": time(9), "days": [1, -1], "start": date(2033, 1, 1), "shift": timedelta(hours=-2), "limit": 2}
    spelt = parse("{at: 9:00, days: '1, -1', start: 2033-01-01, shift: -2h, limit: 2}")
    for schedule in (Schedule.parse(rule), spelt):
        assert list(schedule.between(datetime.min, datetime.max)) == [at("2033-01-01T07:00"), at("2033-01-31T07:00")]


REFUSALS = {
    "{weekday: mon}": (("weekday",), "'weekdays'"),
    "{until: 2033-01-01}": (("until",), "'end'"),
    "{at: [9:00, 24:00]}": (("at", 1), "00:00"),
    "{at: 9:00, hours: 9}": (("hours",), "keep one"),
    "{nth: 2}": (("nth",), "weekdays"),
    "{every: 1.5s}": (("every",), "1s"),
    "{months: apr, days: 31}": (("months",), "last"),
    "{weekdays: sun, calendar: US}": (("calendar",), "calendar"),
    "{at: 9:00, calendar: ofice}": (("calendar",), "'office'"),
    "{at: 9:00, calendar: DE-XX}": (("calendar",), "BY"),
    "{every: 1m, except: '* * * * *', timezone: Europe/Berlin}": (("except",), "except"),
    "{every: 2h, start: 2033-01-01, hours: 3}": (("every",), "hours"),
    "{at: 9:00, except: [2033-01-01, {dys: 1}]}": (("except", 1, "dys"), "'days'"),
    "{at: 9:00, except: 2033-01-02..2033-01-01}": (("except",), "earlier"),
    "{at: 9:00, start: 2033-01-02, end: 2033-01-01}": (("end",), "end"),
    "{at: 9:00, limit: 0}": (("limit",), "10"),
    "{start: 2033-01-01}": ((), "every"),
    "{rrule: FREQ=DAILY}": (("rrule",), "DTSTART"),
    "{rrule: 'DTSTART:20330101 RRULE:FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30'}": (("rrule",), "rrule"),
    "{rrule: 'DTSTART:20330101 RRULE:FREQ=WEEKLY;BYSETPOS=2'}": (("rrule",), "rrule"),
}


@pytest.mark.parametrize(("rule", "expected"), REFUSALS.items(), ids=REFUSALS)
def test_refuses(rule, expected):
    with pytest.raises(RuleError) as caught:
        parse(rule)
    assert caught.value.path == expected[0]
    assert expected[1] in caught.value.hint


@pytest.mark.parametrize(("every", "step"), [("1s", 1), ("7m", 420), ("1d", 86400)])
def test_a_limit_of_a_million(every, step):
    schedule = Schedule.parse({"every": every, "start": "1970-01-01", "limit": 10**6})
    assert schedule.before(math.inf) == (10**6 - 1) * step
    assert schedule.after((10**6 - 1) * step) is None
    assert schedule.count(-math.inf, math.inf) == 10**6


def test_a_limit_without_a_start_counts_from_its_anchor():
    schedule = parse("{every: 1h, limit: 2}")
    anchored = Schedule.from_json(schedule.anchored(3600).to_json())
    assert schedule.count(0, 36000) == 10
    assert (anchored.after(0), anchored.before(math.inf)) == (7200, 10800)
    assert anchored.anchored(99999) is anchored


def test_members_keep_their_zone_and_jitter():
    schedule = parse("[{at: 9:00, timezone: Asia/Tokyo}, {at: [0:00, 1:00], jitter: 5m}, '@reboot']")
    assert (schedule.timezone, schedule.at_boot, schedule.immediately) == ("Asia/Tokyo", True, False)
    members = [schedule.member_at(slot) for slot in (0.0, 3600.0, 5.0)]
    assert [(m.timezone, m.jitter) for m in members] == [("Asia/Tokyo", 0), ("UTC", 300), ("Asia/Tokyo", 0)]
    assert Schedule.from_json(schedule.to_json()).after(0) == 3600


@pytest.mark.parametrize("rule", ["'@reboot'", "{immediately: true}"])
def test_a_rule_may_have_no_slots(rule):
    schedule = parse(rule)
    assert schedule.at_boot != schedule.immediately
    assert (schedule.after(0), schedule.before(0), schedule.count(0, math.inf)) == (None, None, 0)


NOTES = {
    ("{at: 2:30}", "01"): ["on 27 March 2033 the clocks skip 02:30, so it runs at 03:00"],
    ("{at: 2:30}", "06"): ["on 30 October 2033 the clocks repeat 02:30, and it runs only the first time"],
    ("'*/30 2 * * *'", "01"): ["on 27 March 2033 the clocks skip 02:00 to 02:30, so it does not run then"],
    ("every 2h", "06"): ["on 30 October 2033 the clocks repeat 02:00, and it runs both times"],
    ("{at: 2:30, weekdays: mon}", "01"): [],
    ("{at: 2:30, end: 2033-02-01}", "01"): [],
    ("every 15m", "01"): [],
}


@pytest.mark.parametrize(("case", "notes"), NOTES.items())
def test_notes_on_the_next_clock_change(case, notes):
    assert parse(case[0], "Europe/Berlin").notes(at(f"2033-{case[1]}-01").timestamp()) == notes


def test_calendars():
    assert not is_working_day(find_calendar("de-by"), date(2033, 1, 6))
    assert is_working_day(find_calendar("other", OFFICE), date(2033, 1, 6))
    assert [is_working_day(find_calendar("IL"), date(2033, 1, day)) for day in (7, 9)] == [False, True]
    assert is_working_day(check_calendar({"holidays": "IL", "weekend": "sun"}), date(2033, 1, 7))
    with pytest.raises(RuleError) as caught:
        check_calendar({"closed": ["2033-01-01", "soon"]})
    assert caught.value.path == ("closed", 1)


def test_json_holds_only_the_calendars_in_use():
    text = parse("{at: 9:00, except: {calendar: office}}").to_json()
    assert "office" in text and "other" not in text
    assert Schedule.from_json(text).next(at("2033-01-03")) == at("2033-01-04T09:00")


def test_loads_only_what_a_rule_needs():
    code = "import sys, runner; runner.Schedule.parse('weekdays at 9'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"yaml", "jsonschema", "networkx", "click", "holidays", "dateutil"} & set(modules)


def is_working_day(calendar, day):
    return bool(calendar.days.in_year(day.year) >> day.timetuple().tm_yday - 1 & 1)
