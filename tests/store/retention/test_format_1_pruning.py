"""Format 1 noted nothing of what it removed, so the upgrade works out what it can."""

from contextlib import closing

import pytest

from runner.model.state_paths import Layout
from runner.operations.project.state_folder import prepare
from runner.store import connect
from runner.store.connect import open_database
from runner.store.reader import Reader
from runner.store.retention.pruned_slots import PrunedSlots

ADD_RUN = """
    INSERT INTO runs (id, workflow, job, cause, timezone, created, slot, last_slot, slots, state, reason, definition,
        forced, detached)
    VALUES (?, ?, ?, 'schedule', 'UTC', ?, ?, ?, 1, ?, '', ?, FALSE, FALSE)"""


def run(run_id, job, state="success", last_slot=None, definition="plain"):
    return run_id, job, job, run_id * 60.0, run_id * 60.0, last_slot, state, definition


@pytest.fixture
def upgraded(tmp_path, any_database, monkeypatch):
    layout, stores = Layout(str(tmp_path), any_database), []
    prepare(layout, "/project")

    def upgrade(runs):
        with monkeypatch.context() as patch:
            patch.setattr(connect, "pending", lambda database: ["0001_first.sql"])
            with closing(open_database(layout)) as database, database.writing():
                bodies = [("plain", '{"run": "true"}'), ("scratch", '{"run": "ls $FLOWRUN_RUN_DIR"}')]
                database.many("INSERT INTO definitions (digest, body) VALUES (?, ?)", bodies)
                database.many(ADD_RUN, runs)
        stores.append(Reader(open_database(layout)))
        return stores[0]

    yield upgrade
    for store in stores:
        store.close()


def test_where_nothing_was_pruned_every_slot_can_be_filled(upgraded):
    store = upgraded([run(run_id, "w") for run_id in range(1, 31)])
    assert not PrunedSlots(store, "w").may_have_succeeded(0.0)


def test_slots_without_a_record_before_a_gap_in_the_ids_may_have_succeeded(upgraded):
    kept = [run(1, "rare"), run(3, "w", "failed"), run(5, "w", "missed", last_slot=7 * 60.0)]
    store = upgraded([*kept, *(run(run_id, "w") for run_id in range(11, 31))])
    pruned = PrunedSlots(store, "w")
    assert {minute for minute in range(40) if pruned.may_have_succeeded(minute * 60.0)} == {0, 1, 2, 4, 8, 9, 10}
    assert not PrunedSlots(store, "rare").may_have_succeeded(0.0)


def test_no_slot_after_the_latest_success_has_succeeded(upgraded):
    store = upgraded([run(3, "w"), *(run(run_id, "w", "failed") for run_id in range(11, 31))])
    pruned = PrunedSlots(store, "w")
    assert {minute for minute in range(40) if pruned.may_have_succeeded(minute * 60.0)} == {0, 1, 2}


def test_a_successful_run_that_names_the_scratch_folder_has_lost_it(upgraded):
    store = upgraded([run(1, "w"), run(2, "w", definition="scratch"), run(3, "w", "failed", definition="scratch")])
    assert store.database.rows("SELECT run, kind FROM removed_files") == [(2, "scratch")]
