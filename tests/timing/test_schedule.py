import math
import pickle
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from runner.timing import Schedule

at = datetime.fromisoformat


def test_next_and_previous_are_strict():
    schedule = Schedule.parse("* * * * *")
    assert schedule.next(at("2033-01-01T10:00Z")) == at("2033-01-01T10:01Z")
    assert schedule.previous(at("2033-01-01T10:00Z")) == at("2033-01-01T09:59Z")
    assert schedule.next(at("9000-01-01T09:59:59.999999Z")) == at("9000-01-01T10:00Z")


@pytest.mark.parametrize(
    ("instant", "before", "after"), [(60, 0, 120), (59.999, 0, 60), (60.001, 60, 120), (-0.5, -60, 0)]
)
def test_epoch_seconds_may_be_fractional(instant, before, after):
    schedule = Schedule.parse("* * * * *")
    assert (schedule.before(instant), schedule.after(instant)) == (before, after)


def test_a_naive_datetime_is_in_the_rules_zone():
    assert Schedule.parse("0 9 * * *", "Asia/Tokyo").next(at("2033-01-01T08:00")) == at("2033-01-01T09:00+09:00")


def test_between_and_count_leave_out_the_start_and_keep_the_end():
    schedule, start, end = Schedule.parse("@hourly"), at("2033-01-01T10:00Z"), at("2033-01-01T12:00Z")
    assert list(schedule.between(start, end)) == [at("2033-01-01T11:00Z"), end]
    assert schedule.count(start.timestamp(), end.timestamp()) == 2
    assert list(schedule.between(end, start)) == []
    assert schedule.count(end.timestamp(), start.timestamp()) == 0


def test_matches_only_the_exact_instant():
    schedule = Schedule.parse("0 9 * * *", "Asia/Tokyo")
    assert schedule.matches(at("2033-01-01T00:00Z"))
    assert not schedule.matches(at("2033-01-01T00:00:00.000001Z"))
    assert not schedule.matches(at("2033-01-01T09:00Z"))


@pytest.mark.parametrize(
    ("rule", "slots"),
    [
        pytest.param("* * * * * *", 365 * 86400, id="every-second"),
        pytest.param("* 0-59 0-23 * * *", 365 * 86400 - 3600, id="fixed-times-skip-the-second-pass"),
        pytest.param(["*/2 * * * * *", "*/3 * * * * *"], 365 * 86400 * 2 // 3, id="coinciding-slots-count-once"),
    ],
)
def test_counts_a_year(rule, slots):
    start = at("2023-01-01T00:00Z").timestamp()
    assert Schedule.parse(rule, "Europe/Berlin").count(start, start + 365 * 86400) == slots


def test_a_rule_with_years_begins_and_ends():
    schedule = Schedule.parse("0 0 0 1 1 * 3,9998", "America/New_York")
    first, last = schedule.next(datetime.min.replace(tzinfo=UTC)), schedule.previous(datetime.max.replace(tzinfo=UTC))
    assert (first.year, last.year) == (3, 9998)
    assert (schedule.next(first), schedule.previous(last)) == (last, first)
    assert (schedule.previous(first), schedule.next(last)) == (None, None)
    assert schedule.count(-math.inf, math.inf) == 2


def test_leap_days_skip_a_century():
    assert Schedule.parse("0 0 29 2 *").next(at("2096-03-01T00:00Z")) == at("2104-02-29T00:00Z")


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Kiritimati", "America/Los_Angeles", "Asia/Tokyo"])
@pytest.mark.parametrize("rule", ["* * * * * *", "0 0,23 * * *"])
def test_the_calendar_has_two_ends(rule, zone):
    schedule = Schedule.parse(rule, zone)
    first, last = schedule.next(at("0001-01-01T00:00+23:00")), schedule.previous(at("9999-12-31T23:59-23:00"))
    assert (first.date().isoformat(), last.date().isoformat()) == ("0001-01-01", "9999-12-31")
    assert (schedule.previous(first), schedule.next(last)) == (None, None)
    assert (schedule.after(math.inf), schedule.before(-math.inf)) == (None, None)


def test_json_ignores_spelling_but_notices_edits():
    text = Schedule.parse("0 0 * * *", "Europe/Berlin").to_json()
    assert text == '{"rule": "0 0 * * *", "timezone": "Europe/Berlin"}'
    for same in (" 0  0 * * *\n", "@DAILY", ["0 0 0 * * * *"]):
        assert Schedule.parse(same, "europe/berlin").to_json() == text
    assert Schedule.parse("0 1 * * *", "Europe/Berlin").to_json() != text
    assert Schedule.parse("0 0 * * *", "Europe/Paris").to_json() != text


@pytest.mark.parametrize("rule", ["5 4 * * SUN", "1 2 3 * * ?", "0 0 0 L * * 2040", ["@daily", "30 * * * *"]])
def test_round_trips(rule):
    schedule = Schedule.parse(rule, "Asia/Tokyo")
    restored = Schedule.from_json(schedule.to_json())
    assert (restored, restored.timezone, restored.after(0)) == (schedule, "Asia/Tokyo", schedule.after(0))
    assert Schedule.from_json(schedule.to_json()) is restored
    assert pickle.loads(pickle.dumps(schedule)) is restored


def test_utc_needs_no_zone_database():
    code = "import sys, runner.timing as t; t.Schedule.parse('@daily').after(0); t.iso(0, 'UTC'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "runner.timing" in modules
    assert not {"zoneinfo", "tzlocal", "tzdata", "difflib"} & set(modules)
