"""Commands say how things stand, also on an error, after a slot is mended, and with no scheduler."""

import json
import subprocess

import pytest
from support import task_of, wait_for

DAY = ("--from", "2020-01-01", "--to", "2020-01-01")


@pytest.mark.parametrize("args", [("run", "nothing"), ("show", "9"), ("history", "--bogus"), ("run", "broken")])
def test_an_error_is_json_too(box, args):
    box.write("broken.yaml", "tasks: {a: {comand: x}}")
    answer = box.json(*args, status=2)
    assert answer["error"] and "hint" in answer
    assert [problem["line"] for problem in answer.get("problems", [])] == ([1] if "broken" in args else [])
    assert box.flowrun(*args, status=2).stdout == ""


def test_web_tells_its_link_as_json(box):
    box.write("w.yaml", "tasks: {a: 'true'}")
    with open(box.root / "out", "w") as out:
        box.start("web", "127.0.0.1:0", "--json", stdout=out)
    wait_for(lambda: (box.root / "out").read_text().endswith("}\n"))
    assert json.loads((box.root / "out").read_text())["web"].startswith("http://127.0.0.1:")


def test_a_backfill_says_what_it_waits_for_and_can_be_forced(box):
    box.write("w.yaml", "schedule: daily\ntasks: {a: {run: 'true', when: file_exists('go'), wait: 200ms}}")
    assert "file_exists('go')" in box.flowrun("backfill", "w", *DAY, status=1).stderr
    assert [run["state"] for run in box.json("backfill", "w", *DAY, "--force")] == ["success"]


@pytest.mark.parametrize("mend", [("backfill", "up", *DAY), ("run", "up", "--slot", "2020-01-01")])
def test_mending_a_slot_names_the_run_that_it_blocked(box, mend):
    box.write("up.yaml", "schedule: daily\ntasks: {a: test -e fixed}")
    box.write("down.yaml", "schedule: daily at 6:00\ntasks: {b: {needs: up/a, run: 'true'}}")
    assert "retry" not in box.flowrun(*mend, status=1).stderr
    box.flowrun("backfill", "down", *DAY, status=1)
    box.write("fixed", "")
    assert "`flowrun retry 2`" in box.flowrun(*mend).stderr
    box.flowrun("retry", 2)
    assert "retry" not in box.flowrun("run", "up", "--slot", "2020-01-01").stderr


def test_mending_a_slot_names_the_next_one_that_needed_it(box):
    box.write("w.yaml", "schedule: daily\ntasks: {a: {run: test -e fixed, needs_previous: true}}")
    box.flowrun("backfill", "w", *DAY, "--force", status=1)
    box.flowrun("run", "w", "--slot", "2020-01-02", status=1)
    box.write("fixed", "")
    assert "`flowrun retry 2`" in box.flowrun("backfill", "w", *DAY, "--force").stderr


def test_an_approval_counts_before_a_scheduler_takes_it_up(box):
    box.write("w.yaml", "tasks: {a: {run: 'true', approval: 'Sure?'}}")
    box.flowrun("run", "w", "--detach")
    box.flowrun("tick")
    assert task_of(box.json("show", 1), "a")["approval"] == "Sure?"
    box.flowrun("approve", 1, "a")
    assert task_of(box.json("show", 1), "a")["approval"] is None
    assert box.json("status", status=None)["approvals"] == []
    assert "once someone approves" not in box.flowrun("why", "w").stdout
    box.flowrun("tick")
    assert box.json("show", 1)["state"] == "success"


def test_why_calls_nothing_running_that_has_no_process(box):
    box.write("w.yaml", "tasks: {a: 'touch began; for n in $(seq 400); do test -e go && break; sleep 0.05; done'}")
    box.flowrun("run", "w", "--detach")
    up = box.start("up", "--keep-tasks", stdout=subprocess.DEVNULL)
    wait_for((box.folder / "began").exists)
    up.terminate()
    up.wait(20)
    assert "'a' is running" in box.flowrun("why", "w").stdout
    box.write("go", "")
    wait_for(lambda: task_of(box.json("show", 1), "a")["state"] == "success")
    said = box.flowrun("why", "w").stdout
    assert "run 1 is unfinished" in said and "is running" not in said
    box.flowrun("tick")
