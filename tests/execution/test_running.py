import os
import signal
import sys
import threading

import pytest

PYTHON = [sys.executable, "-I", "-S", "-c"]
IN_OWN_GROUP = (
    "import os, time; os.setpgid(0, 0); print(os.getpid(), file=open('pid', 'w'), flush=True); time.sleep(60)"
)


@pytest.mark.parametrize(
    ("script", "code"),
    [
        pytest.param("true", 0, id="success"),
        pytest.param("exit 7", 7, id="failure"),
        pytest.param("kill -9 $$", -9, id="killed"),
        pytest.param("kill -PIPE $$", -signal.SIGPIPE, id="python's-ignored-signals-are-restored"),
        pytest.param("cat", 0, id="no-standard-input"),
        pytest.param("exec >&- 2>&-; sleep 0.05; exit 3", 3, id="closing-output-is-not-ending"),
        pytest.param("kill $PPID; sleep 0.05", 0, id="an-owned-supervisor-ignores-term"),
    ],
)
def test_a_silent_task_gives_its_code_and_no_log(bench, script, code):
    assert bench.run(script)[2:5] == (code, None, None)
    assert not (bench.path / "logs").exists()


def test_both_streams_go_to_the_log_in_order(bench):
    bench.run("echo 1; echo 2 >&2; echo 3")
    assert bench.log() == "1\n2\n3\n"


def test_the_environment_is_the_owners_with_changes(bench, monkeypatch):
    for name in ("KEPT", "CHANGED", "REMOVED"):
        monkeypatch.setenv(name, "old")
    bench.run(["env"], env={"CHANGED": "né", "REMOVED": None, "ABSENT": None})
    lines = set(bench.log().splitlines())
    assert {"KEPT=old", "CHANGED=né", f"PWD={bench.path}"} <= lines
    assert not any(line.startswith(("REMOVED=", "ABSENT=")) for line in lines)


def test_the_program_is_found_on_the_tasks_own_path(bench):
    (bench.path / "bin").mkdir()
    (bench.path / "bin/tool").write_text("#!/bin/sh\nexit 5\n")
    (bench.path / "bin/tool").chmod(0o755)
    assert bench.run(["tool"], env={"PATH": "nowhere:bin"}).code == 5


def test_a_task_leads_a_session_and_inherits_no_descriptors(bench):
    reader, writer = os.pipe()
    os.set_inheritable(writer, True)
    bench.run([*PYTHON, "import os; print(os.getsid(0) == os.getpid(), *sorted(os.listdir('/dev/fd')))"])
    assert bench.log() == "True 0 1 2 3\n"
    os.close(writer)
    assert os.read(reader, 1) == b""  # The supervisor, which is still there, has let go of it too.
    os.close(reader)


def test_the_supervisor_leads_a_session(bench):
    executor = bench.executor()
    bench.start(executor, bench.HOLD)
    supervisor = bench.pid("supervisor")
    assert os.getsid(supervisor) == supervisor


@pytest.mark.parametrize("name", ["PIPE", "QUIT", "INT", "TERM", "USR1"])
def test_a_task_inherits_no_ignored_or_blocked_signal(bench, name):
    _, code = bench.other_owner(f"""
        signal.signal(signal.SIG{name}, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIG{name}])
        executor = own()
        executor.start(launch("a", "ulimit -c 0; kill -{name} $$"))
        executor.release()
        print(executor.poll(60)[0].code)
    """)
    assert int(code) == -signal.Signals[f"SIG{name}"]


@pytest.mark.parametrize(
    ("argv", "fields", "words"),
    [
        pytest.param(["no-such-tool"], {}, "'no-such-tool' was not found on PATH", id="not-on-path"),
        pytest.param(["plain"], {}, "write './plain'", id="in-the-folder-only"),
        pytest.param(["./absent"], {}, "'./absent' was not found in", id="no-file"),
        pytest.param(["./plain"], {}, "not executable", id="not-executable"),
        pytest.param(["./bare"], {}, "needs a first line", id="no-interpreter-line"),
        pytest.param(["./crlf"], {}, "line endings", id="no-interpreter"),
        pytest.param(["/"], {}, "is a folder", id="folder"),
        pytest.param([], {}, "empty", id="empty"),
        pytest.param(["true"], {"cwd": "/no/such"}, "folder '/no/such' does not exist", id="no-cwd"),
        pytest.param(["true"], {"cwd": "/a\0"}, "NUL", id="nul-in-cwd"),
        pytest.param(["true"], {"env": {"BIG": "x" * 3_000_000}}, "variable BIG is too large", id="large-value"),
        pytest.param(["true", "x" * 3_000_000], {}, "script or one of its arguments is too large", id="large-script"),
        pytest.param(["true"], {"env": {"V": "a\0"}}, "variable V contains a NUL", id="nul-in-value"),
        pytest.param(["true", "a\0"], {}, "arguments contains a NUL", id="nul-in-script"),
        pytest.param(["true"], {"env": {"V": "\ud800"}}, "variable V contains a character", id="lone-surrogate"),
        pytest.param(["true"], {"env": {"A=B": ""}}, "'A=B' cannot be the name", id="bad-name"),
        pytest.param(["true"], {"env": {"": "x"}}, "'' cannot be the name", id="empty-name"),
    ],
)
def test_a_failed_launch_names_its_cause(bench, argv, fields, words):
    for name, text, mode in [("plain", "", 0o644), ("bare", "true\n", 0o755), ("crlf", "#!/bin/sh\r\n", 0o755)]:
        (bench.path / name).write_text(text)
        (bench.path / name).chmod(mode)
    ended = bench.run(argv, **fields)
    assert ended.code is None
    assert words in ended.error


