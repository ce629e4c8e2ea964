"""What is stored follows a rename, and follows it back."""

from contextlib import closing

import pytest

from runner.loading import load_project
from runner.model.job_state import JobState
from runner.model.records import Changes
from runner.model.state_paths import Layout
from runner.operations.plan.stored_history import StoredHistory
from runner.store.connect import open_database
from runner.store.rename import carry_over_renames
from runner.store.writer import Store

BROKEN = "tasks: ["


def flow(old="", task="t", old_task=""):
    return f"renamed_from: [{old}]\ntasks: {{{task}: {{schedule: daily, renamed_from: [{old_task}]}}}}"


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        pytest.param([{"b": flow("a")}, {"a": flow()}], "a/t", id="back"),
        pytest.param([{"b": flow("a")}, {"b": flow()}, {"a": flow()}], "a/t", id="back-after-the-key-was-removed"),
        pytest.param([{"b": flow("a")}, {"a": flow("b")}], "a/t", id="renamed-back"),
        pytest.param([{"b": flow("a")}, {}, {"a": flow()}], "a/t", id="absent-in-between"),
        pytest.param([{"b": flow("a")}, {"a": flow()}, {"b": flow("a")}], "b/t", id="forward-again"),
        pytest.param([{"b": flow("a")}, {"c": flow("b")}, {"a": flow()}], "a/t", id="two-steps-back"),
        pytest.param([{"b": flow("a")}, {"c": flow("a, b")}, {"b": flow("a")}], "b/t", id="one-of-two-steps-back"),
        pytest.param([{"b": flow("a")}, {"c": flow("a")}], "c/t", id="another-new-name"),
        pytest.param([{"a": flow("", "u", "t")}, {"a": flow()}], "a/t", id="task"),
        pytest.param([{"b": flow("a", "u", "t")}, {"a": flow()}], "a/t", id="workflow-and-task"),
        pytest.param([{"a": flow("", "u", "t")}, {"b": flow("a", "u")}, {"b": flow()}], "b/t", id="only-the-task"),
        pytest.param([{"b": flow("a")}, {"a": flow(), "b": flow()}], "b/t", id="name-reused"),
        pytest.param([{"b": flow("a")}, {"a": flow(), "b": flow()}, {"a": flow()}], "b/t", id="reused-then-deleted"),
        pytest.param([{"b": flow("a")}, {"a": flow(), "b": BROKEN}], "b/t", id="reused-while-broken"),
        pytest.param([{"b": flow("a")}, {"a": flow(), "c": flow("b")}], "c/t", id="reused-while-renamed-again"),
        pytest.param([{"b": flow("a")}, {"a": flow(), "b": flow("a")}, {"a": flow()}], "a/t", id="file-by-file"),
    ],
)
def test_a_pause_ends_up_with(box, any_database, edits, expected):
    layout = Layout(str(box.root), any_database)
    with closing(Store(open_database(layout))) as store:
        with store.database.writing():
            store.save(Changes(jobs={"a/t": JobState("a/t", 1, 1, [], paused=True)}), 1, 0)
        for files in edits:
            for path in box.folder.iterdir():
                path.unlink()
            for name, text in files.items():
                box.write(f"{name}.yaml", text)
            catalog = load_project(str(box.folder))
            jobs = [job.name for workflow in catalog.workflows.values() for job in workflow.jobs]
            past = StoredHistory(store, layout, catalog.workflows, catalog)
            foreseen = [job for job in jobs if past.job_state(job)]
            carry_over_renames(store, catalog.workflows.values(), catalog)
            assert foreseen == [job for job in jobs if store.job_state(job)]
            assert not carry_over_renames(store, catalog.workflows.values(), catalog)
        assert store.paused() == [expected]
