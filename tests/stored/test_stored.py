"""A state of every format there has been opens whole, and its work goes on."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import REPOSITORY, task_of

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


@pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.stem)
def test_it_opens_whole_and_goes_on(box, dump):
    stored = json.loads(dump.with_suffix(".json").read_text())
    for name, text in stored["files"].items():
        box.write(name, text)
    box.state.mkdir(0o700)
    with closing(sqlite3.connect(box.state / "state.db")) as database:
        database.executescript(dump.read_text().replace("/PROJECT", str(box.folder)))

    assert {run["state"] for run in stored["history"]} == {"success", "failed", "missed", "queued"}
    assert holds(box.history(), stored["history"])
    assert [job["name"] for job in box.json("list") if job["paused"]] == ["paused"]

    [held] = box.history("held")
    box.flowrun("approve", held["id"], "second")
    runs = box.json("tick", "--now", "2030-01-05T01:00:05Z", status=1)
    assert sorted(run["job"] for run in runs) == ["follower", "held", "helper", "sales"]
    assert task_of(box.json("show", held["id"]), "second")["output"] == "kept"
