import pytest

from runner.timing import Schedule

WORDS = {
    "* * * * * *": "every second",
    "*/10 * * * * *": "every 10 seconds",
    "* * * * *": "every minute",
    "*/15 * * * *": "every 15 minutes",
    "*/25 * * * *": "at minutes 0, 25 and 50 of every hour",
    "*/7 * * * *": "at minutes 0, 7, 14, ... 56 of every hour",
    "@hourly": "every hour",
    "0 */6 * * *": "every 6 hours from 00:00 to 18:00",
    "0 */5 * * *": "every 5 hours from 00:00 to 20:00",
    "20 * * * *": "at minute 20 of every hour",
    "30 * * * * *": "at second 30 of every minute",
    "0 2 * * *": "at 02:00 every day",
    "5 30 7,19 * * *": "at 07:30:05 and 19:30:05 every day",
    "* 2 * * *": "every minute from 02:00 to 02:59",
    "*/15 9-17 * * 1-5": "every 15 minutes from 09:00 to 17:45 on Monday to Friday",
    "*/30 8-11,14-16 * * *": "every 30 minutes from 08:00 to 11:30 and from 14:00 to 16:30",
    "5,10 9-17 * * *": "at minutes 5 and 10 of hours 9 to 17 every day",
    "30 7 * * mon-fri": "at 07:30 on Monday to Friday",
    "0 9 * * 0,6": "at 09:00 on Saturday and Sunday",
    "0 9 * * fri-mon": "at 09:00 on Friday to Monday",
    "0 9 * * 0-6": "at 09:00 every day",
    "0 9 * jun-aug *": "at 09:00 every day in June to August",
    "0 9 * nov-feb sun": "at 09:00 on Sunday in November to February",
    "@yearly": "at 00:00 on the 1st of January",
    "0 0 2,13,L * *": "at 00:00 on the 2nd, 13th and last day of the month",
    "0 0 L-2 * *": "at 00:00 on the 3rd-last day of the month",
    "0 0 LW * *": "at 00:00 on the last weekday of the month",
    "0 0 15W * *": "at 00:00 on the weekday nearest the 15th of the month",
    "0 0 * * 5L,1#2": "at 00:00 on the second Monday and the last Friday of the month",
    "0 0 13 * fri": "at 00:00 on the 13th of the month and also on Friday (either day field is enough)",
    "0 0 1-7 * */7": "at 00:00 on the 1st to 7th of the month if that is a Sunday",
    "0 0 0 1 1 * 2040-2045": "at 00:00 on the 1st of January in 2040 to 2045",
    "0 0 0 1 1 * 2040/4": "at 00:00 on the 1st of January in every 4th year from 2040",
    "0 0 0 1 1 * */4": "at 00:00 on the 1st of January in every 4th year before and after 1970",
    "0 0 0 1 * mon 2040": "at 00:00 on the 1st of the month and also on Monday (either day field is enough) in 2040",
}


@pytest.mark.parametrize(("rule", "words"), WORDS.items(), ids=WORDS)
def test_describes(rule, words):
    assert Schedule.parse(rule, "Asia/Tokyo").describe() == words


def test_describes_each_rule_of_a_list_once():
    schedule = Schedule.parse(["0 8 * * 1-5", "0 10 * * sat", "0 10 * * 6"])
    assert schedule.describe() == "at 08:00 on Monday to Friday; and at 10:00 on Saturday"
