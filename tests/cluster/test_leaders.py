"""Several schedulers on one PostgreSQL, with real processes and a short lease."""

import os
import re
import signal
import time
from contextlib import closing
from itertools import pairwise

import httpx
import pytest
from support import epoch, is_running, task_of, wait_for

from runner import Project
from runner.api import TaskPrinted
from runner.model.state_paths import Layout
from runner.scheduler.liveness.lookup import take_the_lead
from runner.store.cluster import leases
from runner.store.connect import open_postgres

EVERY_SECOND = """
    schedule: "* * * * * *"
    catchup: all
    overlap: allow
    tasks: {t: {run: echo "$FLOWRUN_SLOT $HOST" >> slots}}
"""
HELD = 'tasks: {t: {run: "echo $$ >> pids; until [ -e go ]; do sleep 0.05; done", retry: {times: 1, delay: 0s}}}'


@pytest.fixture
def host(box, postgres):
    """Start a command as if on another machine, with its output in a file of that machine's name."""
    box.env |= {"FLOWRUN_DATABASE": postgres, "FLOWRUN_LEASE": "2"}

    def start(name, *args, machine=None):
        own = box.env
        box.env = own | {"FLOWRUN_STATE": str(box.root / (machine or name)), "HOST": name}
        with open(box.folder / name, "w") as output:
            process = box.start(*args, stdout=output, stderr=output)
        box.env = own
        return process

    return start


def said(box, name, words):
    return wait_for(lambda: any(words in line for line in box.read(name)))


def fired_by(box, name):
    return sum(line.endswith(name) for line in box.read("slots"))


def assert_each_slot_once(box):
    slots = [line.split()[0] for line in box.read("slots")]
    assert len(slots) == len(set(slots))
    recorded = sorted(epoch(run["slot"]) for run in box.history())
    assert {later - earlier for earlier, later in pairwise(recorded)} == {1}
    assert not [run for run in box.history() if run["state"] in ("missed", "skipped")]


def leader_and_standby(box, host, machine=None):
    leader = host("a", "up", machine=machine)
    wait_for(lambda: box.json("status", status=None)["scheduler"])
    standby = host("b", "up", machine=machine)
    said(box, "b", f"standing by: the scheduler is pid {leader.pid}")
    return leader, standby


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_a_standby_takes_over(box, host, how):
    box.write("w.yaml", EVERY_SECOND)
    leader, standby = leader_and_standby(box, host)
    wait_for(lambda: [each["pid"] for each in box.json("status")["standbys"]] == [standby.pid])
    wait_for(lambda: fired_by(box, "a"))
    leader.send_signal(how)
    wait_for(lambda: fired_by(box, "b") >= 2)
    status = box.json("status")
    assert (status["scheduler"]["pid"], status["scheduler"]["host"]) == (standby.pid, os.uname().nodename)
    assert status["standbys"] == []
    assert_each_slot_once(box)


def test_a_killed_leaders_tasks_die_and_its_runs_go_on(box, host):
    box.write("w.yaml", HELD)
    leader, _ = leader_and_standby(box, host)
    box.flowrun("run", "w", "--detach")
    [first] = wait_for(lambda: box.read("pids"))
    leader.kill()
    wait_for(lambda: len(box.read("pids")) == 2)
    assert not is_running(first)
    box.write("go", "")
    wait_for(lambda: box.json("show", 1)["state"] == "success")


@pytest.mark.parametrize("machine", [None, "both"], ids=["two-machines", "one-machine"])
def test_a_leader_that_freezes_loses_its_tasks_before_the_takeover_and_later_stands_by(box, host, machine):
    box.write("w.yaml", EVERY_SECOND)
    box.write("held.yaml", HELD)
    leader, standby = leader_and_standby(box, host, machine)
    held = box.json("run", "held", "--detach")["id"]
    [first] = wait_for(lambda: box.read("pids"))
    leader.send_signal(signal.SIGSTOP)
    wait_for(lambda: len(box.read("pids")) == 2)
    assert not is_running(first)
    leader.send_signal(signal.SIGCONT)
    said(box, "a", "standing by")
    box.write("go", "")
    wait_for(lambda: box.json("show", held)["state"] == "success")
    assert task_of(box.json("show", held), "t")["attempts"] == 2
    before = fired_by(box, "a")
    standby.terminate()
    wait_for(lambda: fired_by(box, "a") > before)
    slots = [line.split()[0] for line in box.read("slots")]
    assert len(slots) == len(set(slots))


