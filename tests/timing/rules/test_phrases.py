import pytest

from runner.timing import RuleError, Schedule

PHRASES = {
    "hourly": "every hour",
    "Every Five Minutes": "every 5 minutes",
    "every second": "every second",
    "every half hour": "every 30 minutes",
    "@every 1h30m": "every 1 hour 30 minutes of elapsed time (counted from 1 January 1970 at 00:00 UTC)",
    "hourly at :15 and :45": "at minutes 15 and 45 of every hour",
    "every hour at 10 past": "at minute 10 of every hour",
    "once a day at half past six": "at 06:30 every day",
    "every day at 8 a.m. and 5:30 PM": "at 08:00 and 17:30 every day",
    "every night at 11": "at 23:00 every day",
    "every friday evening at 7": "at 19:00 on Friday",
    "noon": "at 12:00 every day",
    "9:00 on weekdays": "at 09:00 on Monday to Friday",
    "mondays, wednesdays and fridays at 6": "at 06:00 on Monday, Wednesday and Friday",
    "mon-thu at 6pm": "at 18:00 on Monday to Thursday",
    "every Monday through Friday at quarter to 9": "at 08:45 on Monday to Friday",
    "weekly": "at 00:00 on Monday",
    "weekly on sunday": "at 00:00 on Sunday",
    "every 2 days at 07:30": "at 07:30, every 2 days counted from 1 January 1970",
    "every second day": "at 00:00, every 2 days counted from 1 January 1970",
    "every other tuesday": "at 00:00 on Tuesday, every 2 weeks counted from the week of 5 January 1970",
    "monthly on the 1st and 15th": "at 00:00 on the 1st and 15th of the month",
    "on the twenty-first of every month": "at 00:00 on the 21st of the month",
    "second to last day of the month": "at 00:00 on the 2nd-last day of the month",
    "first and third monday of each month": "at 00:00 on the first Monday and the third Monday of the month",
    "fourth thursday in november": "at 00:00 on the fourth Thursday of November",
    "every year on march 4th at 9": "at 09:00 on the 4th of March",
    "25 dec": "at 00:00 on the 25th of December",
    "end of the year": "at 00:00 on the last day of December",
    "last working day of the month in DE-BY": "at 00:00 on the last working day of the month (DE-BY calendar)",
    "every business day at 9": "at 09:00 on working days (Monday to Friday)",
    "every 15m between 9am and 5pm": "every 15 minutes from 09:00 to 17:00",
    "daily at 9 except weekends": "at 09:00 every day, except all day on Saturday and Sunday",
    "daily at 9 except on 2030-05-01": "at 09:00 every day, except on 1 May 2030",
    "daily until 2030-05-01": "at 00:00 every day, up to and including 1 May 2030",
    "hourly, 3 times": "every hour, at most 3 times from when it is first seen",
    "2030-05-01 10:00": "once, on 1 May 2030 at 10:00",
    "once on 2030-05-01 at 3pm": "once, on 1 May 2030 at 15:00",
}


@pytest.mark.parametrize(("phrase", "words"), PHRASES.items(), ids=PHRASES)
def test_understands(phrase, words):
    assert Schedule.parse(phrase).describe() == words


def test_a_phrase_may_name_its_zone():
    assert Schedule.parse("daily at 9 in america/new_york").timezone == "America/New_York"


REFUSALS = {
    "every tusday": "'tuesday'",
    "twice a day": "name the times",
    "biweekly": "every 2 weeks",
    "every second tuesday": "of the month",
    "hourly from 9 to 5": "name the times",
    "daily at 3 and 5pm": "name the times",
    "daily at 25:00": "22:30",
    "every morning": "daily at 22:30",
    "weekdays at 9 except holidays": "in US",
    "every 500ms": "1s",
    "every": "every 15m",
}


@pytest.mark.parametrize(("phrase", "hint"), REFUSALS.items(), ids=REFUSALS)
def test_refuses(phrase, hint):
    with pytest.raises(RuleError) as caught:
        Schedule.parse(phrase)
    assert hint in caught.value.hint
    assert caught.value.path == ()
