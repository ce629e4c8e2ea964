import os
import signal
import subprocess
import sys

import pytest

from runner.execution.supervisor import journal, processes
from runner.execution.supervisor.protocol import ENDED, MARK, mark
from runner.execution.supervisor_client import SupervisorFiles, forget_supervisors, recover_results, supervisor_alive
from runner.model.launch import Ended, NeverBegan


def abandon(bench, script, *, outlive_owner=True):
    """Have an owner start attempt "a", buffer "b", and be killed. Returns the name of its supervisor."""
    [name] = bench.other_owner(f"""
        executor = own({outlive_owner})
        executor.start(launch("a", {script!r}))
        executor.release()
        await_file(executor, "pid")
        executor.start(launch("b", "true"))
        die()
    """)
    return name


def adopt(bench, name, *attempts):
    executor = bench.executor()
    executor.adopt(name, attempts)
    return executor


@pytest.mark.parametrize("folder", [pytest.param("s", id="short-path"), pytest.param("long/" * 60, id="long-path")])
def test_a_running_task_is_adopted_with_its_code_and_log(bench, folder):
    bench.folder = str(bench.path / folder)
    name = abandon(bench, f"echo before; {bench.HOLD}; echo after; exit 7")
    assert supervisor_alive(bench.folder, name)
    executor = adopt(bench, name, "a", "b")
    assert bench.results(executor) == {"b": NeverBegan("b")}
    bench.release_tasks()
    assert bench.results(executor)["a"][2:5] == (7, None, None)
    assert bench.log() == "before\nafter\n"
    executor.acknowledge(["a", "b"])
    executor.release()
    bench.await_exit(name)


def test_an_exit_is_kept_until_an_owner_commits_it(bench):
    name = abandon(bench, f"{bench.HOLD}; exit 7")
    bench.release_tasks()
    bench.await_exit(name)
    for _ in range(2):
        executor = adopt(bench, name, "a", "b")
        found = bench.results(executor, 2)
        assert (found["a"].code, found["b"]) == (7, NeverBegan("b"))
        executor.close()


def test_an_exit_that_was_reported_but_not_acknowledged_is_reported_again(bench):
    first = bench.executor(outlive_owner=True)
    bench.start(first, bench.HOLD, "holder")
    bench.start(first, "exit 3")
    ended = bench.results(first)
    first.close()
    assert bench.results(adopt(bench, first.name, "a")) == ended


def test_an_owner_killed_at_once_leaves_attempts_that_never_began(bench):
    [name] = bench.other_owner("own(); die()")
    assert bench.results(adopt(bench, name, "a")) == {"a": NeverBegan("a")}


def test_an_adopted_task_can_be_stopped(bench):
    executor = adopt(bench, abandon(bench, bench.HOLD), "a")
    executor.stop("a", "cancelled")
    executor.release()
    assert bench.results(executor)["a"].stopped == "cancelled"


def test_tasks_end_with_an_owner_that_they_are_not_to_outlive(bench):
    name = abandon(bench, bench.HOLD, outlive_owner=False)
    bench.await_exit(name)
    assert not bench.alive(bench.pid())
    assert bench.results(adopt(bench, name, "a"))["a"].stopped == "orphaned"


def test_term_makes_an_ownerless_supervisor_stop_its_tasks(bench):
    abandon(bench, bench.HOLD)
    supervisor = bench.pid("supervisor")
    os.kill(supervisor, signal.SIGTERM)
    bench.eventually(lambda: not bench.alive(supervisor))
    assert not bench.alive(bench.pid())


def test_survivors_of_a_dead_supervisor_are_killed_and_lost(bench):
    name = abandon(bench, bench.HOLD)
    os.kill(bench.pid("supervisor"), signal.SIGKILL)
    assert bench.results(adopt(bench, name, "a"))["a"].error.startswith("lost: ")
    assert not bench.alive(bench.pid())


