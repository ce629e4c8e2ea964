"""`migrate`: from SQLite to PostgreSQL."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from support import wait_for

from runner.model.state_paths import Layout
from runner.store.connect import open_database
from runner.store.reader import Reader
from runner.store.sqlite_to_postgres import TABLES

FLOW = r"""
    schedule: "0 2 * * *"
    catchup: all
    timezone: UTC
    tasks:
      a: {run: printf 'caf\303\251 \\ \t end\n', output: text}
      b: {needs: a, run: printf "try $FLOWRUN_ATTEMPT \377\n"; false, retry: {times: 1, delay: 0s}}
"""


@pytest.fixture
def used(box):
    box.write("w.yaml", FLOW)
    box.write("p.yaml", "schedule: '0 3 * * *'\ntasks: {t: {run: 'true'}}")
    box.flowrun("tick", "--now", "2026-03-02T02:00", status=1)
    box.flowrun("pause", "p")
    return box


def contents(layout):
    with closing(open_database(layout)) as database:
        found = {table: set(database.rows(f"SELECT * FROM {table}")) for table in TABLES}
        return found | {"definitions": [Reader(database).definition(key) for key, _ in sorted(found["definitions"])]}


def test_all_is_moved_and_the_source_is_left_as_it_was(used, postgres):
    with closing(sqlite3.connect(used.state / "state.db")) as database, database:
        database.execute("INSERT INTO outbox VALUES ('1', 1, 'failure', 1, 'json://127.0.0.1', '', '[]', 1, 0, 1, 9e9)")
    history, log = used.history(), used.flowrun("logs", 1).stdout
    files = {path: path.read_bytes() for path in [used.state / "state.db", *used.state.glob("logs/*/*")]}
    used.env["FLOWRUN_DATABASE"] = postgres
    moved = used.json("migrate")
    assert (moved["runs"], moved["logs"], moved["notices"]) == (1, 3, 1)
    used.flowrun("prune")
    assert {path: path.read_bytes() for path in files} == files
    assert contents(Layout(str(used.state), postgres)) == contents(Layout(str(used.state)))
    used.env["FLOWRUN_STATE"] = str(used.root / "elsewhere")
    assert (used.history(), used.flowrun("logs", 1).stdout) == (history, log)
    assert used.json("status", status=1)["paused"] == ["p"]


def test_scheduling_goes_on_from_where_it_was(box, postgres):
    first = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(days=2, hours=12)
    box.write("w.yaml", f"schedule: 'daily at {first:%H:%M}'\ncatchup: all\ntasks: {{t: {{run: 'true'}}}}")
    box.flowrun("tick", "--now", first.isoformat())
    box.env["FLOWRUN_DATABASE"] = postgres
    box.flowrun("migrate")
    box.flowrun("tick")
    slots = [(run["id"], datetime.fromisoformat(run["slot"])) for run in box.history()]
    assert slots == [(str(days + 1), first + timedelta(days)) for days in (2, 1, 0)]


def test_every_table_is_copied_or_left_out_on_purpose(used):
    with closing(sqlite3.connect(used.state / "state.db")) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    at_work = {"owners", "lease", "standbys", "workers", "remote_attempts"}
    assert tables - at_work - {"counters", "log_pieces", "migrations", "queue_migrations"} == set(TABLES)


def test_a_target_with_data_is_refused(used, postgres):
    used.env["FLOWRUN_DATABASE"] = postgres
    used.flowrun("run", "p")
    assert "in use already" in used.flowrun("migrate", status=2).stderr
    assert [run["workflow"] for run in used.history()] == ["p"]


@pytest.mark.parametrize("command", [["up"], ["run", "w"]], ids=["up", "run"])
def test_a_source_at_work_is_refused(box, postgres, command):
    box.write("w.yaml", "schedule: '* * * * * *'\ntasks: {t: {run: 'echo > began; sleep 30'}}")
    box.start(*command)
    wait_for(lambda: box.read("began"))
    box.env["FLOWRUN_DATABASE"] = postgres
    assert "is still using the state" in box.flowrun("migrate", status=2).stderr
    assert box.history() == []


def test_a_failure_half_way_leaves_the_target_empty(used, postgres):
    (used.state / "logs" / "1" / "7.1.log").mkdir()
    used.env["FLOWRUN_DATABASE"] = postgres
    assert "7.1.log" in used.flowrun("migrate", status=2).stderr
    assert not any(contents(Layout(str(used.state), postgres)).values())
    del used.env["FLOWRUN_DATABASE"]
    used.flowrun("run", "p")


def test_a_failed_commit_leaves_the_source_usable(used, postgres):
    with closing(open_database(Layout(str(used.state), postgres))) as database, database.writing():
        database.rows("ALTER TABLE jobs ADD UNIQUE (ran_immediately) DEFERRABLE INITIALLY DEFERRED")
    used.env["FLOWRUN_DATABASE"] = postgres
    used.flowrun("migrate", status=2)
    del used.env["FLOWRUN_DATABASE"]
    used.flowrun("run", "p")


def test_the_old_state_makes_no_more_runs(used, postgres):
    history = used.history()
    used.env["FLOWRUN_DATABASE"] = postgres
    used.flowrun("migrate")
    used.flowrun("run", "p")
    del used.env["FLOWRUN_DATABASE"]
    backfill = "backfill p --from 2026-03-01 --to 2026-03-01"
    for command in ("up", "tick", "run p", "run p --detach", "retry 1", "resume p", "cancel 1", backfill):
        assert "$FLOWRUN_DATABASE" in used.flowrun(*command.split(), status=2).stderr
    assert used.history() == history
    (used.state / "migrated.json").unlink()
    used.flowrun("run", "p")


def test_it_says_what_is_missing(box, postgres):
    assert "$FLOWRUN_DATABASE is not set" in box.flowrun("migrate", status=2).stderr
    box.env["FLOWRUN_DATABASE"] = postgres
    assert "no SQLite state" in box.flowrun("migrate", status=2).stderr


def test_a_state_is_migrated_only_once(used, postgres, postgres_server):
    used.env["FLOWRUN_DATABASE"] = postgres
    used.flowrun("migrate")
    used.env["FLOWRUN_DATABASE"] = postgres_server.new_database()
    assert "migrated already" in used.flowrun("migrate", status=2).stderr


def test_two_databases_do_not_share_scratch_folders(box, postgres, postgres_server):
    box.write("w.yaml", "tasks: {t: 'touch $FLOWRUN_RUN_DIR/f; test -e ok'}")
    other = postgres_server.new_database()
    box.env["FLOWRUN_DATABASE"] = postgres
    box.flowrun("run", "w", status=1)
    box.env["FLOWRUN_DATABASE"] = other
    assert "--state" in box.flowrun("run", "w", status=2).stderr
    box.write("ok", "")
    box.env["FLOWRUN_DATABASE"] = postgres
    box.flowrun("retry", 1)
    box.env["FLOWRUN_DATABASE"] = other
    box.flowrun("run", "w")
