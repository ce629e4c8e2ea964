from datetime import UTC, datetime, timedelta

import pytest

from runner.timing import RuleError, Schedule

SATURDAY_NOON = datetime(2033, 1, 1, 12, tzinfo=UTC)

FIRINGS = {
    "step": ("*/25 * * * *", "2033-01-01T12:25 2033-01-01T12:50 2033-01-01T13:00"),
    "step-from-a-value": ("40/10 13 * * *", "2033-01-01T13:40 2033-01-01T13:50 2033-01-02T13:40"),
    "wrapping-hours-with-step": ("0 21-3/3 * * *", "2033-01-01T21:00 2033-01-02 2033-01-02T03:00 2033-01-02T21:00"),
    "seconds-come-first": ("10,50 1 13 * * *", "2033-01-01T13:01:10 2033-01-01T13:01:50 2033-01-02T13:01:10"),
    "year-comes-last": ("0 0 0 4 7 ? 2040/10", "2040-07-04 2050-07-04"),
    "starred-years-count-from-1970": ("0 0 0 1 1 ? */10", "2040-01-01 2050-01-01"),
    "full-names-in-any-case": ("0 0 * MARCH Tuesday-WEDNESDAY", "2033-03-01 2033-03-02 2033-03-08"),
    "name-that-ends-in-l": ("0 0 1 april,jul *", "2033-04-01 2033-07-01"),
    "seven-is-sunday": ("0 0 * * 6-7", "2033-01-02 2033-01-08 2033-01-09"),
    "zero-to-seven-is-all-week": ("0 0 * * 0-7", "2033-01-02 2033-01-03 2033-01-04"),
    "wrapping-week-counts-sunday-once": ("0 0 * * fri-tue/2", "2033-01-02 2033-01-04 2033-01-07 2033-01-09"),
    "short-months-lack-the-31st": ("0 0 31 * *", "2033-01-31 2033-03-31 2033-05-31"),
    "last-day": ("0 0 L * *", "2033-01-31 2033-02-28"),
    "before-the-last-day": ("0 0 L-29 * *", "2033-01-02 2033-03-02 2033-04-01"),
    "last-weekday": ("0 0 LW 4,7 *", "2033-04-29 2033-07-29"),
    "nearest-weekday-stays-in-its-month": ("0 0 1W 1,5 *", "2033-01-03 2033-05-02"),
    "nearest-weekday-goes-both-ways": ("0 0 15W 1,5 *", "2033-01-14 2033-05-16"),
    "last-thursday": ("0 0 * * thuL", "2033-01-27 2033-02-24"),
    "fifth-tuesday": ("0 0 * * 2#5", "2033-03-29 2033-05-31"),
    "day-fields-are-ored": ("0 0 5 * mon", "2033-01-03 2033-01-05 2033-01-10"),
    "a-star-makes-them-anded": ("0 0 */10 * mon", "2033-01-31 2033-02-21"),
    "weekday-rescues-an-impossible-day": ("0 0 31 feb tue", "2033-02-01 2033-02-08"),
    "shorthand": ("@Annually", "2034-01-01 2035-01-01"),
    "union": (["0 18 * * *", "0 6,18 * * sun"], "2033-01-01T18:00 2033-01-02T06:00 2033-01-02T18:00 2033-01-03T18:00"),
}


@pytest.mark.parametrize(("rule", "times"), FIRINGS.values(), ids=FIRINGS)
def test_fires_at(rule, times):
    schedule = Schedule.parse(rule)
    expected = [datetime.fromisoformat(time).replace(tzinfo=UTC) for time in times.split()]
    assert [schedule.next(moment) for moment in [SATURDAY_NOON, *expected[:-1]]] == expected
    assert [schedule.previous(moment) for moment in expected[1:]] == expected[:-1]
    assert schedule.previous(expected[0] + timedelta(microseconds=1)) == expected[0]


