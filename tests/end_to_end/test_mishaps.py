"""What an operator's slips must not cost."""

import shutil

import pytest
from support import is_running, wait_for


@pytest.mark.parametrize("text", ["state: [", ""], ids=["broken", "empty"])
def test_damaged_settings_move_neither_the_state_nor_the_limits(box, text):
    del box.env["FLOWRUN_STATE"]
    box.write("flowrun.yaml", "state: ../kept\njobs: 1")
    box.write("w.yaml", "tasks: {a: mkdir held && sleep 0.2 && rmdir held, b: mkdir held && sleep 0.2 && rmdir held}")
    box.flowrun("tick")
    box.flowrun("run", "w", "--detach")
    box.write("flowrun.yaml", text)
    box.flowrun("tick")
    assert [run["state"] for run in box.history()] == ["success"]


def test_a_file_that_is_moved_while_broken_keeps_its_last_good_version(box):
    path = box.write("w.yaml", "schedule: daily\ntasks: {t: echo x >> ran}")
    box.flowrun("tick", "--now", "2027-01-04T12:00")
    box.write("w.yaml", "tasks: [").rename(path.with_suffix(".yml"))
    box.flowrun("tick", "--now", "2027-01-05T00:00:05")
    assert box.read("ran") == ["x"]


def test_a_late_rename_still_carries_the_pause(box):
    body = "schedule: daily\ntasks: {t: 'true'}\n"
    old = box.write("old.yaml", body)
    box.flowrun("pause", "old")
    old.unlink()
    for text in (body, body + "renamed_from: old"):
        box.write("new.yaml", text)
        box.flowrun("tick")
    assert box.json("list")[0]["paused"]


def test_logs_that_outlive_a_restored_database_join_no_new_run(box):
    box.write("w.yaml", "tasks: {t: echo $FLOWRUN_RUN_ID}")
    box.flowrun("run", "w")
    for path in box.state.glob("state.db*"):
        path.unlink()
    box.flowrun("run", "w")
    assert box.flowrun("logs", "w", "t").stdout == "2\n"


def test_deleting_the_state_leaves_no_task_behind(box):
    box.write("w.yaml", "schedule: {immediately: true}\ntasks: {t: echo $$ > pid; sleep 60}")
    up = box.start("up")
    [pid] = wait_for(lambda: box.read("pid"))
    shutil.rmtree(box.state)
    assert up.wait(20) == 2
    wait_for(lambda: not is_running(pid))


def test_setting_the_clock_right_costs_neither_the_slot_that_is_due_nor_the_day(box):
    box.write("w.yaml", "schedule: daily at 2:00\ntasks: {t: echo $FLOWRUN_DATE >> slots}")
    box.write("v.yaml", "when: daily()\ntasks: {t: echo $FLOWRUN_DATE >> days}")
    for now in ("2027-01-03T02:00", "2028-01-03T02:00", "2027-01-04T02:00:05"):
        box.flowrun("tick", "--now", now)
    assert box.read("slots") == box.read("days") == ["2027-01-03", "2028-01-03", "2027-01-04"]
