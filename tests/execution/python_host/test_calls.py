import glob
import json
import os
import signal
import subprocess
import sys
import textwrap

import pytest

from runner.execution import supervisor_client
from runner.model.launch import Call

OTHER_PYTHONS = glob.glob(os.path.expanduser("~/.pyenv/versions/3.[89].*/bin/python")) + glob.glob(
    os.path.expanduser("~/.pyenv/versions/3.1[0-9].*/bin/python")
)
HOLD = """
import os, time
def f():
    with open("host", "w") as file: print(os.getppid(), file=file)
    with open("pid", "w") as file: print(os.getpid(), file=file)
    while not os.path.exists("go"): time.sleep(0.01)
    return "done"
"""


@pytest.fixture(params=["fork", "fresh-interpreter"])
def either_way(request, monkeypatch):
    if request.param != "fork":
        without_fork = "import supervisor.python_hosts; supervisor.python_hosts.CAN_FORK = False; main()"
        monkeypatch.setattr(
            supervisor_client, "_BOOTSTRAP", supervisor_client._BOOTSTRAP.replace("main()", without_fork)
        )


def start(bench, executor, source=None, target="job:f", args=(), python=None, attempt="a", **fields):
    if source is not None:
        (bench.path / "job.py").write_text(textwrap.dedent(source))
    bench.start(executor, [], attempt, call=Call(target, json.dumps([args, {}]), python), **fields)


def call(bench, source=None, executor=None, attempt="a", **fields):
    executor = executor or bench.executor()
    start(bench, executor, source, attempt=attempt, **fields)
    return bench.results(executor)[attempt]


@pytest.mark.parametrize(("source", "fields", "expected"), [
    pytest.param("def f(a): return {'é': a}", {"args": [1]}, {"é": 1}, id="plain"),
    pytest.param("import asyncio\nasync def f(): return await asyncio.sleep(0, 2)", {}, 2, id="async"),
    pytest.param("class A:\n f = staticmethod(lambda: 3)", {"target": "job:A.f"}, 3, id="dotted"),
    pytest.param("import datetime\ndef f(): return datetime.date(2027, 1, 2)", {}, "2027-01-02", id="date"),
    pytest.param("def f(a): return a", {"args": ["x" * 3_000_000]}, "x" * 3_000_000, id="large"),
    pytest.param("import os\ndef f(): return os.getsid(0) == os.getpid()", {}, True, id="own-session"),
    pytest.param("import sys\ndef f(): return sys.stdin.read()", {}, "", id="no-input"),
    pytest.param("import os\ndef f(): return [os.getenv('A'), os.getenv('HOME')]",
                 {"env": {"A": "1", "HOME": None}}, ["1", None], id="environment"),
    pytest.param("import time\ndef f(): return time.timezone", {"env": {"TZ": "XXX-2"}}, -7200, id="zone"),
    pytest.param("import os\ndef f(): return bool(os.fork() and os.wait())", {}, True, id="fork-that-returns"),
])  # fmt: skip
def test_what_a_function_returns_is_the_output(bench, either_way, source, fields, expected):
    ended = call(bench, source, **fields)
    assert (ended.code, ended.error, json.loads(ended.output)) == (0, None, expected)


@pytest.mark.parametrize(("source", "fields", "code", "cause"), [
    pytest.param("def f(): raise ValueError('a\\nb')", {}, 1, "ValueError: a b", id="raises"),
    pytest.param("", {"target": "absent:f"}, 1, "cannot import 'absent'", id="no-module"),
    pytest.param("", {"target": "locks:try_lock"}, 1, "cannot import 'locks'", id="beside-the-host"),
    pytest.param("def f(:", {}, 1, "SyntaxError", id="syntax"),
    pytest.param("", {}, 1, "cannot find 'job:f'", id="no-function"),
    pytest.param("f = 1", {}, 1, "not a function", id="not-callable"),
    pytest.param("", {"env": {"A": "\0"}}, 1, "variable 'A'", id="nul"),
    pytest.param("", {"python": "no-such-python"}, None, "not found on PATH", id="no-python"),
    pytest.param("", {"python": "false"}, None, "Python 3.8 or later", id="not-a-python"),
    pytest.param("", {"cwd": "/no/such/folder"}, None, "does not exist", id="no-folder"),
])  # fmt: skip
def test_a_failed_call_names_its_cause(bench, either_way, source, fields, code, cause):
    ended = call(bench, source, **fields)
    assert (ended.code, ended.output) == (code, None)
    assert cause in ended.error


@pytest.mark.parametrize("source", ["def f(): 1 / 0", "async def f(): 1 / 0", "1 / 0"])
def test_a_traceback_has_only_the_users_frames(bench, source):
    call(bench, source)
    [frame] = [line for line in bench.log().splitlines() if line.startswith("  File")]
    assert "job.py" in frame


def test_exit_gives_its_code(bench):
    assert call(bench, "import sys\ndef f(): sys.exit(7)")[2:6] == (7, None, None, None)