REFUSALS = {
    "hour": ("0 25 * * *", "hour 25 is out of range 0-23", "0 to 23"),
    "day-zero": ("0 0 0 * *", "day of month 0 is out of range 1-31", "1 to 31"),
    "weekday": ("0 0 * * 8", "day of week 8 is out of range 0-7", "Sunday"),
    "year": ("0 0 0 * * * 10000", "year 10000 is out of range 1-9999", "2030"),
    "year-as-sixth-field": ("0 0 1 1 * 2040", "day of week 2040 is out of range", "seconds come first"),
    "misspelt-name": ("0 0 * * thrusday", "day of week 'thrusday' is not a number or a name", "'Thursday'"),
    "too-few-fields": ("0 7 *", "has 3", "minute, hour"),
    "blank": ("  ", "has 0", "minute, hour"),
    "zero-step": ("0 0 */0 * *", "day of month '*/0' needs a step", "*/2"),
    "open-range": ("5- * * * *", "minute '5-' is not a value", "1-5"),
    "trailing-comma": ("5, * * * *", "minute '5,' has an empty item", "comma"),
    "digits-of-another-script": ("٣ * * * *", "is not a number", "0 to 59"),
    "endless-number": ("9" * 1000 + " * * * *", "minute '999", "0 to 59"),
    "endless-list": ("1," * 1000 + "1 * * * *", "longer than 2000", "ranges"),
    "sixth-occurrence": ("0 0 * * mon#6", "1 to 5 after it", "fri#3"),
    "too-far-before-the-last": ("0 0 L-31 * *", "'L-31'", "last day"),
    "years-backwards": ("0 0 0 * * * 2040-2030", "runs backwards", "2030-2040"),
    "misspelt-shorthand": ("@dayly", "unknown cron shorthand", "'@daily'"),
    "no-such-date": ("0 0 31 apr,jun *", "never match: no date falls on the 31st of April and June", "last day"),
    "not-a-leap-year": ("0 0 0 29 2 * 2100", "never match", "year"),
    "day-fields-never-agree": ("0 0 */31 feb 1#2", "never match", "month"),
    "number": (5, "5 is not a timing rule", "cron string"),
    "nothing": (None, "None is not a timing rule", "cron string"),
    "empty-list": ([], "is empty", "cron string"),
}


@pytest.mark.parametrize(("rule", "message", "hint"), REFUSALS.values(), ids=REFUSALS)
def test_refuses(rule, message, hint):
    with pytest.raises(RuleError) as caught:
        Schedule.parse(rule)
    assert message in caught.value.message
    assert len(caught.value.message) < 200
    assert hint in caught.value.hint
    assert caught.value.path == ()


@pytest.mark.parametrize("bad", ["0 24 * * *", ["@daily"], 7])
def test_an_error_in_a_list_points_at_its_item(bad):
    with pytest.raises(RuleError) as caught:
        Schedule.parse(["@daily", bad])
    assert caught.value.path == (1,)


MISTAKES = {
    "uneven-minutes": ("*/7 * * * *", "one gap is only 4 minutes", "20 and 30"),
    "step-beyond-the-hour": ("*/90 * * * *", "fires once each hour", "20 and 30"),
    "uneven-hours": ("0 0/5 * * *", "not every 5 hours", "8 and 12"),
    "uneven-months": ("0 0 1 */5 *", "not every 5 months", "4 and 6"),
    "day-step": ("0 0 */2 * *", "not every 2 days", "1st, 3rd"),
    "every-minute-of-an-hour": ("* 2 * * *", "every minute", "'0 2 * * *'"),
    "every-minute-of-stepped-hours": ("* */6 * * *", "every minute", "'0 */6 * * *'"),
    "one-star-too-many": ("* 5 * * * *", "every second", "'5 * * * *'"),
    "both-day-fields": ("0 0 1-7 * mon", "and also on Monday", "mon#1"),
    "bare-l": ("0 0 * * L", "every Saturday", "friL"),
    "two-digit-year": ("0 0 0 1 1 * 35", "first century", "four digits"),
    "said-once-in-a-list": (["*/7 1 * * *", "*/7 2 * * *"], "not every 7 minutes", "20 and 30"),
}


@pytest.mark.parametrize(("rule", "message", "hint"), MISTAKES.values(), ids=MISTAKES)
def test_warns(rule, message, hint):
    [warning] = Schedule.parse(rule).warnings
    assert message in warning[0]
    assert hint in warning[1]


@pytest.mark.parametrize(
    "rule", ["* * * * *", "* * * * * *", "*/15 * * * *", "* 9-17 * * 1-5", "*/1 2 * * *", "0 0 1-7 * */7", "@monthly"]
)
def test_does_not_warn(rule):
    assert Schedule.parse(rule).warnings == []
