"""Lifting a default, the limit on a written list, and a key with no effect."""

import pytest

from runner.loading.definitions import tasks


@pytest.mark.parametrize("nothing", ["null", "~", ""])
def test_null_lifts_a_default_pool_and_queue(folder, nothing):
    folder.write("flowrun.yaml", "pools: {db: 1}\ndefaults: {pool: db, queue: gpu}")
    tasks = folder.workflow(f"tasks:\n  a: x\n  b:\n    run: x\n    pool: {nothing}\n    queue: {nothing}\n").tasks
    assert [(task.pool, task.queue) for task in tasks.values()] == [("db", "gpu"), (None, None)]


def test_a_workflow_lifts_the_projects_defaults(folder):
    folder.write("flowrun.yaml", "pools: {db: 1}\ndefaults: {pool: db, queue: gpu}")
    workflow = folder.workflow("defaults: {pool: null, queue: null}\ntasks: {a: x, b: {run: x, queue: 'null'}}")
    assert [(task.pool, task.queue) for task in workflow.tasks.values()] == [(None, None), (None, "null")]
    assert not workflow.pools


def test_a_written_foreach_is_held_to_the_limit(folder, monkeypatch):
    monkeypatch.setattr(tasks, "MAX_ITEMS", 2)
    assert not folder.problems("tasks: {a: {run: x, foreach: [1, 2]}}")
    [problem] = folder.problems("tasks: {a: {run: x, foreach: [1, 2, 3]}}")
    assert "3 items; the limit is 2" in problem.message


def test_upon_without_needs_is_a_likely_mistake(folder):
    [problem] = folder.problems("defaults: {upon: all_done}\ntasks: {a: x, b: {run: x, upon: any_failure}}")
    assert problem.severity == "warning" and "'b' has no 'needs'" in problem.message
