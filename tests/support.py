"""Drive the installed command on a throwaway project."""

import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from textwrap import dedent

REPOSITORY = Path(__file__).parent.parent
FLOWRUN = str(Path(sys.executable).with_name("flowrun"))


def epoch(text):
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def wait_for(condition, seconds=20):
    give_up = time.monotonic() + seconds
    while time.monotonic() < give_up:
        if found := condition():
            return found
        time.sleep(0.03)
    raise AssertionError(f"still not so after {seconds} s")


def is_running(pid):
    found = subprocess.run(["ps", "-p", str(pid), "-o", "state="], capture_output=True, text=True)
    return found.stdout.strip()[:1] not in ("", "Z")


def task_states(run):
    return {task["name"]: task["state"] for task in run["tasks"]}


def task_of(run, name):
    return next(task for task in run["tasks"] if task["name"] == name)


class Sandbox:
    def __init__(self, root):
        self.root, self.folder, self.state = root, root / "workflows", root / "state"
        self.folder.mkdir()
        self.env = {**os.environ, "FLOWRUN_STATE": str(self.state), "COLUMNS": "160"}
        self.processes = []

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"))
        return path

    def read(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def start(self, *args, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options}
        self.processes.append(subprocess.Popen([FLOWRUN, *map(str, args)], cwd=self.root, env=self.env, **options))
        return self.processes[-1]

    def flowrun(self, *args, status=0):
        process = self.start(*args, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, errors="replace")
        out, err = process.communicate(timeout=60)
        assert "Traceback" not in err, err
        assert status is None or process.returncode == status, out + err
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def json(self, *args, status=0):
        return json.loads(self.flowrun(*args, "--json", status=status).stdout)

    def history(self, *name):
        return self.json("history", *name, "-n", 10_000)

    def stop_everything(self):
        for stop in (subprocess.Popen.terminate, subprocess.Popen.terminate, subprocess.Popen.kill):
            for process in self.processes:
                if process.poll() is None:
                    stop(process)
                    try:
                        process.wait(1)
                    except subprocess.TimeoutExpired:
                        continue
