import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support import wait_for

DAY = 86400


@pytest.fixture
def past(box):
    """30 runs, each with a log."""
    box.write("w.yaml", "schedule: '0 0 * * *'\ntasks: {t: echo hello}")
    box.flowrun("backfill", "w", "--from", "2020-01-01", "--to", "2020-01-30")
    assert len(box.history()) == 30
    return box


def change(box, sql):
    with closing(sqlite3.connect(box.state / "state.db")) as connection, connection:
        connection.execute(sql)


def test_prune_applies_the_limits_in_the_settings(past):
    assert "Nothing to remove" in past.flowrun("prune").stdout
    past.write("flowrun.yaml", "retention: {runs: 22, age: null, size: null}")
    assert "Would remove 8 runs" in past.flowrun("prune", "--dry-run").stdout
    assert past.json("prune")["runs"] == 8
    assert {run["id"] for run in past.history()} == {path.name for path in (past.state / "logs").iterdir()}
    assert "no run 8" in past.flowrun("show", 8, status=2).stderr and past.flowrun("logs", 9, "t").stdout == "hello\n"


def test_a_clock_that_leapt_removes_nothing_unless_forced(past):
    change(past, f"UPDATE runs SET ended = ended - {100 * DAY}")
    change(past, f"UPDATE counters SET clock = clock - {100 * DAY}")
    assert "--force" in past.flowrun("prune").stderr
    past.flowrun("tick")
    assert len(past.history()) >= 30
    assert past.json("prune", "--force")["runs"] >= 10


def test_tick_prunes_by_default(past):
    change(past, f"UPDATE runs SET ended = ended - {100 * DAY} WHERE id <= 5")
    past.flowrun("tick")
    assert past.history()[-1]["id"] == "6"


def test_up_prunes(past):
    past.write("flowrun.yaml", "retention: {size: 1kB}")
    past.start("up")
    wait_for(lambda: len(past.history()) == 20)


@pytest.mark.parametrize(
    ("setting", "hint"),
    [("age: 90", "90d"), ("size: 5", "5GiB"), ("size: 0GB", "null for no limit"), ("runs: 0", "null for no limit")],
)
def test_a_limit_that_would_remove_too_much_by_mistake_is_refused(box, setting, hint):
    box.write("flowrun.yaml", f"retention: {{{setting}}}")
    assert hint in box.flowrun("prune", status=2).stderr


def test_prune_makes_no_state(box):
    assert box.json("prune")["runs"] == 0 and not box.state.exists()


def test_a_deleted_state_stops_the_scheduler(box):
    box.write("w.yaml", "schedule: {immediately: true}\ntasks: {t: 'true'}")
    up = box.start("up", stderr=subprocess.PIPE, text=True)
    wait_for(lambda: [run for run in box.history() if run["ended"]])
    shutil.rmtree(box.state.rename(box.root / "deleted"))
    assert "has been deleted" in up.communicate(timeout=20)[1] and up.returncode == 2
    assert not box.state.exists()
