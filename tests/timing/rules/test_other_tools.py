"""A rule in another tool's spelling gets a message that names the cause, and the same rule in ours."""

import json
import re
import shutil
import subprocess
from datetime import UTC, datetime
from itertools import islice

import pytest
import yaml

from runner.timing import RuleError, Schedule

START = datetime(2029, 1, 1, 12, tzinfo=UTC)


def refusal(rule):
    with pytest.raises(RuleError) as caught:
        Schedule.parse(rule)
    return caught.value


def times(rule, count):
    return list(islice(Schedule.parse(rule).between(START, datetime(2040, 1, 1, tzinfo=UTC)), count))


TRANSLATIONS = {
    "H 6 * * *": ("Jenkins", "{cron: '0 6 * * *', jitter: 59m}"),
    "H/15 * * * *": ("jitter", "{cron: '*/15 * * * *', jitter: 14m}"),
    "H(10-29) H(2-4) * * 1-5": ("Jenkins", "{cron: '10 2 * * 1-5', jitter: 2h19m}"),
    "cron('H 6 * * *')": ("Jenkins", "{cron: '0 6 * * *', jitter: 59m}"),
    "0~30 6 * * *": ("cronie", "{cron: '0 6 * * *', jitter: 30m}"),
    "cron(0 18 ? * 2-6 *)": ("AWS", "'0 18 * * mon-fri'"),
    "cron(15 10 ? * 6L 2029-2030)": ("AWS", "'0 15 10 * * friL 2029-2030'"),
    "0 12 1 * ? *": ("AWS", "'0 12 1 * *'"),
    "rate(5 minutes)": ("AWS", "'every 5 minutes'"),
    "at(2030-11-20T13:00:00)": ("AWS", "{once: '2030-11-20T13:00:00'}"),
    "*-*-* 06:10": ("systemd", "{at: '06:10'}"),
    "Mon..Fri *-*-* 06:10:00": ("systemd", "{weekdays: mon-fri, at: '06:10'}"),
    "OnCalendar=weekly": ("systemd", "'weekly'"),
    "OnUnitActiveSec=15min": ("systemd", "'every 15min'"),
    "CRON_TZ=Europe/Berlin 0 6 * * *": ("CRON_TZ=", "{cron: '0 6 * * *', timezone: Europe/Berlin}"),
    "TZ=Asia/Tokyo\n@daily": ("TZ=", "{cron: '@daily', timezone: Asia/Tokyo}"),
    "0 6 * * * Europe/Berlin": ("time zone", "{cron: '0 6 * * *', timezone: Europe/Berlin}"),
    "9am EST": ("time zone", "'9am in America/New_York'"),
    "daily at 9 Berlin time except sundays": ("time zone", "'daily at 9 in Europe/Berlin except sundays'"),
    "weekdays at 9am in CET": ("time zone", "'weekdays at 9am in Europe/Berlin'"),
    "weekdays at 9am in EST": ("more than one way", "'in America/New_York' for the zone, or 'in EE'"),
    "every working day at 9am in PT": ("more than one way", "'in America/Los_Angeles' for the zone, or 'in PRT'"),
    "daily at 9:00 UTC+2": ("offset", "'timezone'"),
    "0 2 * * * 30": ("out of range", "'30 0 2 * * *' if the sixth field is seconds, as in croniter"),
    "0 6 * * * 2030": ("out of range", "'0 0 6 * * * 2030'"),
    "0 2 * * L5": ("croniter", "'0 2 * * friL'"),
    "0 6 * * * root /usr/bin/backup --all": ("crontab", "'0 6 * * *' and put a command under 'run'"),
    "@reboot start.sh": ("crontab", "'@reboot'"),
    "@once": ("Airflow", "{immediately: true}"),
    "@quarterly": ("shorthand", "'quarterly'"),
    "@minutely": ("shorthand", "'minutely'"),
    "manually": ("not a timing rule", "leave 'schedule' out"),
    "timedelta(hours=1, minutes=30)": ("Python", "'every 1 hours 30 minutes'"),
    "PT15M": ("ISO 8601", "'every 15 minutes'"),
    "15m": ("length of time", "'every 15m'"),
    "semiannually": ("not a word", "write 'every 6 months'"),
    "@semiannually": ("not a word", "write 'every 6 months'"),
    "half-yearly at 9": ("not a word", "write 'every 6 months at 9'"),
    "semimonthly": ("not a word", "write 'on the 1st and 15th'"),
    "biennially": ("not a word", "write 'every 2 years'"),
    "biannually": ("more than one way", "'every 2 years' or 'every 6 months'"),
    "bi-weekly": ("more than one way", "'every 2 weeks' or 'on monday and thursday'"),
    "bimonthly": ("more than one way", "'every 2 months' or 'on the 1st and 15th'"),
}


@pytest.mark.parametrize(("rule", "said"), TRANSLATIONS.items(), ids=TRANSLATIONS)
def test_names_the_cause_and_our_spelling(rule, said):
    error = refusal(rule)
    assert said[0] in error.message and said[1] in error.hint


@pytest.mark.parametrize(
    ("rule", "path", "words"),
    [
        ({"cron": "H 6 * * *"}, ("cron",), "jitter: 59m"),
        (["daily", {"every": "biweekly"}], (1, "every"), "'every 2 weeks'"),
        ({"at": "9:00 UTC"}, ("at",), "'timezone: UTC'"),
        ({"at": "9:00", "except": "Sat..Sun"}, ("except",), "weekdays: sat-sun"),
    ],
)
def test_points_at_the_field(rule, path, words):
    error = refusal(rule)
    assert error.path == path and words in error.hint


