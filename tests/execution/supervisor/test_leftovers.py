"""What a task leaves running: nothing of its session outlasts it, and a daemon does."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from runner.execution.supervisor import processes

IGNORES_TERM = """
import os, signal, sys, time

def leave(name, own_group=False):
    ready, tell = os.pipe()
    if pid := os.fork():
        os.read(ready, 1)
        with open(name, "w") as file:
            print(pid, file=file)
        return
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if own_group:
        os.setpgid(0, 0)
    os.closerange(0, tell)
    os.write(tell, b"!")
    time.sleep(60)
    os._exit(0)

def leave_and_fail(name):
    leave(name)
    raise RuntimeError

def leave_and_wait(name):
    time.sleep(0.1)  # The child is then clearly younger than the attempt.
    leave(name)
    with open("leader", "w") as file:
        print(os.getpid(), file=file)
    time.sleep(60)
"""
needs_setsid = pytest.mark.skipif(not shutil.which("setsid"), reason="no setsid program")


@pytest.fixture(autouse=True)
def module(bench):
    (bench.path / "stubborn.py").write_text(IGNORES_TERM)


def command(code):
    return [sys.executable, "-S", "-c", f"from stubborn import *; {code}"]


def test_an_attempt_ends_only_when_what_ignores_term_is_killed(bench, describe):
    """The cases run side by side, since each takes the five seconds from TERM to KILL."""
    launches = {
        "failed": bench.launch(command("leave('failed'); sys.exit(1)")),
        "succeeded": bench.launch(command("leave('succeeded')")),
        "failed-group": bench.launch(command("leave('failed-group', True); sys.exit(1)")),
        "timeout": bench.launch(command("leave('timeout', True); time.sleep(60)"), timeout=3),
        "call": describe(call="stubborn:leave_and_fail", args=["call"]),
    }
    if processes.HAS_PROC:
        launches["quick-group"] = bench.launch(command("leave('quick-group', True)"))
        launches["slow-group"] = bench.launch(command("leave('slow-group', True); time.sleep(1.1)"))
        launches["call-group"] = describe(call="stubborn:leave", args=["call-group", True])
    executor = bench.executor()
    for name, launch in launches.items():
        executor.start(launch._replace(attempt=name))
    executor.release()
    outcomes = {}
    while len(outcomes) < len(launches):
        for fate in executor.poll(1):
            assert not bench.alive(bench.pid(fate.attempt)), fate.attempt
            outcomes[fate.attempt] = fate.stopped or fate.code
    failures = {"failed": 1, "failed-group": 1, "call": 1, "timeout": "timeout"}
    assert outcomes == dict.fromkeys(launches, 0) | failures


def test_a_deadline_kills_what_an_exited_task_left(bench):
    executor = bench.executor()
    child = "trap 'touch termed; sleep 4; touch late' TERM; touch ready; sleep 60"
    bench.start(executor, f"({child}) & until [ -e ready ]; do sleep 0.01; done; exit 1")
    bench.eventually((bench.path / "termed").exists)
    executor.kill_all_at(time.monotonic())
    executor.release()
    assert bench.results(executor)["a"].code == 1
    assert not (bench.path / "late").exists()


def test_the_forks_of_a_call_are_killed_after_its_supervisor_and_its_own_process_died(bench, describe):
    executor = bench.executor()
    bench.start(executor, "echo $PPID > supervisor", "first")
    bench.results(executor)
    executor.start(describe(call="stubborn:leave_and_wait", args=["pid"]))
    executor.release()
    leader = bench.pid("leader")
    os.kill(bench.pid("supervisor"), signal.SIGKILL)
    os.kill(leader, signal.SIGKILL)
    bench.eventually(lambda: not bench.alive(leader))
    assert bench.results(executor)["a"].error.startswith("lost: ")
    assert not bench.alive(bench.pid())


DAEMON = """
echo $$ > pid
until [ -e go ]; do sleep 0.01; done
seq 100000 && seq 100000 >&2 && touch survived
"""
BUSY_AT_FIRST = "import os, time\nwhile time.process_time() < 0.3: pass\nos.setsid(); os.execlp('sh', 'sh', 'daemon')"


@pytest.mark.parametrize(
    "fields",
    [
        pytest.param({"run": "setsid sh daemon &"}, id="in-the-background", marks=needs_setsid),
        pytest.param({"run": "setsid -f sh daemon"}, id="forked-by-setsid", marks=needs_setsid),
        pytest.param({"run": "setsid sh daemon & echo 1", "output": "json"}, id="captured", marks=needs_setsid),
        pytest.param({"run": f'{sys.executable} -S -c "{BUSY_AT_FIRST}" &'}, id="slow-to-leave"),
        pytest.param({"call": "starter:start"}, id="call"),
    ],
)
def test_a_daemon_can_write_after_the_supervisor_has_exited(bench, describe, fields):
    (bench.path / "daemon").write_text(DAEMON)
    (bench.path / "starter.py").write_text(
        "import subprocess\ndef start(): subprocess.Popen(['sh', 'daemon'], start_new_session=True)"
    )
    executor = bench.executor()
    executor.start(describe(**fields))
    executor.release()
    assert bench.results(executor)["a"].code == 0
    assert "its further output is discarded" in bench.log()
    executor.close()
    bench.await_exit(executor.name)
    bench.release_tasks()
    bench.eventually((bench.path / "survived").exists)


@needs_setsid
def test_what_reads_a_daemons_output_ends_with_it(bench):
    executor = bench.executor()
    (bench.path / "daemon").write_text(DAEMON)
    bench.start(executor, "echo $PPID > supervisor; setsid sh daemon &")
    bench.results(executor)

    def children():
        argv = ["ps", "-o", "comm=", "--ppid", str(bench.pid("supervisor"))]
        return subprocess.run(argv, capture_output=True, text=True).stdout.split()

    assert children() == ["cat"]
    bench.release_tasks()
    bench.eventually(lambda: not children())


@needs_setsid
def test_a_daemon_with_its_output_redirected_leaves_no_note(bench):
    (bench.path / "daemon").write_text(DAEMON)
    assert bench.run("echo started; setsid sh daemon >daemon.log 2>&1 &").code == 0
    assert bench.log() == "started\n"
    bench.release_tasks()
    bench.eventually((bench.path / "survived").exists)
