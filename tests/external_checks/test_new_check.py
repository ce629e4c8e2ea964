"""A new external check needs only its module, toy_check.py, and one line in the registry."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import wait_for

from runner import Project
from runner.conditions.registry import CHECKS

CHECK = "has_lines('rows', at_least=2)"


@pytest.fixture
def project(box, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.setitem(CHECKS, "has_lines", ("toy_check:HasLines", "has_lines('rows.csv', at_least=10)"))
    box.write("w.yaml", f'schedule: daily\ntasks: {{t: {{when: "{CHECK}", wait: 30s, run: cp rows copy}}}}')
    return Project(box.folder, box.state)


def notes_on(text, reasons):
    for reason in reasons:
        if reason["text"].endswith(text) and reason["kind"] == "term":
            yield reason["state"], reason["note"].partition(";")[0]
        yield from notes_on(text, reason["parts"])


def test_good_arguments_are_valid(project):
    assert project.validate() == {"problems": [], "workflows": 1, "tasks": 1}


@pytest.mark.parametrize(
    ("condition", "message", "hint"),
    [
        ("has_lines()", "needs an argument", "has_lines('rows.csv', at_least=10)"),
        ("has_lines(3)", "the path is a number, not text", "has_lines('rows.csv', at_least=10)"),
        ("has_lines('rows', at_least='x')", "at_least is not a whole number", "at_least=10"),
        ("has_lines('rows', at_lest=2)", "no argument 'at_lest'", "did you mean 'at_least'"),
        ("has_line('rows')", "unknown function", "did you mean 'has_lines'"),
    ],
)
def test_bad_arguments_are_explained(box, project, condition, message, hint):
    box.write("w.yaml", f"when: {condition}\ntasks: {{t: 'true'}}")
    [problem] = project.validate()["problems"]
    assert message in problem["message"]
    assert hint in problem["hint"]


@pytest.mark.parametrize(("assume", "value"), [({}, True), ({"has_lines": False}, False), ({CHECK: False}, False)])
def test_a_plan_assumes_it(project, assume, value):
    plan = project.plan("2030-01-01T12:00", "2030-01-02T12:00", assume=assume)
    assert plan["assumed"] == [{"term": CHECK, "value": value}]
    assert [run["state"] == "success" for run in plan["runs"]] == [value]


def test_a_run_waits_for_it_and_why_says_so(box, project):
    box.write("rows", "one\n")
    with ThreadPoolExecutor() as threads:
        run = threads.submit(project.run, "w")
        wait_for(lambda: ("false", "it has too few lines") in notes_on(CHECK, project.why("w/t")["reasons"]))
        assert not (box.folder / "copy").exists()
        box.write("rows", "one\ntwo\n")
        assert run.result()["state"] == "success"
    assert box.read("copy") == ["one", "two"]