@pytest.mark.parametrize(
    "command",
    [["tick"], ["up", "--keep-tasks"], ["run", "w"], ["backfill", "w", "--from", "2020-01-01", "--to", "2020-01-02"]],
    ids=lambda command: command[0],
)
def test_the_tasks_of_any_frozen_owner_are_gone_before_it_is_taken_for_dead(box, host, postgres, command):
    box.write("w.yaml", "schedule: {every: 1d, immediately: true}\n" + HELD.replace("echo", "trap '' TERM; echo"))
    owner = host("a", *command)
    [pid] = wait_for(lambda: box.read("pids"))
    owner.send_signal(signal.SIGSTOP)
    with closing(open_postgres(Layout(str(box.state), postgres, lease=2))) as database:
        wait_for(lambda: not any(leases.owners(database).values()))
    assert not is_running(pid)


def test_a_run_that_is_resumed_before_anyone_took_it_for_dead_tries_its_task_again(box, host):
    box.write("w.yaml", HELD)
    run = host("a", "run", "w")
    [pid] = wait_for(lambda: box.read("pids"))
    run.send_signal(signal.SIGSTOP)
    wait_for(lambda: not is_running(pid))
    box.write("go", "")
    run.send_signal(signal.SIGCONT)
    assert run.wait(20) == 0 and len(box.read("pids")) == 2
    assert "suspended" in task_of(box.json("show", 1), "t")["earlier_attempts"][0]["reason"]


def test_a_run_whose_loop_is_blocked_keeps_its_tasks(box, host, postgres, monkeypatch):
    monkeypatch.setenv("FLOWRUN_DATABASE", postgres)
    monkeypatch.setenv("FLOWRUN_LEASE", "2")
    box.write("w.yaml", "tasks: {t: 'echo began; sleep 2.5'}")

    def dawdle(event):
        time.sleep(3 * isinstance(event, TaskPrinted))

    assert Project(box.folder, box.state, on_event=dawdle).run("w")["state"] == "success"


def test_kept_tasks_outlast_the_lease_and_are_adopted(box, host):
    box.write("w.yaml", "schedule: {every: 1d, immediately: true}\n" + HELD)
    leader = host("a", "up", "--keep-tasks")
    [pid] = wait_for(lambda: box.read("pids"))
    leader.terminate()
    leader.wait(20)
    time.sleep(2.5)
    assert is_running(pid)
    box.write("go", "")
    assert host("a", "tick").wait(20) == 0
    assert box.json("show", 1)["state"] == "success" and box.read("pids") == [pid]


@pytest.mark.parametrize(("machine", "attempts"), [("a", 1), ("b", 2)], ids=["one-machine", "two-machines"])
def test_tasks_are_kept_only_for_a_standby_that_can_adopt_them(box, host, machine, attempts):
    box.write("w.yaml", "schedule: {every: 1d, immediately: true}\n" + HELD)
    leader = host("a", "up", "--keep-tasks")
    [first] = wait_for(lambda: box.read("pids"))
    standby = host("b", "up", machine=machine)
    wait_for(lambda: [each["pid"] for each in box.json("status")["standbys"]] == [standby.pid])
    leader.terminate()
    if machine == "b":
        said(box, "a", "waiting up to")
        leader.terminate()
    said(box, "b", "taking over")
    assert is_running(first) == (machine == "a")
    box.write("go", "")
    wait_for(lambda: box.json("show", 1)["state"] == "success")
    assert len(box.read("pids")) == attempts


def test_a_task_that_was_kept_on_another_machine_is_not_tried_again(box, host):
    box.write("w.yaml", "schedule: {every: 1d, immediately: true}\n" + HELD)
    leader = host("a", "up", "--keep-tasks")
    [pid] = wait_for(lambda: box.read("pids"))
    leader.terminate()
    leader.wait(20)
    try:
        assert host("b", "tick").wait(20) == 1
    finally:
        box.write("go", "")
    assert "left running on another machine" in task_of(box.json("show", 1), "t")["reason"]
    assert box.read("pids") == [pid]


def test_a_standby_runs_the_files_as_they_are_when_it_takes_over(box, host):
    box.write("idle.yaml", "tasks: {t: {run: 'true'}}")
    leader, _ = leader_and_standby(box, host)
    box.write("w.yaml", EVERY_SECOND)
    wait_for(lambda: fired_by(box, "a"))
    leader.terminate()
    wait_for(lambda: fired_by(box, "b"))


