import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support import wait_for

from runner import Project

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


def grow_old(box):
    change(box, f"UPDATE runs SET ended = ended - {100 * DAY}")


@pytest.mark.usefixtures("any_database")
def test_a_backfill_repeats_no_pruned_success_and_fills_the_rest(box, caplog):
    box.write("flowrun.yaml", "retention: {runs: 20}")
    box.write("w.yaml", "schedule: daily\ntasks: {t: test ! -e $FLOWRUN_DATE && echo $FLOWRUN_DATE >> ran}")
    failing = box.write("2020-01-03", "")
    box.flowrun("backfill", "w", "--from", "2020-01-02", "--to", "2020-01-05", status=1)
    box.flowrun("backfill", "w", "--from", "2020-01-07", "--to", "2020-01-28")
    assert box.json("prune")["runs"] == 6
    failing.unlink()
    span = ("backfill", "w", "--from", "2020-01-01", "--to", "2020-01-28")
    for flags in (["--dry-run"], ["--dry-run", "--json"], ["--json"]):
        assert "5 slots skipped that may have succeeded" in box.flowrun(*span, *flags).stderr
    assert box.read("ran")[25:] == ["2020-01-01", "2020-01-03", "2020-01-06"]
    assert Project(box.folder, state=box.state).backfill("w", "2020-01-01", "2020-01-28") == []
    assert "5 slots skipped" in caplog.text
    assert len(box.json(*span, "--rerun", "--dry-run")) == 28


def test_a_slot_that_partial_runs_completed_is_not_repeated(box):
    box.write("w.yaml", "schedule: daily\ntasks: {a: 'true', b: {needs: a, run: test -e fine}}")
    day = ("--from", "2020-01-01", "--to", "2020-01-01")
    box.flowrun("backfill", "w", *day, status=1)
    box.flowrun("run", "w", "-t", "a", "--slot", "2020-01-01")
    assert len(box.json("backfill", "w", *day, "--dry-run")) == 1
    box.write("fine", "")
    box.flowrun("run", "w", "-t", "b", "--slot", "2020-01-01")
    assert box.json("backfill", "w", *day, "--dry-run") == []


FILL = 'echo made >> trail; head -c 3000000 /dev/urandom > "$FLOWRUN_RUN_DIR/f"'
BIG = f"tasks:\n  a: {FILL}\n  b: {{needs: a, run: test -e fine}}\n"


def test_a_large_scratch_folder_costs_no_history_and_its_loss_is_told_to_a_retry(past):
    past.write("flowrun.yaml", "retention: {size: 2MB}")
    past.write("big.yaml", BIG)
    past.flowrun("run", "big", status=1)
    assert "Removed 1 scratch folder and freed" in past.flowrun("prune").stdout
    assert len(past.history("w")) == 30 and past.flowrun("logs", 1, "t").stdout == "hello\n"
    past.write("fine", "")
    said = past.flowrun("retry", "big", status=2).stderr
    assert "`retention.size`" in said and "retry run 31 with --from a" in said
    past.flowrun("retry", 31, "--from", "a")


def test_a_retry_does_not_go_on_with_a_child_that_lost_its_scratch_folder(box):
    box.write("flowrun.yaml", "retention: {size: 2MB}")
    box.write("big.yaml", BIG)
    box.write("w.yaml", "tasks: {first: 'true', call: {needs: first, workflow: big}}")
    box.flowrun("run", "w", status=1)
    box.flowrun("prune")
    box.write("fine", "")
    said = box.flowrun("retry", 1, status=2).stderr
    assert "run 2, which run 1 called" in said and "retry run 1 with --from call" in said
    box.flowrun("retry", 1, "--from", "call")
    assert box.read("trail") == ["made", "made"]


def test_a_blocked_run_that_lost_its_scratch_folder_stays_blocked(box):
    box.write("flowrun.yaml", "retention: {size: 2MB}")
    box.write("first.yaml", "schedule: daily\ntasks: {t: test -e fine}")
    box.write("big.yaml", "schedule: daily\n" + BIG.replace("needs: a", "needs: [a, first/t]"))
    for name in ("first", "big"):
        box.flowrun("run", name, "--slot", "2020-01-01", status=1)
    box.flowrun("prune")
    box.write("fine", "")
    done = box.flowrun("retry", 1)
    assert "run 2 of 'big' stays blocked" in done.stdout + done.stderr
    assert [run["state"] for run in box.history()] == ["failed", "success"]


@pytest.mark.parametrize("command", [["prune"], ["tick", "workflows/other.yaml"]], ids=["prune", "tick"])
def test_only_a_deleted_jobs_runs_age_out(box, command):
    files = {name: box.write(f"{name}.yaml", "tasks: {t: 'true'}") for name in ("gone", "broken", "other", "_hidden")}
    files["unchosen"] = box.write("unchosen.yaml", "tasks: {t: 'true'}")
    for path in files.values():
        box.flowrun("run", path)
    files["gone"].unlink()
    files["broken"].write_text("tasks: [")
    grow_old(box)
    box.flowrun(*command)
    assert {run["job"] for run in box.history()} == {"broken", "other", "_hidden", "unchosen"}


def test_a_file_that_returns_after_its_runs_aged_out_is_still_paused_and_repeats_no_slot(box):
    text = "schedule: {cron: '0 0 * * *'}\ncatchup: all\ntasks: {t: echo $FLOWRUN_DATE >> ran}"
    path = box.write("w.yaml", text)
    box.write("other.yaml", "tasks: {t: 'true'}")
    box.flowrun("tick", "--now", "2020-01-01T00:00:05Z")
    box.flowrun("tick", "--now", "2020-01-02T00:00:05Z")
    box.flowrun("pause", "w")
    path.unlink()
    assert box.json("prune", "--force")["runs"] == 2
    box.write("w.yaml", text)
    box.flowrun("tick")
    assert box.json("backfill", "w", "--from", "2020-01-01", "--to", "2020-01-02") == []
    assert [job["name"] for job in box.json("list") if job["paused"]] == ["w"]
    assert "paused" in box.flowrun("why", "w").stdout and box.flowrun("status", status=None).stdout
    assert box.read("ran") == ["2020-01-01", "2020-01-02"]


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
