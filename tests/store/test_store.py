import sqlite3
from dataclasses import astuple

import pytest

from runner.model.codec import encode
from runner.model.cursors import Era, JobState
from runner.model.definitions import Job, Retry, Task, Workflow
from runner.model.records import Changes, Run, TaskRun
from runner.store.opening import open_database, open_reader
from runner.store.sqlite import StoreError
from runner.store.writer import Store

TASK = Task("t", run="echo é", retry=Retry(times=2))
FLOW = Workflow("w", "/w.yaml", {"t": TASK}, [Job("w", "w", ["t"])])


@pytest.fixture
def path(tmp_path):
    folder = tmp_path / "odd ?#% name"
    folder.mkdir()
    return str(folder / "state.db")


def save(store, *records, **more):
    definitions = {record.id: FLOW for record in records if isinstance(record, Run)}
    with store.database.writing():
        store.save(Changes(dict.fromkeys(records), definitions, **more), 9, 0)


def scheduled(run_id, slot=60.0):
    return Run(run_id, "w", "w", "schedule", "UTC", 61.0, slot, only=["t"])


def test_records_come_back_as_they_were_saved(path):
    run, task, job = scheduled(1), TaskRun(1, "t", 0, "failed", "why", 2, 3), JobState("w", 1, 2, [Era(1, None)])
    save(Store(open_database(path)), run, task, jobs={"w": job})
    reader = open_reader(path)
    assert astuple(reader.run(1)) == astuple(run)
    assert [astuple(each) for each in reader.tasks(1)] == [astuple(task)]
    assert reader.job_states() == {"w": job}
    assert encode(reader.definition(run.definition)) == encode(FLOW)


def test_a_slot_cannot_be_claimed_twice_and_the_whole_commit_is_undone(path):
    store = Store(open_database(path))
    save(store, scheduled(1))
    with pytest.raises(StoreError, match="UNIQUE"):
        save(store, scheduled(2, 120.0), scheduled(3))
    assert [run.id for run in store.runs(None, 10)] == [1]


def test_commits_are_fully_durable(path):
    assert open_database(path).rows("PRAGMA synchronous") == [(2,)]


def test_a_database_from_a_newer_version_is_refused(path):
    open_database(path).close()
    with sqlite3.connect(path) as connection:
        connection.execute("INSERT INTO migrations VALUES ('9999_future.sql')")
    for opener in (open_database, open_reader):
        with pytest.raises(StoreError, match="newer flowrun"):
            opener(path)


def test_a_file_that_is_no_database_is_named(path):
    with open(path, "w") as file:
        file.write("not a database" * 100)
    with pytest.raises(StoreError, match=r"state\.db"):
        open_reader(path)
