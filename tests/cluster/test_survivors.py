"""What is left of a task whose owner and supervisor have both gone, or that no scheduler has adopted."""

import os
import signal
import subprocess

import pytest
from support import is_running, task_of, wait_for

RUN = "echo $$ >> pids; until [ -e go ]; do sleep 0.05; done"


@pytest.fixture(autouse=True)
def shared(box, postgres):
    box.env |= {"FLOWRUN_DATABASE": postgres, "FLOWRUN_LEASE": "2"}
    yield
    box.write("go", "")


def first_attempt(box, keys=""):
    """Its process, and its supervisor."""
    box.write("w.yaml", f"tasks: {{t: {{{keys} run: '{RUN}', retry: {{times: 1, delay: 0s}}}}}}")
    box.flowrun("run", "w", "--detach")
    [pid] = wait_for(lambda: box.read("pids"))
    return pid, int(subprocess.check_output(["ps", "-o", "ppid=", "-p", pid]))


def test_another_worker_on_the_machine_kills_it(box):
    box.write("idle.yaml", "tasks: {t: 'true'}")
    box.start("up")
    worker = box.start("worker")
    pid, supervisor = first_attempt(box, "queue: q,")
    box.start("worker")
    wait_for(lambda: len(box.json("status", status=None)["workers"]) == 2)
    worker.send_signal(signal.SIGSTOP)
    os.kill(supervisor, signal.SIGKILL)
    worker.kill()
    wait_for(lambda: len(box.read("pids")) == 2, 40)
    assert not is_running(pid)


def test_a_standby_on_the_machine_kills_it(box):
    box.write("idle.yaml", "tasks: {t: 'true'}")
    leader = box.start("up")
    pid, supervisor = first_attempt(box)
    box.start("up")
    wait_for(lambda: box.json("status", status=None)["standbys"])
    for frozen in (leader.pid, supervisor):
        os.kill(frozen, signal.SIGSTOP)
    try:
        wait_for(lambda: len(box.read("pids")) == 2)
        assert not is_running(pid)
    finally:
        for frozen in (leader.pid, supervisor):
            os.kill(frozen, signal.SIGCONT)


def test_show_reads_the_outcome_that_a_worker_stored(box):
    box.write("w.yaml", f"tasks: {{t: {{queue: q, output: json, run: '{RUN}; echo nonsense'}}}}")
    box.flowrun("run", "w", "--detach")
    leader = box.start("up", "--keep-tasks")
    box.start("worker")
    wait_for(lambda: box.read("pids"))
    leader.terminate()
    leader.wait(20)
    box.write("go", "")
    wait_for(lambda: "not JSON" in task_of(box.json("show", 1), "t")["reason"])
