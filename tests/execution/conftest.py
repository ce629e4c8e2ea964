import os
import subprocess
import sys
import textwrap
import time

import pytest

from runner.execution.launch.launcher import Launcher
from runner.execution.local import LocalExecutor
from runner.execution.supervisor_client import supervisor_alive
from runner.model.definitions import Catalog, Settings, Task, Workflow
from runner.model.launch import Launch, Printed
from runner.model.records import Run, TaskRun
from runner.model.state_paths import Layout
from runner.operations.project.secrets import ProjectSecrets

OWNER_PREAMBLE = """
import os, resource, signal, sys
from runner.execution.local import LocalExecutor
from runner.model.launch import Launch
folder, cwd = sys.argv[1:]
def own(outlive_owner=True):
    executor = LocalExecutor(folder, outlive_owner=outlive_owner, follow=False)
    print(executor.name, flush=True)
    return executor
def launch(attempt, script):
    return Launch(attempt, ["sh", "-c", script], cwd, {}, f"{cwd}/logs/{attempt}")
def await_file(executor, name):
    while not os.path.exists(f"{cwd}/{name}"):
        executor.poll(0.005)
def die():
    os.kill(os.getpid(), signal.SIGKILL)
"""


class Bench:
    """A folder for tasks to work in, and owners that run them there."""

    # Tells its pid and its supervisor's, then waits for `release_tasks`.
    HOLD = "echo $PPID > supervisor; echo $$ > p; mv p pid; until [ -e go ]; do sleep 0.01; done"

    def __init__(self, path):
        self.path = path
        self.folder = str(path / "supervisors")
        self.executors = []
        self.printed = []

    def executor(self, *, outlive_owner=False, follow=False):
        self.executors.append(LocalExecutor(self.folder, outlive_owner=outlive_owner, follow=follow))
        return self.executors[-1]

    def launch(self, command, attempt="a", **fields):
        argv = ["sh", "-c", command] if isinstance(command, str) else command
        return Launch(attempt, argv, str(self.path), {}, str(self.path / "logs" / attempt))._replace(**fields)

    def start(self, executor, command, attempt="a", **fields):
        executor.start(self.launch(command, attempt, **fields))
        executor.release()

    def run(self, command, **fields):
        executor = self.executor()
        self.start(executor, command, **fields)
        return self.results(executor)["a"]

    def results(self, executor, count=1):
        results = {}
        deadline = time.monotonic() + 60
        while len(results) < count:
            assert time.monotonic() < deadline, results
            for event in executor.poll(1):
                assert event.attempt not in results
                if isinstance(event, Printed):
                    self.printed.append(event.data)
                else:
                    results[event.attempt] = event
        return results

    def other_owner(self, code):
        """Run an owner in a process of its own until its output closes, and return the words it printed."""
        argv = [sys.executable, "-c", OWNER_PREAMBLE + textwrap.dedent(code), self.folder, str(self.path)]
        done = subprocess.run(argv, capture_output=True, text=True, timeout=60)
        assert not done.stderr
        return done.stdout.split()

    def log(self, attempt="a"):
        return (self.path / "logs" / attempt).read_text()

    def pid(self, filename="pid"):
        file = self.path / filename
        self.eventually(lambda: file.exists() and file.read_text().endswith("\n"))
        return int(file.read_text())

    def release_tasks(self):
        (self.path / "go").touch()

    def await_exit(self, supervisor):
        self.eventually(lambda: not supervisor_alive(self.folder, supervisor))

    def files(self):
        return os.listdir(self.folder)

    @staticmethod
    def alive(pid):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
        return bool(state) and not state.startswith("Z")

    @staticmethod
    def eventually(check):
        deadline = time.monotonic() + 30
        while not check():
            assert time.monotonic() < deadline
            time.sleep(0.005)


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    yield bench
    bench.release_tasks()
    for executor in bench.executors:
        executor.close()


class Values(dict):
    """The facts that templates read."""

    def value(self, root, key):
        if root not in self:
            raise LookupError(f"{root} has no value here")
        return self[root][key]


@pytest.fixture
def describe(bench):
    """The launch of a task with these fields."""

    def describe(flow=None, params=None, others=(), secret_outputs=(), item=None, **fields):
        task = Task("t", **fields)
        workflow = Workflow("w", f"{bench.path}/w.yaml", {"t": task}, (), **flow or {})
        secrets = ProjectSecrets()
        secrets.follow(Catalog(str(bench.path), Settings(), {each.name: each for each in (workflow, *others)}))
        run = Run(1, "w", "w", "manual", "UTC", 0.0, params=params)
        record = TaskRun(1, "t" if item is None else "t/0", 0, attempts=1, item=item)
        facts = Values(params=params, run={"last_success": None})
        launcher = Launcher(Layout(str(bench.path), secrets=secrets))
        launch = launcher.launch(workflow, run, task, record, facts, list(secret_outputs))
        return launch._replace(attempt="a", log=str(bench.path / "logs" / "a"))

    return describe


@pytest.fixture
def perform(bench, describe):
    def perform(**fields):
        executor = bench.executor()
        executor.start(describe(**fields))
        executor.release()
        return bench.results(executor)["a"]

    return perform
