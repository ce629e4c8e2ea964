"""Descriptions, notes, warnings and hints."""

from datetime import datetime

import pytest
import yaml

from runner.timing import RuleError, Schedule


def parse(rule):
    return Schedule.parse(yaml.load(rule, yaml.BaseLoader), "Europe/Berlin")


WORDS = {
    "{at: 20:00, except: {days: 3, timezone: Asia/Tokyo}}": "on the 3rd of the month (Asia/Tokyo time)",
    "[at 8:00, at 9:00 in UTC]": "at 08:00 every day (Europe/Berlin time); and at 09:00 every day (UTC time)",
    "{every: 90m, minutes: 30}": "only during minute 30 of every hour",
    "{every: 1 year, business_days: last}": "00 on the last working day of the month (Monday to Friday) in January",
    "{every: 2 weeks, days: 13}": "on the 13th of the month, but only in every 2nd week counted from",
    "0 0 30 2 1": "at 00:00 on Monday in February (the 30th of February never comes)",
    "{rrule: 'DTSTART:20300101T000000 RRULE:FREQ=HOURLY;INTERVAL=5'}": "every 5 hours by the wall clock",
    "every 6 hours starting at 1am": "every 6 hours from 01:00 to 19:00",
    "every 8 hours starting at 9am": "at 01:00, 09:00 and 17:00",
}
NOTES = {
    ("{every: 2h, start: 2027-01-01 00:00, hours: 8}", "2027-01-02"): "not run after 27 March 2027 until 31 October",
    ("{every: 2h, start: 2027-01-01 00:00, hours: 8}", "2027-06-01"): "does not run before that",
    ("{every: 2h, start: 2027-01-01 00:00, hours: 8-9}", "2027-01-02"): "read that much later",
    ("{at: 9:00, calendar: US}", "2200-06-01"): "holidays are not known for 2200",
    ("{every: 1 year, start: 2024-02-29}", "2027-01-02"): "only in leap years",
    ("{at: 9:00, end: 2026-05-01}", "2027-01-02"): "has ended: its last time was 1 May 2026 at 09:00",
}
WARNINGS = {
    "{at: 09:00, except: '0 0 * * sun'}": "leaves out nothing",
    "{every: 15m, except: {hours: 12}}": "only those exact times",
    "'*/7 * * * *'": "'every 7m'",
}
REFUSALS = {
    "every 30 minutes between 10pm and 2am on friday": "past midnight",
    "every 15m starting at 9am": "when to stop",
    "every 7 hours starting at 1am": "needs a date",
    "{every: 15m, except: '12:00..13:00'}": "'every minute from 12:00 to 13:00'",
    "{at: 9:00, except: 12-25}": "{months: 12, days: 25}",
    "{calendar: NYSX}": "did you mean 'NYSE'",
}


@pytest.mark.parametrize(("rule", "words"), WORDS.items(), ids=WORDS)
def test_describes(rule, words):
    assert words in parse(rule).describe()


@pytest.mark.parametrize(("case", "words"), NOTES.items())
def test_notes(case, words):
    [note] = parse(case[0]).notes(datetime.fromisoformat(f"{case[1]}T00:00Z").timestamp())
    assert words in note


@pytest.mark.parametrize(("rule", "words"), WARNINGS.items(), ids=WARNINGS)
def test_warns(rule, words):
    [warning] = parse(rule).warnings
    assert words in " ".join(warning)


@pytest.mark.parametrize(
    "rule",
    [
        "{every: 1h, except: {hours: 12}}",
        "{every: 15m, except: {hours: 12, minutes: '*'}}",
        "{every: 15m, except: every minute from 12:00 to 13:00}",
        "{at: 9:00, except: {months: 12, days: 25}}",
    ],
)
def test_a_sound_exception_gets_no_warning(rule):
    assert parse(rule).warnings == []


@pytest.mark.parametrize(("rule", "words"), REFUSALS.items(), ids=REFUSALS)
def test_refuses(rule, words):
    with pytest.raises(RuleError) as caught:
        parse(rule)
    assert words in f"{caught.value.message} {caught.value.hint}"
