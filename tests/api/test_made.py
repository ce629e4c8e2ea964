import importlib
import json
import re
import subprocess
import sys
from datetime import date, datetime, time, timedelta
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from support import REPOSITORY

from runner import FlowrunError, InvalidProjectError, Project, Schedule

SCRIPT = "from runner import Project\ndef work(): return 42\nproject = Project()\n"
ADD = "project.add('w', {'tasks': {'a': work}})\n"
RUN = "print(project.run('w')['tasks'][0]['output'])\n"
GUARD = "if __name__ == '__main__':\n "
PAGE = (REPOSITORY / "docs/python.md").read_text()


def nested():
    def inner(): ...

    return inner


def python(folder, text, name="script.py"):
    (folder / name).write_text(text)
    return subprocess.run([sys.executable, name], cwd=folder, capture_output=True, text=True, timeout=60)


def test_add_replace_and_remove(project):
    project.add("w", {"tasks": {"a": "exit 1"}})
    project.add("w", {"tasks": {"a": "true"}})
    with pytest.raises(InvalidProjectError, match="did you mean 'needs'"):
        project.add("w", {"tasks": {"a": {"run": "false", "neds": "b"}}})
    assert "w" in project and project.run("w")["state"] == "success"
    project.remove("w")
    assert "w" not in project and len(project.history()) == 1


def test_a_workflow_may_be_named_before_it_is_added(project):
    project.add("parent", {"tasks": {"a": {"workflow": "child"}}})
    with pytest.raises(InvalidProjectError, match="no workflow 'child'"):
        project.run("parent")
    with pytest.raises(InvalidProjectError, match="cycle"):
        project.add("child", {"tasks": {"a": {"workflow": "parent"}}})
    project.add("child", {"tasks": {"a": "true"}})
    assert project.run("parent")["state"] == "success"


def test_the_name_of_a_file_is_taken(box, project):
    box.write("w.yaml", "tasks: {a: 'true'}")
    with pytest.raises(FlowrunError, match="also used"):
        project.add("w", {"tasks": {"a": "false"}})


def test_a_project_needs_no_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Project()
    project.add("w", {"schedule": "every 1m", "tasks": {"a": "true"}})
    assert project.tick()[0]["state"] == "success"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("schedule", "first"),
    [
        pytest.param({"every": timedelta(minutes=90)}, "2027-03-01T01:30:00+00:00", id="timedelta"),
        pytest.param({"at": time(9), "shift": -timedelta(hours=2)}, "2027-03-01T07:00:00+00:00", id="negative"),
        pytest.param({"once": datetime(2027, 3, 2, 8)}, "2027-03-02T08:00:00+00:00", id="datetime"),
        pytest.param({"hours": range(3, 5), "start": date(2027, 3, 4)}, "2027-03-04T03:00:00+00:00", id="date"),
        pytest.param({"hours": {9}, "timezone": ZoneInfo("Europe/Berlin")}, "2027-03-01T09:00:00+01:00", id="zone"),
        pytest.param(Schedule.parse("0 9 * * *", "Europe/Berlin"), "2027-03-01T09:00:00+01:00", id="cron-object"),
        pytest.param(Schedule.parse("every tuesday at 3pm"), "2027-03-02T15:00:00+00:00", id="phrase-object"),
    ],
)
def test_python_values_in_a_schedule(project, schedule, first):
    project.add("w", {"schedule": schedule, "tasks": {"a": "true"}})
    assert project.plan("2027-03-01T00:00Z", duration="4d")["runs"][0]["slot"] == first


def test_a_function_is_found_from_any_folder_and_gets_its_values(project, tmp_path, monkeypatch):
    (tmp_path / "code/made_package").mkdir(parents=True)
    (tmp_path / "code/made_package/jobs.py").write_text("def echo(*values): return values")
    monkeypatch.syspath_prepend(tmp_path / "code")
    echo = importlib.import_module("made_package.jobs").echo
    values = ["007", "true", "", "null", "\U0001f600\x7f\x85\u2028", 1e-7, 1e22, 2.0, None, True, {"on": [1]}]
    project.add("w", {"tasks": {"a": {"call": echo, "cwd": Path("/"), "args": (*values, date(2027, 3, 1))}}})
    assert json.dumps(project.run("w")["tasks"][0]["output"]) == json.dumps([*values, "2027-03-01"])


@pytest.mark.parametrize(
    ("task", "text"),
    [
        pytest.param(lambda: 1, "calls a lambda", id="lambda"),
        pytest.param({"call": nested()}, "nested function", id="nested"),
        pytest.param({"call": partial(print, 1)}, "cannot import", id="partial"),
        pytest.param({"call": Path().exists}, "cannot import", id="bound-method"),
        pytest.param({"run": print}, "only a task's 'call'", id="function-elsewhere"),
        pytest.param({"call": "m:f", "args": [object()]}, r"w.tasks.a.args\[0\]", id="object"),
    ],
)
def test_what_cannot_reach_another_process_is_refused(project, task, text):
    with pytest.raises(FlowrunError, match=text):
        project.add("w", {"tasks": {"a": task}})


@pytest.mark.parametrize(
    ("name", "rest", "said"),
    [
        pytest.param("script.py", ADD + GUARD + RUN, "42\n", id="guarded"),
        pytest.param("my-script.py", ADD + GUARD + RUN, "hint: rename the file", id="hyphen"),
        pytest.param("script.py", ADD + RUN, "would run it again", id="no-guard"),
        pytest.param("script.py", GUARD + ADD + RUN, "would run again in each task", id="run-outside-the-guard"),
        pytest.param("script.py", GUARD + "def work(): ...\n " + ADD, "exists only while", id="defined-in-the-guard"),
    ],
)
def test_a_function_of_the_running_script(tmp_path, name, rest, said):
    done = python(tmp_path, SCRIPT + rest, name)
    assert said in (done.stderr or done.stdout)


@pytest.mark.parametrize("code", re.findall(r"(?s)```python\n(.*?)```", PAGE), ids=lambda code: code.split()[1])
def test_the_examples_in_the_docs(box, code):
    box.write("sales.yaml", re.search(r"(?s)```yaml\n(.*?)```", PAGE)[1])
    done = python(box.root, code)
    assert (done.returncode, done.stderr) == (0, "")
