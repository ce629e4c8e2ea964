"""A state of every format there has been opens whole, and its work goes on."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from support import REPOSITORY, task_of

SQLITE = {"id": "INTEGER", "bytes": "BLOB", "clustered": "WITHOUT ROWID"}
DUMPS = sorted(Path(__file__).parent.glob("format-*.sql"))


def holds(found, expected):
    """Later versions may add fields."""
    if isinstance(expected, dict):
        return all(holds(found.get(key), value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


def test_every_format_has_a_stored_state():
    assert len(DUMPS) == len(list((REPOSITORY / "runner/store/migrations").glob("*.sql")))


def restore(box, dump):
    stored = json.loads(dump.with_suffix(".json").read_text())
    for name, text in stored["files"].items():
        box.write(name, text)
    box.state.mkdir(0o700)
    with closing(sqlite3.connect(box.state / "state.db")) as database:
        database.executescript(dump.read_text().replace("/PROJECT", str(box.folder)))
    return stored


@pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.stem)
def test_it_opens_whole_and_continues(box, dump):
    stored = restore(box, dump)
    assert {run["state"] for run in stored["history"]} == {"success", "failed", "missed", "queued"}
    for run in stored["history"]:
        if run["state"] == "queued":  # That it has no scheduler is worked out when it is shown, and is not stored.
            del run["reason"]
    assert holds(box.history(), stored["history"])
    assert [job["name"] for job in box.json("list") if job["paused"]] == ["paused"]

    [held] = box.history("held")
    box.flowrun("approve", held["id"], "second")
    runs = box.json("tick", "--now", "2030-01-05T01:00:05Z", status=1)
    assert sorted(run["job"] for run in runs) == ["follower", "held", "helper", "sales"]
    assert task_of(box.json("show", held["id"]), "second")["output"] == "kept"


@pytest.mark.parametrize("dump", DUMPS[:2], ids=lambda path: path.stem)
@pytest.mark.parametrize(("task", "state"), [("second", "success"), ("", "cancelled")], ids=["approve", "cancel"])
def test_an_order_without_a_kind_is_still_carried_out(box, dump, task, state):
    [held] = (run["id"] for run in restore(box, dump)["history"] if run["job"] == "held")
    with closing(sqlite3.connect(box.state / "state.db")) as database, database:
        database.execute("INSERT INTO orders VALUES (?, ?, 'left waiting')", [held, task])
    box.flowrun("tick", "--now", "2030-01-05T01:00:05Z", status=1)
    assert box.json("show", held)["state"] == state


def test_a_file_that_started_a_run_in_format_1_starts_no_second(box):
    box.write("w.yaml", "when: file_exists('flag', settle=0)\ntasks: {t: 'true'}")
    box.write("flag", "")
    box.state.mkdir(0o700)
    with closing(sqlite3.connect(box.state / "state.db")) as database, database:
        database.executescript((REPOSITORY / "runner/store/migrations/0001_first.sql").read_text().format_map(SQLITE))
        database.executescript(
            "CREATE TABLE migrations (name TEXT PRIMARY KEY); INSERT INTO migrations VALUES ('0001_first.sql')"
        )
        sql = "INSERT INTO jobs VALUES ('w', 1, 1, '[[1, null]]', NULL, 0, 0, NULL, 0, 0, ?, 0, 1, NULL, ?)"
        database.execute(sql, [time.time(), '["by-inode"]'])
        serials = "serial, started_serial, ended_serial, succeeded_serial, failed_serial"
        database.execute(f"INSERT INTO summaries (key, {serials}) VALUES ('w/', 0, 0, 0, 0, 0)")
    assert box.json("tick") == []
    box.write("flag", "again")
    assert len(box.json("tick")) == 1
