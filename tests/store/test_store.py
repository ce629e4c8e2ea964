from contextlib import closing
from dataclasses import astuple

import pytest

from runner.model.codec import encode
from runner.model.definitions import Job, Retry, Task, Workflow
from runner.model.job_state import JobState, RuleVersion
from runner.model.reasons import Reason
from runner.model.records import Changes, Notification, Run, Summary, TaskRun
from runner.model.state_paths import Layout
from runner.store import clock_skew, outbox, reports
from runner.store.backends.base import StoreError
from runner.store.connect import open_database, open_reader
from runner.store.writer import Store

TASK = Task("t", run="echo é", retry=Retry(times=2))
FLOW = Workflow("w", "/w.yaml", {"t": TASK}, [Job("w", "w", ["t"])])


@pytest.fixture
def layout(tmp_path, any_database):
    folder = tmp_path / "odd ?#% name"
    folder.mkdir()
    return Layout(str(folder), any_database)


def save(store, *records, **more):
    definitions = {record.id: FLOW for record in records if isinstance(record, Run)}
    with store.database.writing():
        store.save(Changes(dict.fromkeys(records), definitions, **more), 9, 0)


def scheduled(run_id, slot=60.0):
    return Run(run_id, "w", "w", "schedule", "UTC", 61.0, slot, only=["t"])


def test_records_come_back_as_they_were_saved(layout):
    run, task, job = (
        scheduled(1),
        TaskRun(1, "t", 0, "failed", Reason("why"), 2, 3),
        JobState("w", 1, 2, [RuleVersion(1, None)]),
    )
    save(Store(open_database(layout)), run, task, jobs={"w": job})
    reader = open_reader(layout)
    assert astuple(reader.run(1)) == astuple(run)
    assert [astuple(each) for each in reader.tasks(1)] == [astuple(task)]
    assert reader.job_states() == {"w": job}
    assert encode(reader.definition(run.definition)) == encode(FLOW)


def test_a_slot_cannot_be_claimed_twice_and_the_whole_commit_is_undone(layout):
    store = Store(open_database(layout))
    save(store, scheduled(1))
    with pytest.raises(StoreError, match=r"(?i)unique"):
        save(store, scheduled(2, 120.0), scheduled(3))
    assert [run.id for run in store.runs(None, 10)] == [1]


def ended(run_id, state, slot):
    return Run(run_id, "w", "w", "schedule", "UTC", slot, slot, state=state, started=slot + 0.25, ended=slot + 2.25)


def test_the_web_pages_questions(layout):
    store = Store(open_database(layout))
    runs = [ended(1, "success", 60.0), ended(2, "success", 70.0), ended(3, "failed", 1e9), scheduled(4, 2e9)]
    save(store, *runs, TaskRun(4, "t", 0), summaries={"w/": Summary("w/", ended_run=3)})
    assert [run.id for run in store.runs(None, 5, "failed", 10**30)] == [3]
    assert reports.ended_stretches(store, "w", 0, 100.0, 60.0) == [(60.25, 72.25, "success", 2, 2, "")]
    assert reports.task_cells(store, 4, ["t"]) == [("t", "pending", None)]
    assert reports.run_counts(store) == {"success": 2, "failed": 1, "queued": 1}
    assert reports.live_task_counts(store) == {"pending": 1}
    assert reports.job_figures(store) == [("w", None, None, "failed", 2.0, 0.25)]
    store.keep_request_key(4, "key", "digest")
    assert store.find_request_key("key") == (4, "digest")


def test_a_letter_is_claimed_once(layout):
    store = Store(open_database(layout))
    save(store, scheduled(1), notifications=[Notification(1, "failure", 0, ["url"], "", ["t"])])
    [letter] = outbox.due(store.database, 0.0, of_others_too=False)
    with store.database.writing():
        assert outbox.claim(store.database, letter, 5.0) and not outbox.claim(store.database, letter, 5.0)


def test_times_in_the_future_are_brought_back(layout):
    store = Store(open_database(layout))
    save(store, scheduled(1, 9000.0), jobs={"w": JobState("w", 1, 9000, [RuleVersion(1, None)])}, at=9000.0)
    with store.database.writing():
        assert clock_skew.reconcile(store, 1000.0) == 8000
    assert store.job_state("w").cursor < store.latest_time() == 1000


def test_commits_are_fully_durable(tmp_path):
    assert open_database(Layout(str(tmp_path))).rows("PRAGMA synchronous") == [(2,)]


def test_a_database_from_a_newer_version_is_refused(layout):
    with closing(open_database(layout)) as database:
        database.rows("INSERT INTO migrations VALUES ('9999_future.sql')")
    for opener in (open_database, open_reader):
        with pytest.raises(StoreError, match="newer flowrun"):
            opener(layout)


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "state.db").write_text("not a database" * 100)
    with pytest.raises(StoreError, match=r"state\.db"):
        open_reader(Layout(str(tmp_path)))