@pytest.mark.parametrize(
    ("rule", "cause"),
    [({"every": "0s"}, "no time at all"), ({"years": 2030, "start": "2031-01-01T00:00:00Z"}, "never match")],
)
def test_another_fault_keeps_its_own_error(rule, cause):
    assert cause in refusal(rule).message


def test_the_command_of_a_crontab_line_is_not_repeated():
    error = refusal("0 6 * * * mysqldump -phunter2")
    assert "hunter2" not in error.message + error.hint


def test_only_a_valid_rule_is_suggested():
    assert "25" not in refusal("*-*-* 25:00").hint


@pytest.mark.parametrize(
    "rule",
    [
        "every weeknight at 9",
        "midweek",
        "0 9 * * weekday",
        {"every": "3 mos"},
        {"every": "weekend"},
        {"calendar": "ENG"},
    ],
)
def test_a_word_that_is_merely_alike_is_not_suggested(rule):
    assert "did you mean" not in refusal(rule).hint


@pytest.mark.parametrize(("rule", "word"), [("anually", "annually"), ("@dialy", "@daily"), ("every 2 huors", "hours")])
def test_a_slip_is_corrected(rule, word):
    assert refusal(rule).hint == f"did you mean {word!r}?"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
@pytest.mark.parametrize(
    "event",
    [
        *("Mon *-*-1..7 18:00", "*:0/15", "*-*-* 8..17:00", "*-02~03", "Mon *-05~07/1", "*-*~1..3 06:00"),
        *("Sat,Sun *-1/3-* 10:05:30", "*-*-1/10", "2031-*-01 06:00 Europe/Berlin", "*-*-* *:*:0/20", "*-*-* 0/6:30"),
    ],
)
def test_a_translated_event_fires_when_systemd_says(event):
    command = ["systemd-analyze", "calendar", "--iterations=6", "--base-time=2029-01-01 12:00:00 UTC", event]
    said = subprocess.run(
        command, env={"TZ": "UTC"}, executable=shutil.which(command[0]), capture_output=True, text=True
    )
    expected = re.findall(r"(?:elapse|#\d): \w+ (\S+ \S+) UTC", said.stdout)
    rule = yaml.load(refusal(event).hint.removeprefix("write "), yaml.BaseLoader)
    assert times(rule, 6) == [datetime.fromisoformat(f"{text}Z") for text in expected]


WARNINGS = {
    "0 30 6 ? * 2-6": ("Quartz", "'0 30 6 ? * mon-fri'", "'0 30 6 ? * tue-sat'"),
    "0 30 6 ? * 6#3": ("Quartz", "'0 30 6 ? * fri#3'", "'0 30 6 ? * sat#3'"),
    "0 30 6 * * 6L": ("Quartz", "'0 30 6 * * friL'", "'0 30 6 * * satL'"),
    "0 30 6 * * 1,7 2030": ("Quartz", "'0 30 6 * * sun,sat 2030'", "'0 30 6 * * mon,sun 2030'"),
    "30 6 ? * 2-6/2": ("Quartz", "'30 6 ? * mon-fri/2'", "'30 6 ? * tue-sat/2'"),
    "30 2 * * * 0": ("croniter", "'30 2 * * *'", "by name"),
    "0 2 */2 * 1": ("both must match", "['0 2 1-31/2 * *', '0 2 * * 1']", "'days' and 'weekdays'"),
}


@pytest.mark.parametrize(("rule", "said"), WARNINGS.items(), ids=WARNINGS)
def test_a_valid_rule_with_two_readings_gets_both(rule, said):
    [(message, hint)] = Schedule.parse(rule).warnings
    assert said[0] in message and said[1] in hint and said[2] in hint


def test_quartz_numbers_keep_crons_meaning():
    assert times("0 30 6 ? * 2-6", 10) == times("30 6 * * tue-sat", 10)


@pytest.mark.parametrize("rule", [{"cron": "0 30 6 ? * 2-6"}, {"cron": "30 6 * * *", "except": "0 30 6 ? * 7"}])
def test_quartz_is_named_inside_a_mapping(rule):
    [(message, _)] = Schedule.parse(rule).warnings
    assert "Quartz" in message


@pytest.mark.parametrize(
    "rule",
    [
        *("30 6 * * 1-5", "0 30 6 * * 1-5", "0 30 6 ? * MON-FRI", "0 0 6 ? * 0-4", "0 0 6 ? * 1-7", "0 0 6 ? * fri#3"),
        *("0 6 * * 5#3", "0 15 * * * *", "0 0 2 * * 0", "@every 1h", "daily at 9:00 UTC", "last working day in PT"),
    ],
)
def test_a_rule_with_one_reading_gets_no_warning(rule):
    assert Schedule.parse(rule).warnings == []


@pytest.mark.parametrize(
    ("rule", "word", "status"),
    [("0 30 6 ? * 2-6", "Quartz", 0), ("H 6 * * *", "jitter", 2), ("biweekly", "2 weeks", 2)],
)
def test_validate_and_next_say_it(box, rule, word, status):
    (box.folder / "w.yaml").write_text(f"schedule: {rule}\ntasks: {{t: 'true'}}\n")
    assert word in json.dumps(json.loads(box.flowrun("validate", "--json", status=status).stdout)["problems"])
    assert word in box.flowrun("next", rule, status=status).stderr
