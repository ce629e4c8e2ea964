"""An rrule may have folded lines, in any form that YAML gives them."""

from datetime import datetime

import pytest
import yaml

from runner.timing import RuleError, Schedule

LINES = [
    "DTSTART;TZID=Europe/Berlin:20300107T090000",
    "RRULE:FREQ=WEEKLY;BYDAY=MO,TH;BYHOUR=10;COUNT=12",
    "EXDATE;TZID=Europe/Berlin:20300110T100000,20300114T100000",
]
WHOLE = Schedule.parse({"rrule": "\n".join(LINES)})


def times(schedule):
    return [time.isoformat() for time in schedule.between(datetime(2030, 1, 1), datetime(2031, 1, 1))]


@pytest.mark.parametrize(("end", "space"), [("\r\n", " "), ("\n", " "), ("\r\n", "\t"), ("\\r\\n", " ")])
def test_a_fold_may_be_anywhere(end, space):
    assert times(WHOLE)[:2] == ["2030-01-07T10:00:00+01:00", "2030-01-17T10:00:00+01:00"]
    for index, line in enumerate(LINES):
        for place in range(1, len(line)):
            text = end.join([*LINES[:index], line[:place] + end + space + line[place:], *LINES[index + 1 :]])
            schedule = Schedule.from_json(Schedule.parse({"rrule": text}).to_json())
            assert times(schedule) == times(WHOLE), text


@pytest.mark.parametrize("key", ["", "rrule: "])
@pytest.mark.parametrize("style", ["|", ">", ""])
@pytest.mark.parametrize("indent", ["  ", "   "])
def test_yaml_scalars(key, style, indent):
    lines = "\n  ".join(LINES).replace("MO,", f"MO,\n{indent}").replace(",20300114", f",2030\n{indent}0114")
    assert times(Schedule.parse(yaml.safe_load(f"{key}{style}\n  {lines}\n"))) == times(WHOLE)


def test_indented_lines_stay_apart():
    assert Schedule.parse({"rrule": "\n    ".join(LINES)}) == WHOLE


@pytest.mark.parametrize(
    ("rest", "cause"), [("RRULE:FREQ=MONTHLY;BYMONTHDAY=1 5", "more than one way"), ("FREQ=DAILY SUMMARY:x", "SUMMARY")]
)
def test_what_is_no_fold_is_refused(rest, cause):
    with pytest.raises(RuleError, match=cause):
        Schedule.parse({"rrule": f"DTSTART:20300107 {rest}"})