@pytest.mark.parametrize("source", [
    pytest.param("def f(): print('kept', end='')", id="unflushed"),
    pytest.param("import atexit\ndef f(): atexit.register(print, 'kept', end='')", id="atexit"),
    pytest.param("import threading\ndef f(): threading.Timer(0.05, print, ['kept'], {'end': ''}).start()", id="thread"),
    pytest.param("file = open(1, 'w', closefd=False)\ndef f(): file.write('kept')", id="unclosed-file"),
])  # fmt: skip
def test_a_call_ends_as_an_interpreter_does(bench, source):
    assert call(bench, source).code == 0
    assert bench.log() == "kept"


def test_each_call_runs_todays_code_and_leaves_no_cache(bench):
    executor = bench.executor()
    for digit in "12":
        (bench.path / "job.py").write_text(f"def f(): return {digit}")
        os.utime(bench.path / "job.py", (1, 1))
        assert call(bench, executor=executor, attempt=digit).output == digit.encode()
    assert not (bench.path / "__pycache__").exists()


@pytest.mark.parametrize("filename", ["job.py", "job/__init__.py"])
def test_code_that_was_compiled_before_gives_way_to_new_code(bench, filename):
    executor = bench.executor()
    assert [call(bench, "def f(): return 1", executor, attempt).output for attempt in "ab"] == [b"1", b"1"]
    (bench.path / filename).parent.mkdir(exist_ok=True)
    (bench.path / filename).write_text("def f(): return 2")
    assert call(bench, None, executor, "c").output == b"2"


@pytest.mark.parametrize("padding", [0, 100_000, 200_000])
def test_each_call_gets_a_fresh_and_ordinary_module(bench, padding):
    source = f"""
        import job, os
        seen = globals().get("seen", 0) + 1
        def f() -> int:
            held = [n for n in range(3, 20) if os.path.exists(f"/dev/fd/{{n}}")]
            return seen, job.f is f, __file__, __spec__.name, __package__, f.__annotations__["return"] is int, len(held)
        text = "{"x" * padding}"
    """
    executor = bench.executor()
    for attempt in "abc":
        ended = call(bench, source, executor, attempt)
        assert json.loads(ended.output) == [1, True, str(bench.path / "job.py"), "job", "", True, 1]


def test_a_closed_executor_leaves_no_zombie(bench):
    executor = bench.executor()
    bench.start(executor, "echo $PPID > pid")
    bench.results(executor)
    executor.close()
    listing = ["ps", "-o", "pid=", "-p", str(bench.pid())]
    bench.eventually(lambda: not subprocess.run(listing, capture_output=True).stdout.strip())


def test_calls_share_a_host_but_not_their_random_numbers(bench):
    executor = bench.executor()
    source = "import os, random\ndef f(): return os.getppid(), random.random()"
    first, second = (json.loads(call(bench, source, executor, attempt).output) for attempt in "ab")
    assert (first[0] == second[0], first[1] == second[1]) == (True, False)


def test_a_relative_python_and_import_path_start_from_the_working_folder(bench):
    (bench.path / "src").mkdir()
    (bench.path / "src/inner.py").write_text("def f(): return 1")
    (bench.path / "src/python").symlink_to(os.path.realpath(sys.executable))
    assert call(bench, target="inner:f", python="src/python", env={"PYTHONPATH": "src"}).output == b"1"


@pytest.mark.parametrize("python", OTHER_PYTHONS)
def test_other_pythons_can_be_hosts(bench, python):
    ended = call(bench, "import sys\ndef f(): return sys.executable", python=python)
    assert json.loads(ended.output) == python


def test_a_call_can_time_out(bench, either_way):
    assert call(bench, HOLD, timeout=0.1).stopped == "timeout"


def test_a_dead_host_loses_its_calls_and_is_replaced(bench):
    executor = bench.executor()
    start(bench, executor, HOLD)
    pid = bench.pid()
    os.kill(bench.pid("host"), signal.SIGKILL)
    assert "host process died" in bench.results(executor)["a"].error
    assert not bench.alive(pid)
    assert call(bench, "def f(): return 1", executor, "b").output == b"1"


def test_a_call_is_adopted_with_its_output(bench):
    first = bench.executor(outlive_owner=True)
    start(bench, first, HOLD)
    host = bench.pid("host")
    first.close()
    bench.release_tasks()
    bench.await_exit(first.name)
    second = bench.executor()
    second.adopt(first.name, ["a"])
    assert bench.results(second)["a"].output == b'"done"'
    bench.eventually(lambda: not bench.alive(host))


def test_many_calls_at_once_each_get_their_own_answer(bench):
    executor = bench.executor()
    for number in range(400):
        start(bench, executor, target="builtins:abs", args=[number], attempt=str(number))
    assert all(ended.output == name.encode() for name, ended in bench.results(executor, 400).items())


def test_captured_output_leaves_out_standard_error_and_both_are_logged(bench):
    assert bench.run("echo out; echo err >&2", capture=True).output == b"out\n"
    assert sorted(bench.log().split()) == ["err", "out"]


@pytest.mark.parametrize(("size", "fits"), [(4 * 1024 * 1024, True), (4 * 1024 * 1024 + 1, False)])
def test_captured_output_has_a_limit(bench, size, fits):
    ended = bench.run(f"head -c {size} /dev/zero", capture=True, log=None)
    assert ended.output == bytes(size) if fits else "4 MiB" in ended.error
