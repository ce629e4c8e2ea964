"""Tasks outlive their scheduler, and what cannot be known is said to be lost."""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from support import REPOSITORY, is_running, task_of, wait_for

from runner.execution.supervisor import journal

HELD = """
    schedule: {every: 100 days, immediately: true}
    tasks:
      held:
        run: |
          echo $$ >> pids; echo before
          until [ -e go ]; do sleep 0.02; done
          echo after; exit $(cat go)
        retry: {times: %d, delay: 0}
      cleanup: {needs: held, upon: all_done, run: "true"}
"""


def begin(site, *flags, retries=0):
    site.write("w.yaml", HELD % retries)
    up = site.start("up", *flags)
    return up, int(wait_for(lambda: site.read("pids"))[0])


def let_go(site, code):
    site.write("draft", str(code)).rename(site.folder / "go")


def held(site):
    return task_of(site.json("show", 1), "held")


@pytest.mark.parametrize("ends", ["while-nobody-watches", "after-adoption"])
@pytest.mark.parametrize(("number", "flags"), [(signal.SIGTERM, ["--keep-tasks"]), (signal.SIGKILL, [])])
def test_the_next_up_adopts_a_task_with_its_code_and_log(site, number, flags, ends):
    up, pid = begin(site, *flags)
    up.send_signal(number)
    up.wait(10)
    assert is_running(pid)
    assert held(site)["state"] == "running"
    if ends == "while-nobody-watches":
        let_go(site, 7)
        wait_for(lambda: not site.descendants())
    owner = site.rows("SELECT owner FROM runs")
    site.start("up")
    wait_for(lambda: site.rows("SELECT owner FROM runs") != owner)
    let_go(site, 7)
    run = site.ended()
    assert [(t["state"], t["exit_code"], t["attempts"]) for t in run["tasks"]] == [("failed", 7, 1), ("success", 0, 1)]
    assert site.flowrun("logs", 1, "held").stdout.split() == ["before", "after"]


def test_an_upgrade_adopts_the_tasks_of_an_installation_that_is_gone(site):
    old = site.root / "old"
    shutil.copytree(REPOSITORY / "runner", old / "runner")
    site.env["PYTHONPATH"] = str(old)
    up, _ = begin(site, "--keep-tasks")
    up.terminate()
    assert up.wait(10) == 0
    if sys.platform == "linux":
        assert str(old) in Path(f"/proc/{site.supervisors()[0]}/cmdline").read_text()
    del site.env["PYTHONPATH"]
    shutil.rmtree(old)
    site.start("up")
    let_go(site, 0)
    assert site.ended()["state"] == "success"
    assert len(site.read("pids")) == 1
    assert site.flowrun("logs", 1, "held").stdout.split() == ["before", "after"]


@pytest.mark.parametrize(("retries", "state", "attempts"), [(0, "failed", 1), (1, "success", 2)])
def test_a_lost_attempt_runs_again_only_under_retry(site, retries, state, attempts):
    _, pid = begin(site, retries=retries)
    site.kill(site.supervisors())
    wait_for(lambda: not is_running(pid))
    let_go(site, 0)
    task = task_of(site.ended(), "held")
    assert (task["state"], task["attempts"], len(site.read("pids"))) == (state, attempts, attempts)
    assert "lost" in (site.rows("SELECT reason FROM earlier_attempts")[0][0] if retries else task["reason"])


def test_after_a_reboot_an_attempt_is_lost_though_its_journal_never_reached_the_disk(site, monkeypatch):
    begin(site)
    site.power_off()
    monkeypatch.setattr(journal, "boot_id", lambda: "another boot")
    [path] = (site.state / "supervisors").glob("*.journal")
    path.write_bytes(journal.blank())
    site.start("up")
    task = task_of(site.ended(), "held")
    assert (task["state"], len(site.read("pids"))) == ("failed", 1)
    assert "lost: the machine restarted" in task["reason"]


@pytest.mark.parametrize(
    ("code", "state", "words"), [(0, "success", "next scheduler"), (7, "failed", "7"), (None, "failed", "lost")]
)
def test_with_no_scheduler_a_task_without_a_process_is_not_shown_as_running(site, code, state, words):
    up, _ = begin(site)
    if code is None:
        site.power_off()
    else:
        up.kill()
        let_go(site, code)
    wait_for(lambda: not site.descendants())
    task = held(site)
    assert (task["state"], task["exit_code"]) == (state, code)
    assert words in task["reason"]
    unfinished = site.json("status", status=1)["unfinished"]
    for run in (site.json("show", 1), site.history()[0], unfinished[0], site.json("list")[0]["last"]):
        assert run["state"] == "queued"
        assert "scheduler" in run["reason"]
    assert site.flowrun("logs", 1, "held").stdout.startswith("before")


def test_a_hangup_waits_for_tasks_and_starts_nothing_new(site):
    site.write("w.yaml", HELD % 0)
    with open(site.root / "said", "w") as said:
        up = site.start("up", stdout=said, stderr=said, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    wait_for(lambda: site.read("pids"))
    up.send_signal(signal.SIGHUP)
    wait_for(lambda: "stopping" in (site.root / "said").read_text())
    let_go(site, 0)
    assert up.wait(10) == 0
    assert [task["attempts"] for task in site.json("show", 1)["tasks"]] == [1, 0]
    assert held(site)["state"] == "success"
    wait_for(lambda: not site.descendants())


def test_a_frozen_scheduler_is_reported_and_starts_its_late_slot_on_waking(site):
    site.write(
        "w.yaml", "schedule: every 1s\ncatchup: none\noverlap: allow\ntasks: {note: echo $FLOWRUN_SLOT >> slots}"
    )
    up = site.start("up")
    wait_for(lambda: site.read("slots") and site.rows("SELECT 1 FROM runs WHERE ended"))
    up.send_signal(signal.SIGSTOP)
    [(last,)] = site.rows("SELECT max(slot) FROM runs")
    os.utime(site.state / "scheduler.lock", (last - 60, last - 60))  # its heartbeat, a minute on
    assert f"(pid {up.pid}) has made no progress" in site.json("status", status=1)["complaints"][0]
    wait_for(lambda: time.time() > last + 1.3)
    up.send_signal(signal.SIGCONT)
    wait_for(lambda: site.rows(f"SELECT 1 FROM runs WHERE slot = {last + 1} AND state = 'success'"))
    wait_for(lambda: site.json("status", status=None)["healthy"])
