"""A country's code that lacks the holidays of most of its regions gets a warning."""

import json
import re
from datetime import date

import pytest

from runner.timing import Schedule
from runner.timing.rules.holidays import find_calendar

CLOSED_IN_MAX_REGIONS = {
    "GB": date(2027, 3, 29),
    "UK": date(2027, 3, 29),
    "AU": date(2027, 12, 27),
    "BA": date(2027, 5, 3),
    "CAN": date(2027, 11, 11),
    "ch": date(2027, 3, 26),
    "ES": date(2027, 3, 25),
    "MY": date(2027, 10, 28),
}


@pytest.mark.parametrize(("code", "day"), CLOSED_IN_MAX_REGIONS.items())
def test_the_warning_names_regions_that_have_the_holiday(code, day):
    [(message, hint)] = Schedule.parse({"calendar": code}).warnings
    closed = [
        not is_working_day(find_calendar(region), day) for region in re.findall(r"[A-Z]{2}-\w+(?: [A-Z]\w+)?", hint)
    ]
    assert "lacks" in message and is_working_day(find_calendar(code), day)
    assert sum(closed) >= 0.7 * len(closed) > 0


@pytest.mark.parametrize("rule", ["every working day at 9 in UK", {"at": "9:00", "except": {"calendar": "GB"}}])
def test_phrases_and_exceptions_warn_too(rule):
    [(message, hint)] = Schedule.parse(rule).warnings
    assert "Easter Monday" in message and "GB-ENG, GB-NIR, GB-SCT or GB-WLS" in hint


@pytest.mark.parametrize("code", ["GB-ENG", "US", "DE", "NYSE", "UK"])
def test_other_calendars_do_not_warn(code):
    assert Schedule.parse({"calendar": code}, calendars={"UK": "GB-SCT"}).warnings == []


def test_validate_warns_in_rules_conditions_and_settings(box):
    (box.folder / "flowrun.yaml").write_text(
        "calendars:\n  a: UK\n  b: {holidays: [US, GB]}\n  c: {holidays: [UK, GB-ENG]}\n"
    )
    (box.folder / "w.yaml").write_text("schedule: {calendar: GB}\nif: business_day('GB')\ntasks: {t: 'true'}\n")
    problems = json.loads(box.flowrun("validate", "--json").stdout)["problems"]
    places = {(problem["file"].rpartition("/")[2], problem["line"]) for problem in problems}
    assert places == {("flowrun.yaml", 2), ("flowrun.yaml", 3), ("w.yaml", 1), ("w.yaml", 2)}
    assert all("GB-ENG" in problem["hint"] for problem in problems)


def test_conditions_warn_of_a_misread_cron_string_but_not_of_the_projects_own_calendar(box):
    box.write("flowrun.yaml", "calendars: {UK: GB-ENG}")
    box.write("w.yaml", "if: business_day('UK') and during('0 30 6 ? * 2-6')\ntasks: {t: 'true'}")
    [problem] = box.json("validate")["problems"]
    assert "Quartz" in problem["message"]


def is_working_day(calendar, day):
    return bool(calendar.days.in_year(day.year) >> day.timetuple().tm_yday - 1 & 1)
