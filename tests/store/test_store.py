from contextlib import closing
from dataclasses import astuple

import pytest

from runner.model.codec import encode
from runner.model.cursors import Era, JobState
from runner.model.definitions import Job, Retry, Task, Workflow
from runner.model.layout import Layout
from runner.model.records import Changes, Run, TaskRun
from runner.store.database import StoreError
from runner.store.opening import open_database, open_reader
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
    run, task, job = scheduled(1), TaskRun(1, "t", 0, "failed", "why", 2, 3), JobState("w", 1, 2, [Era(1, None)])
    save(Store(open_database(layout)), run, task, jobs={"w": job})
    reader = open_reader(layout)
    assert astuple(reader.run(1)) == astuple(run)
    assert [astuple(each) for each in reader.tasks(1)] == [astuple(task)]
    assert reader.job_states() == {"w": job}
    assert encode(reader.definition(run.definition)) == encode(FLOW)


def test_a_slot_cannot_be_claimed_twice_and_the_whole_commit_is_undone(layout):
    store = Store(open_database(layout))
    save(store, scheduled(1))
    with pytest.raises(StoreError, match="(?i)unique"):
        save(store, scheduled(2, 120.0), scheduled(3))
    assert [run.id for run in store.runs(None, 10)] == [1]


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