def test_our_own_supervisor_is_replaced_when_it_dies(bench):
    executor = bench.executor()
    first = executor.name
    bench.start(executor, bench.HOLD)
    task, supervisor = bench.pid(), bench.pid("supervisor")
    os.kill(supervisor, signal.SIGKILL)
    bench.start(executor, "true", "b")
    found = bench.results(executor, 2)
    assert found["a"].error.startswith("lost: ")
    assert found["b"] == NeverBegan("b")
    assert not bench.alive(task)
    executor.start(bench.launch("exit 4", "b"))
    executor.acknowledge(["a", "b"])
    executor.release()
    assert bench.results(executor)["b"].code == 4
    assert {file.partition(".")[0] for file in bench.files()} == {executor.name} - {first}


def test_attempts_fail_when_no_supervisor_will_start(bench, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/usr/bin/false")
    executor = bench.executor()
    for _ in range(5):
        bench.start(executor, "true")
        fate = bench.results(executor)["a"]
    assert "cannot start the supervisor" in fate.error


def test_a_journal_that_could_not_be_written_vouches_for_nothing(bench):
    attempt = "a" * 2000
    [name, code] = bench.other_owner(f"""
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        executor = own()
        executor.start(launch({attempt!r}, "true"))
        executor.release()
        print(executor.poll(60)[0].code)
    """)
    bench.await_exit(name)
    assert code == "0"
    assert bench.results(adopt(bench, name, attempt))[attempt].error.startswith("lost: ")


def test_only_dead_and_unwanted_supervisors_are_forgotten(bench):
    [kept], [unwanted] = bench.other_owner("own()"), bench.other_owner("own()")
    bench.await_exit(kept)
    bench.await_exit(unwanted)
    live = bench.executor().name
    forget_supervisors(bench.folder, keep={kept})
    assert {file.partition(".")[0] for file in bench.files()} == {kept, live}


def write_journal(path, *records):
    files = SupervisorFiles(str(path), "dead")
    (path / "dead.journal").write_bytes(journal.blank())
    descriptor = os.open(files.journal, os.O_WRONLY)
    writer = journal.Journal(files.journal, descriptor)
    for record in records:
        writer.add(record)
    os.close(descriptor)
    return files


def test_after_a_reboot_only_recorded_exits_are_trusted(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(journal, "boot_id", lambda: "an earlier boot")
        files = write_journal(tmp_path, (ENDED, "a", 1.0, 3, None, None))
    ended, unknown = recover_results(files, ["a", "b"])
    assert ended == Ended("a", 1.0, 3)
    assert unknown.error.startswith("lost: the machine restarted")


def test_a_damaged_journal_never_says_that_an_attempt_did_not_begin(tmp_path):
    files = write_journal(tmp_path, (journal.BEGAN, "a"))
    whole = (tmp_path / "dead.journal").read_bytes()
    for position in range(len(whole)):
        (tmp_path / "dead.journal").write_bytes(whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :])
        assert not journal.JournalContents(files.journal).complete


@pytest.mark.parametrize(
    ("age", "marked", "killed"),
    [
        pytest.param(0, False, True, id="known-by-pid-and-birth"),
        pytest.param(100, False, False, id="the-pid-is-now-a-stranger's"),
        pytest.param(None, True, True, id="died-before-noting-the-pid"),
        pytest.param(None, False, False, id="never-spawned"),
    ],
)
def test_recovery_kills_our_processes_and_no_others(tmp_path, age, marked, killed):
    attempt = os.urandom(8).hex()
    env = {**os.environ, MARK: mark("dead", attempt if marked else "another")}
    with subprocess.Popen(["sleep", "60"], env=env, start_new_session=True) as process:
        spawned = [] if age is None else [(journal.SPAWNED, attempt, process.pid, processes.moment() - age)]
        [fate] = recover_results(write_journal(tmp_path, (journal.BEGAN, attempt), *spawned), [attempt])
        code = process.poll()
        process.kill()
    assert fate.error.startswith("lost: ")
    assert code == (-signal.SIGKILL if killed else None)
