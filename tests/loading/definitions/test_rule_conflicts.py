"""Two rules of a job may fire together only with the same parameter values."""

import time

import pytest
from support import epoch


@pytest.fixture(autouse=True)
def set_today(monkeypatch):
    def set_today(day):
        monkeypatch.setattr(time, "time", lambda: epoch(day))

    set_today("2027-01-04T12:00")
    return set_today


def workflow(*rules, head="timezone: UTC\nparams: {shop: north, count: 1}"):
    return f"{head}\nschedule:\n" + "".join(f"  - {{{rule}}}\n" for rule in rules) + "tasks: {t: x}\n"


@pytest.mark.parametrize(
    ("first", "second", "when"),
    [
        pytest.param("at: '04:00'", "at: '04:00', weekdays: sun", "Sun 2027-01-10 at 04:00 UTC", id="weekly"),
        pytest.param("days: 13", "weekdays: fri", "Fri 2027-08-13 at 00:00", id="friday-13th"),
        pytest.param("months: 2, days: 29", "weekdays: sun", "Sun 2032-02-29", id="leap-day"),
        pytest.param("months: 2, days: 29", "weekdays: thu", "Thu 2052-02-29", id="leap-day-in-25-years"),
        pytest.param("days: last", "days: 29", "2028-02-29", id="last-day"),
        pytest.param("at: '04:00'", "once: '2099-05-01 04:00'", "2099-05-01 at 04:00", id="far-away"),
        pytest.param(
            "at: '09:00', timezone: America/New_York",
            "at: '14:00', timezone: Europe/Berlin",
            "Sun 2027-03-14 at 09:00 EDT",
            id="between-two-clock-changes",
        ),
        pytest.param(
            "at: '02:30', timezone: Europe/Berlin",
            "at: '03:00', timezone: Europe/Berlin",
            "Sun 2027-03-28 at 03:00 CEST",
            id="skipped-hour",
        ),
        pytest.param(
            "every: 997s, start: '2027-02-01'",
            "every: 991s, start: '2027-02-01 00:00:06'",
            "2027-02-01 at 00:16:37",
            id="intervals",
        ),
        pytest.param("at: '04:00', immediately: true", "cron: '@reboot'", "first sees them", id="at-start"),
    ],
)
def test_a_meeting_is_named(folder, first, second, when):
    [problem] = folder.problems(workflow(first, second + ", params: {shop: south}"))
    assert (problem.severity, problem.line) == ("error", 5)
    assert when in problem.message
    assert "foreach" in problem.hint


@pytest.mark.parametrize(
    ("first", "second"),
    [
        pytest.param("at: '04:00'", "at: '04:01'", id="other-times"),
        pytest.param("at: '04:00', except: {weekdays: sun}", "at: '04:00', weekdays: sun", id="except"),
        pytest.param("at: '04:00', end: '2027-05-31'", "at: '04:00', start: '2027-06-01'", id="one-after-another"),
        pytest.param("every: 14s", "every: 14s, shift: 7s", id="dense"),
        pytest.param("at: '04:00', timezone: Europe/London", "at: '04:00', timezone: Europe/Berlin", id="only-in-1970"),
    ],
)
def test_rules_that_never_meet_are_accepted(folder, first, second):
    assert folder.problems(workflow(first, second + ", params: {shop: south}")) == []


@pytest.mark.parametrize("params", ["{shop: north}", "{count: '1'}", "{}"])
def test_values_that_come_to_the_same_are_no_conflict(folder, params):
    assert folder.problems(workflow("at: '04:00'", f"every: 1h, params: {params}")) == []


def test_a_tasks_own_rules_are_checked_and_other_jobs_are_not_compared(folder):
    text = """
        params: {shop: north}
        schedule: daily
        tasks:
          a: x
          b: {schedule: [hourly, {every: 1d, params: {shop: %s}}]}
          c: {schedule: {every: 1d, params: {shop: east}}}
    """
    assert folder.problems(text % "north") == []
    assert [problem.line for problem in folder.problems(text % "south")] == [5]


def test_the_two_rules_are_found_among_many(folder):
    rules = [f"at: '{n // 4:02}:{n % 4:02}', params: {{count: {n}}}" for n in range(96)]
    [problem] = folder.problems(workflow(*rules, "at: '10:01', months: 2, days: 29, weekdays: thu"))
    assert "rules 42 and 97 of this schedule both fire on Thu 2052-02-29 at 10:01" in problem.message


def test_a_cached_conflict_ends_when_it_has_passed(folder, set_today):
    assert folder.problems(workflow("at: '04:00'", "once: '2027-01-06 04:00', params: {shop: south}"))
    set_today("2027-01-07")
    assert not folder.load().broken
