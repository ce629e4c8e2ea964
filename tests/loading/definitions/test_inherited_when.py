"""A `when` from `defaults` holds tasks, and starts nothing."""

import pytest

WINDOW = "not file_exists('maintenance')"
DEFAULTS = f'defaults: {{when: "{WINDOW}"}}\n'


@pytest.mark.parametrize(
    ("file", "head"), [("flowrun.yaml", ""), ("_unused.yaml", DEFAULTS), ("_base.yaml", "extends: _base.yaml\n")]
)
def test_a_manual_workflow_stays_one_manual_job(folder, file, head):
    folder.write(file, DEFAULTS)
    workflow = folder.workflow(head + "tasks: {a: x, b: {run: x}, c: {needs: [a, b]}}")
    assert [(job.name, job.trigger, job.follows_needs) for job in workflow.jobs] == [("w", None, False)]
    assert {task.when for task in workflow.tasks.values()} == {WINDOW}


def test_a_tasks_own_when_still_starts_it(folder):
    workflow = folder.workflow(DEFAULTS + "tasks: {a: {when: daily()}, b: {needs: a}, c: x}")
    assert {job.name: job.trigger for job in workflow.jobs} == {"w": None, "w/a": "daily()"}


def test_a_workflows_own_when_is_kept_through_extends(folder):
    folder.write("_base.yaml", "when: daily()\ntasks: {t: x}")
    assert [job.trigger for job in folder.workflow("extends: _base.yaml").jobs] == ["daily()"]


def test_it_holds_a_run_by_hand(box):
    box.write("flowrun.yaml", DEFAULTS)
    box.write("drop.yaml", "wait: 1s\ntasks: {t: echo x >> dropped}")
    assert box.json("tick") == []
    window = box.write("maintenance", "")
    box.flowrun("run", "drop", status=1)
    assert box.read("dropped") == []
    window.unlink()
    box.write("drop.yaml", "tasks: {t: echo x >> dropped}")
    box.flowrun("run", "drop")
    assert box.read("dropped") == ["x"]