def test_an_outage_longer_than_the_lease_loses_no_slot_and_deposes_nobody(box, host, postgres_server):
    box.write("w.yaml", EVERY_SECOND)
    box.write("held.yaml", HELD.replace("delay: 0s", "delay: 1h"))
    leader, _ = leader_and_standby(box, host)
    held = box.json("run", "held", "--detach")["id"]
    [pid] = wait_for(lambda: box.read("pids"))
    postgres_server.stop("immediate")
    said(box, "a", "stopping")
    wait_for(lambda: not is_running(pid))
    before = fired_by(box, "a")
    postgres_server.start()
    wait_for(lambda: fired_by(box, "a") >= before + 5)
    assert box.json("status")["scheduler"]["pid"] == leader.pid and not fired_by(box, "b")
    assert "interrupted" in task_of(box.json("show", held), "t")["reason"]
    assert not any("cannot prune" in line for line in box.read("a"))
    recorded = sorted(epoch(run["slot"]) for run in box.history("w") if run["state"] not in ("missed", "skipped"))
    assert {later - earlier for earlier, later in pairwise(recorded)} == {1}


def test_a_run_by_hand_outlasts_a_short_outage(box, host, postgres_server):
    box.env["FLOWRUN_LEASE"] = "30"
    box.write("w.yaml", HELD.replace("}}}", "}}, u: {needs: t, run: echo after}}"))
    run = host("a", "run", "w")
    wait_for(lambda: box.read("pids"))
    postgres_server.stop()
    said(box, "a", "connection is retried")
    box.write("go", "")
    postgres_server.start()
    assert run.wait(20) == 0 and len(box.read("pids")) == 1
    said(box, "a", "after")
    assert box.json("show", 1)["state"] == "success"


def test_a_run_by_hand_gives_up_in_a_long_outage(box, host, postgres_server):
    box.write("w.yaml", HELD)
    run = host("a", "run", "w")
    [pid] = wait_for(lambda: box.read("pids"))
    postgres_server.stop()
    assert run.wait(20) == 2
    said(box, "a", "error: cannot reach the database")
    wait_for(lambda: not is_running(pid))


def test_a_run_by_hand_that_was_taken_for_dead_writes_nothing_more(box, host):
    box.write("w.yaml", HELD)
    run = host("a", "run", "w")
    [pid] = wait_for(lambda: box.read("pids"))
    run.send_signal(signal.SIGSTOP)
    wait_for(lambda: box.json("show", 1)["state"] == "cancelled")
    box.flowrun("tick", status=None)
    run.send_signal(signal.SIGCONT)
    assert run.wait(20) == 2
    said(box, "a", "could not reach the database for too long")
    wait_for(lambda: not is_running(pid))
    assert box.json("show", 1)["state"] == "cancelled"


def test_simultaneous_first_starts_make_one_schema_and_one_leader(box, host):
    box.write("w.yaml", EVERY_SECOND)
    box.env["FLOWRUN_LEASE"] = "15"
    schedulers = [host(name, "up") for name in "abcd"]
    wait_for(lambda: len(box.json("status", status=None)["standbys"]) == 3 and len(box.read("slots")) > 1)
    assert [each.poll() for each in schedulers] == [None] * 4
    assert len({line.split()[1] for line in box.read("slots")}) == 1
    assert_each_slot_once(box)


def test_a_standby_stops_like_any_up_and_tick_gives_way(box, host):
    box.write("w.yaml", HELD)
    _, standby = leader_and_standby(box, host)
    done = box.flowrun("up", "--for", "1s")
    assert "standing by" in done.stdout + done.stderr
    assert box.json("tick") == []
    standby.send_signal(signal.SIGINT)
    assert standby.wait(20) == 130
    assert box.json("status")["standbys"] == []


def test_a_standby_serves_the_web_page(box, host):
    box.write("w.yaml", HELD)
    leader_and_standby(box, host)
    host("c", "up", "--web", "127.0.0.1:0")
    said(box, "c", "standing by")
    address = re.search(r"http://127\.0\.0\.1:\d+/", "".join(box.read("c")))[0]
    assert httpx.get(address, timeout=20, trust_env=False).status_code == 200


def test_a_lease_lapses_if_its_loop_makes_no_progress(tmp_path, postgres):
    layout = Layout(str(tmp_path), postgres, lease=0.5)
    with closing(take_the_lead(layout, "up")):
        wait_for(lambda: take_the_lead(layout, "up")).close()


def test_no_made_up_time_reaches_a_shared_history(box, host):
    box.write("w.yaml", EVERY_SECOND)
    assert "$FLOWRUN_DATABASE" in box.flowrun("tick", "--now", "2099-01-01T00:00", status=2).stderr
    assert box.history() == []
