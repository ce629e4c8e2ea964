"""Durations, zone names and typed times."""

import math
import os
import pkgutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from runner.timing import RuleError, find_zone, format_duration, iso, parse_duration, parse_time, zone_name

DURATIONS = {
    "90s": 90,
    "1h30m": 5400,
    "2 days": 172800,
    "500ms": 0.5,
    "1.5H": 5400,
    " 1 Hour, 2 minutes and 3 secs ": 3723,
    "1w": 604800,
    ".5m": 30,
    "45": 45,
    "0": 0,
    12: 12,
    0.25: 0.25,
}


@pytest.mark.parametrize(("written", "seconds"), DURATIONS.items())
def test_reads_a_duration(written, seconds):
    assert parse_duration(written) == seconds


BAD_DURATIONS = {
    "blank": ("", "not a duration", "90s"),
    "unit-alone": ("h", "not a duration", "90s"),
    "last-unit-missing": ("1h30", "not a duration", "1h30m"),
    "clock": ("1:30", "not a duration", "1h30m"),
    "misspelt": ("5 minuts", "unknown unit 'minuts'", "'minutes'"),
    "months": ("2 months", "no fixed length", "30d"),
    "negative-text": ("-5s", "negative", "zero or more"),
    "negative-number": (-1, "negative", "zero or more"),
    "nan": (math.nan, "not a duration", "90s"),
    "nan-as-text": ("nan", "not a duration", "90s"),
    "infinite": (math.inf, "too long", "100 years"),
    "huge-number": (10**5000, "too long", "100 years"),
    "huge-text": ("9" * 5000 + "d", "too long", "100 years"),
    "long-and-broken": ("1s " * 5000 + "!", "not a duration", "90s"),
    "boolean": (True, "not a duration", "90s"),
    "nothing": (None, "not a duration", "90s"),
}


@pytest.mark.parametrize(("written", "message", "hint"), BAD_DURATIONS.values(), ids=BAD_DURATIONS)
def test_refuses_a_duration(written, message, hint):
    with pytest.raises(RuleError, match=message) as caught:
        parse_duration(written)
    assert hint in caught.value.hint


SHORT_FORMS = {
    0: "0s",
    0.35: "350ms",
    0.9996: "1s",
    2.44: "2.4s",
    59.96: "1m",
    90: "1m 30s",
    3599.7: "1h",
    5400: "1h 30m",
    86390: "1d",
    183600: "2d 3h",
    -90: "-1m 30s",
    -0.0001: "0s",
}


@pytest.mark.parametrize(("seconds", "text"), SHORT_FORMS.items())
def test_prints_a_duration(seconds, text):
    assert format_duration(seconds) == text


@pytest.mark.parametrize(("written", "name"), [("utc", "UTC"), ("AMERICA/port-AU-prince", "America/Port-au-Prince")])
def test_zone_names_match_in_any_case(written, name):
    assert zone_name(written) == name
    assert str(find_zone(written)) == name


@pytest.mark.parametrize(
    ("written", "hint"),
    [
        ("Europe/Berln", "'Europe/Berlin'"),
        ("new york", "'America/New_York'"),
        ("Europe/Tokyo", "'Asia/Tokyo'"),
        ("UTC+2", "an offset"),
        ("PST", "IANA name"),
        ("Europe", "IANA name"),
        ("", "IANA name"),
        (None, "IANA name"),
    ],
)
def test_refuses_a_zone(written, hint):
    with pytest.raises(RuleError) as caught:
        zone_name(written)
    assert hint in caught.value.hint


def local_zone(setting):
    code = "import runner.timing as t\ntry: print(t.zone_name('Local'))\nexcept t.RuleError as e: print(e.hint)"
    done = subprocess.run([sys.executable, "-c", code], env={**os.environ, "TZ": setting}, capture_output=True)
    return done.stdout.decode()


@pytest.mark.parametrize(("setting", "said"), [("Asia/Tokyo", "Asia/Tokyo"), ("XYZ-3", "name the zone instead")])
def test_local_is_the_machines_zone(setting, said):
    assert local_zone(setting).startswith(said)


@pytest.mark.parametrize(("zone", "said"), [("UTC", "UTC"), ("Europe/London", "name the zone instead")])
def test_a_nameless_local_zone_is_not_guessed(zone, said, tmp_path):
    copy = tmp_path / "localtime"
    copy.write_bytes(pkgutil.get_data("tzdata", f"zoneinfo/{zone}"))
    assert local_zone(str(copy)).startswith(said)


@pytest.mark.parametrize(
    ("instant", "zone", "text"),
    [
        (0, "UTC", "1970-01-01T00:00:00+00:00"),
        (1.0, "Asia/Kolkata", "1970-01-01T05:30:01+05:30"),
        (1700000000.123, "UTC", "2023-11-14T22:13:20.123+00:00"),
        (1729990800, "Europe/Berlin", "2024-10-27T02:00:00+01:00"),
    ],
)
def test_prints_an_instant(instant, zone, text):
    assert iso(instant, zone) == text


NOW = datetime(2024, 3, 30, 23, 30, tzinfo=UTC).timestamp()  # already the 31st in Berlin, a day of 23 hours
TIMES = {
    "date": ("2024-07-01", "2024-07-01T00:00:00+02:00"),
    "with-t": ("2024-01-05T07:30", "2024-01-05T07:30:00+01:00"),
    "with-a-space": (" 2024-01-05 07:30:15.250 ", "2024-01-05T07:30:15.250+01:00"),
    "zulu": ("2024-01-05t07:30z", "2024-01-05T08:30:00+01:00"),
    "offset": ("2024-01-05T07:30-05:00", "2024-01-05T13:30:00+01:00"),
    "skipped-is-the-gaps-end": ("2024-03-31 02:30", "2024-03-31T03:00:00+02:00"),
    "repeated-is-the-first": ("2024-10-27 02:30", "2024-10-27T02:30:00+02:00"),
    "now": ("Now", "2024-03-31T00:30:00+01:00"),
    "today": ("today", "2024-03-31T00:00:00+01:00"),
    "tomorrow": ("tomorrow", "2024-04-01T00:00:00+02:00"),
    "yesterday": ("yesterday", "2024-03-30T00:00:00+01:00"),
}


@pytest.mark.parametrize(("written", "expected"), TIMES.values(), ids=TIMES)
def test_reads_a_time(written, expected):
    assert iso(parse_time(written, "Europe/Berlin", NOW), "Europe/Berlin") == expected


@pytest.mark.parametrize(
    "written", ["", "soon", "07:30", "2024-02-30", "2024-01-05T25:00", "2024-01-05+01:00", "9999-12-31T23:59Z"]
)
def test_refuses_a_time(written):
    with pytest.raises(RuleError) as caught:
        parse_time(written, "Europe/Berlin", NOW)
    assert repr(written) in caught.value.message
    assert caught.value.hint