def test_an_attempt_starts_once(bench):
    executor = bench.executor()
    bench.start(executor, "echo x >> count")
    bench.start(executor, "echo x >> count")
    bench.results(executor)
    bench.start(executor, "echo x >> count")
    assert bench.results(executor)["a"].code == 0
    assert (bench.path / "count").read_text() == "x\n"


def test_a_timeout_stops_the_task(bench):
    assert bench.run(["sleep", "60"], timeout=0.05)[2:5] == (-signal.SIGTERM, "timeout", None)


def test_stopping_reaches_other_groups_in_the_session(bench):
    executor = bench.executor()
    bench.start(executor, ["sh", "-c", '"$@" & wait', "sh", *PYTHON, IN_OWN_GROUP])
    child = bench.pid()
    executor.stop("a", "cancelled")
    executor.release()
    assert bench.results(executor)["a"].stopped == "cancelled"
    assert not bench.alive(child)


def test_a_stopped_task_ends_only_when_what_ignores_term_is_killed(bench):
    executor = bench.executor()
    bench.start(executor, """sh -c 'trap "" TERM; echo $$ > pid; exec sleep 60' & wait""")
    child = bench.pid()
    executor.stop("a", "cancelled")
    executor.release()
    assert bench.results(executor)["a"][2:5] == (-signal.SIGTERM, "cancelled", None)
    assert not bench.alive(child)


def test_a_task_that_has_ended_is_not_called_stopped(bench):
    executor = bench.executor()
    bench.start(executor, "echo $$ > pid")
    pid = bench.pid()
    bench.eventually(lambda: not bench.alive(pid))
    executor.stop("a", "cancelled")
    executor.release()
    assert bench.results(executor)["a"][2:5] == (0, None, None)


@pytest.mark.parametrize(
    "script",
    [
        pytest.param("sleep 60 & echo $! > pid", id="holding-the-output"),
        pytest.param("sleep 60 >/dev/null 2>&1 & echo $! > pid", id="silent"),
        pytest.param('"$@" >/dev/null 2>&1 & until [ -s pid ]; do sleep 0.01; done', id="silent-in-its-own-group"),
    ],
)
def test_what_a_task_leaves_behind_is_stopped(bench, script):
    assert bench.run(["sh", "-c", script, "sh", *PYTHON, IN_OWN_GROUP])[2:5] == (0, None, None)
    assert not bench.alive(bench.pid())


def test_a_process_that_leaves_the_session_lives_on(bench):
    daemon = "import os, sys; os.fork() and os._exit(0); os.setsid(); os.execvp('sh', ['sh', '-c', sys.argv[1]])"
    assert bench.run([*PYTHON, daemon, bench.HOLD + "; touch survived"]).code == 0
    bench.release_tasks()
    bench.eventually((bench.path / "survived").exists)


def test_output_that_trails_the_exit_is_kept(bench):
    bench.run(["bash", "-c", "exec > >(cat); echo last words"])
    assert bench.log() == "last words\n"


def test_followed_output_comes_before_the_end(bench):
    executor = bench.executor(follow=True)
    bench.start(executor, "seq 50000")
    bench.results(executor)
    assert b"".join(bench.printed).decode() == bench.log() == "".join(f"{n}\n" for n in range(1, 50001))


def test_a_follower_that_does_not_read_stalls_nothing_and_is_told_of_the_gap(bench):
    executor = bench.executor(follow=True)
    bench.start(executor, "head -c 30000000 /dev/zero; touch done")
    bench.eventually((bench.path / "done").exists)
    bench.results(executor)
    shown = b"".join(bench.printed)
    assert b"too fast to show" in shown
    assert len(shown) < 20_000_000
    assert (bench.path / "logs/a").stat().st_size == 30_000_000


def test_a_log_that_cannot_be_written_harms_nothing(bench):
    assert bench.run("seq 50000", log="/dev/null/log").code == 0


def test_orders_larger_than_the_socket_arrive_and_the_journal_stays_small(bench):
    executor = bench.executor()
    for round_number in range(10):
        for number in range(200):
            executor.start(bench.launch([], f"{round_number}-{number}".ljust(300), env={"V": "x" * 5000}))
        executor.release()
        executor.acknowledge(list(bench.results(executor, 200)))
    assert sum(os.path.getsize(f"{bench.folder}/{name}") for name in bench.files()) < 600_000


@pytest.mark.parametrize("hard", [pytest.param(1024, id="raised"), pytest.param(24, id="tasks-take-turns")])
def test_a_low_limit_on_open_files_fails_no_task_and_is_restored(bench, hard):
    _, *codes = bench.other_owner(f"""
        resource.setrlimit(resource.RLIMIT_NOFILE, (24, {hard}))
        executor = own()
        for number in range(40):
            executor.start(launch(str(number), "ulimit -n"))
        executor.release()
        ends = []
        while len(ends) < 40:
            ends += executor.poll(1)
        print(*(end.code for end in ends))
    """)
    assert codes == ["0"] * 40
    assert {bench.log(str(number)) for number in range(40)} == {"24\n"}


def test_wake_ends_a_wait(bench):
    executor = bench.executor()
    threading.Timer(0.01, executor.wake).start()
    assert executor.poll(3600) == []


def test_nothing_is_left_after_a_clean_close(bench):
    executor = bench.executor()
    bench.start(executor, "echo $PPID > supervisor")
    executor.acknowledge(list(bench.results(executor)))
    executor.close()
    assert bench.files() == []
    bench.eventually(lambda: not bench.alive(bench.pid("supervisor")))
