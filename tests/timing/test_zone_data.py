"""Of the system's time zone rules and the tzdata package's, the newer are used."""

import copy
import os
import pickle
import pkgutil
import subprocess
import sys
from datetime import datetime

import pytest

from runner.timing import find_zone, iso

NEW_YEAR = datetime.fromisoformat("2027-01-01T12:00+00:00").timestamp()


@pytest.fixture
def system(tmp_path):
    """Rules in which Vancouver, and a zone that the package lacks, have Tokyo's time."""
    (tmp_path / "America").mkdir()
    for name in ("Vancouver", "Atlantis"):
        (tmp_path / "America" / name).write_bytes(pkgutil.get_data("tzdata", "zoneinfo/Asia/Tokyo"))
    return tmp_path


def run_python(system, code, **env):
    argv = [sys.executable, "-c", f"from runner.timing import iso; {code}"]
    done = subprocess.run(argv, env={**os.environ, "PYTHONTZPATH": str(system), **env}, capture_output=True, text=True)
    assert not done.stderr
    return done.stdout.split()


def offsets(system, *zones, **env):
    return run_python(system, f"print(*(iso({NEW_YEAR}, zone)[-6:] for zone in {zones}))", **env)


def test_vancouver_no_longer_sets_its_clocks_back():
    assert iso(NEW_YEAR, "America/Vancouver") == "2027-01-01T05:00:00-07:00"


@pytest.mark.parametrize(
    ("filename", "text", "offset"),
    [
        pytest.param("tzdata.zi", "# version 2025b\n", "-07:00", id="older"),
        pytest.param("tzdata.zi", "# version 2099a\n", "+09:00", id="newer"),
        pytest.param("tzdata.zi", "# version 2099a-dirty\n", "+09:00", id="newer-and-patched"),
        pytest.param("+VERSION", "2099a\n", "+09:00", id="newer-on-macos"),
        pytest.param("tzdata.zi", "# version unknown\n", "-07:00", id="unknown"),
        pytest.param("other", "", "-07:00", id="unstated"),
    ],
)
def test_the_newer_rules_win_for_a_named_and_for_the_local_zone(system, filename, text, offset):
    (system / filename).write_text(text)
    assert offsets(system, "America/Vancouver", "local", TZ="America/Vancouver") == [offset, offset]


def test_a_newer_system_adds_zones_and_the_package_fills_its_gaps(system):
    lines = ["# version 2099a", "Z America/Atlantis 9 - JST", "L America/Vancouver Canada/Pacific"]
    (system / "tzdata.zi").write_text("\n".join(lines))
    assert offsets(system, "america/atlantis", "Canada/Pacific", "Europe/Berlin") == ["+09:00", "+09:00", "+01:00"]


def test_the_importing_programs_own_zones_are_left_alone(system):
    own = f"datetime.datetime.fromtimestamp({NEW_YEAR}, zoneinfo.ZoneInfo('America/Vancouver')).isoformat()[-6:]"
    code = f"import datetime, zoneinfo; print(iso({NEW_YEAR}, 'America/Vancouver')[-6:], {own}, *zoneinfo.TZPATH)"
    assert run_python(system, code) == ["-07:00", "+09:00", str(system)]


def test_a_time_can_be_pickled_and_copied():
    moment = datetime.fromtimestamp(NEW_YEAR, find_zone("America/Vancouver"))
    assert str(moment.tzinfo) == "America/Vancouver"
    for twin in (pickle.loads(pickle.dumps(moment)), copy.deepcopy(moment)):
        assert twin.isoformat() == moment.isoformat()
