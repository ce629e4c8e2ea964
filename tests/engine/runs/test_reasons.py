"""A reason's code and values, and how they are stored."""

import pickle
from contextlib import closing

import pytest

from runner.model.definitions import Job, Task, Workflow
from runner.model.reasons import Reason, mention
from runner.model.records import Changes, Run, TaskRun
from runner.model.state_paths import Layout
from runner.store.connect import open_database
from runner.store.writer import Store

FLOW = Workflow("w", "/w.yaml", {"t": Task("t", run="true")}, [Job("w", "w", ["t"])])
NEED = Reason.of("need", "waiting for 'run 7', ", mention(7, "whose"), " is behind ", mention(8), needs="run 7")


def saved(store, reason):
    run, task = Run(1, "w", "w", "hand", "UTC", 0.0, reason=reason), TaskRun(1, "t", 0, reason=reason)
    with store.database.writing():
        store.save(Changes(dict.fromkeys([run, task]), {1: FLOW}, [task.as_earlier_attempt(reason)]), 2, 0)
    return [store.run(1).reason, store.task(1, "t").reason, store.earlier_attempts(1)[0].reason]


@pytest.fixture
def store(tmp_path):
    with closing(open_database(Layout(str(tmp_path)))) as database:
        yield Store(database)


def test_a_quoted_reason_keeps_its_values_and_the_runs_that_it_names():
    reason = pickle.loads(pickle.dumps(Reason.of("expired", "expired while ", NEED)))
    assert (reason.code, reason.values["needs"]) == ("expired", "run 7")
    names = {7: "run of 02:00", 8: "run of 01:00"}
    assert reason.with_run_names(names.get) == (
        "expired while waiting for 'run 7', whose run of 02:00 is behind the run of 01:00"
    )


def test_runs_tasks_and_attempts_come_back_with_their_codes(store):
    for reason in saved(store, NEED):
        assert (reason, reason.code, reason.values["needs"]) == (NEED, "need", "run 7")
        assert reason.with_run_names({8: "first"}.get).endswith("whose run 7 is behind the first")


def test_a_secret_is_hidden_in_the_values_too(store):
    reason = Reason.of("succeeded", mention(7), " succeeded").with_remark("see https://me:s3cr3t-Pa55w0rd@example.com")
    for found in saved(store, reason):
        assert "s3cr3t" not in found + str(found.values) and "***" in found.remark and not found.mentions


def test_a_row_with_only_text_is_not_parsed(store):
    saved(store, Reason.of("expired", "expired while waiting for ", mention(7)))
    with store.database.writing():
        store.database.rows("UPDATE tasks SET reason_data = NULL")
    reason = store.task(1, "t").reason
    assert (reason, reason.code, reason.values) == ("expired while waiting for run 7", None, {})
