"""The text of a plan calls runs by their slots, and leaves what users wrote as it is."""

import json

import pytest

from runner.cli.ansi import uncoloured
from runner.cli.render.plan import plan_lines
from runner.cli.render.timeline import name_by_slot
from runner.operations.plan.plan import plan
from runner.operations.plan.request import PlanRequest


def text_of(screen, project, **what_if):
    view = plan(project, PlanRequest("2027-03-01", **what_if), with_tasks=False, name_run=name_by_slot)
    return " ".join(" ".join(map(uncoloured, plan_lines(screen, view))).split())


def blocked_by(workspace, name):
    return workspace(
        a=json.dumps({"schedule": "0 2 * * *", "tasks": {name: "x"}}),
        b=json.dumps({"schedule": "0 3 * * *", "tasks": {"t": {"run": "x", "needs": f"a/{name}"}}}),
    )


@pytest.mark.parametrize("name", ["dry run 1", "run 1", "whose run 1 is it", "it's run 1"])
def test_a_tasks_name_stays(plain, workspace, name):
    text = text_of(plain, blocked_by(workspace, name), fail=[f"a/{name}"])
    assert f"failed: '{name}' failed" in text
    assert f"it needs 'a/{name}', which failed in the run of 02:00" in text


def test_a_name_that_quotes_do_not_set_off_stays_too(plain, workspace):
    text = text_of(plain, blocked_by(workspace, "users' run 1"), fail=["a/users' run 1"])
    assert "failed: 'users' run 1' failed" in text and "users' the run" not in text
    assert "which failed in the run of 02:00" in text


@pytest.mark.parametrize("name", ["dry run 1", "run 1"])
def test_a_workflows_name_stays(plain, workspace, name):
    project = workspace(w=f"name: {name}\nschedule: 0 1,2 * * *\ntasks: {{t: x}}")
    text = text_of(plain, project, takes=[f"{name}/t=90m"])
    assert f"warning: {name}: 1 run will overlap" in text and "the run of 01:00 was still running" in text


@pytest.mark.parametrize("check", ["file_exists('dry run 1')", 'command("echo run 1")'])
def test_a_condition_stays(plain, workspace, check):
    project = workspace(w=json.dumps({"schedule": "0 2 * * *", "if": check, "tasks": {"t": "x"}}))
    text = text_of(plain, project, assume=[f"{check}=false"])
    assert f"its `if` was false: {check}" in text and "the run of" not in text
