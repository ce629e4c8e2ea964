"""No scheduler loads a file that is still open for writing."""

import os
import sys
import threading
from contextlib import contextmanager

import pytest
from support import wait_for

from runner import Project
from runner.operations.runtime import tick_rounds

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells that a file is open")

EVERY_MINUTE = "schedule: '* * * * *'\n"
AT_ONCE = "schedule: {every: 1000d, immediately: true}\n"


def says(word):
    return f"tasks:\n  t: echo >> said {word}"


@contextmanager
def writing(path, begun, rest=" and whole\n"):
    with open(path, "w") as file:
        print(begun, end="", file=file, flush=True)
        yield
        file.write(rest)


@pytest.fixture
def tick(box, monkeypatch, caplog):
    """Returns the warnings."""
    monkeypatch.setattr(tick_rounds, "WARN_IF_OPEN_FOR", 0.1)

    def run(time):
        caplog.clear()
        Project(box.folder, box.state).tick(f"2027-03-01T{time}Z")
        return [record.getMessage() for record in caplog.records if record.levelname in ("WARNING", "ERROR")]

    return run


@pytest.mark.parametrize("file", ["w.yaml", "_base.yaml"])
def test_the_last_good_version_stands_meanwhile(box, tick, file):
    head = EVERY_MINUTE if file == "w.yaml" else ""
    box.write("w.yaml", EVERY_MINUTE + "extends: _base.yaml")
    box.write(file, head + says("old"))
    tick("10:00")
    box.write("other.yaml", EVERY_MINUTE + "tasks: {t: echo x >> other}")
    with writing(box.folder / file, head + says("half")):
        [warning] = tick("10:01")
    assert f"{file} is still open for writing" in warning and box.read("other") == ["x"]
    assert tick("10:02") == []
    assert box.read("said") == ["old", "old", "half and whole"]


def test_a_new_file_keeps_the_slot_that_was_due(box, tick):
    with writing(box.folder / "w.yaml", "schedule: '0 10 * * *'\n" + says("half")):
        tick("10:00")
        tick("10:01")
    box.write("later.yaml", "schedule: '0 10 * * *'\n" + says("never owed"))
    tick("10:02")
    assert box.read("said") == ["half and whole"]


def test_a_tick_waits_a_moment_for_a_file_to_be_closed(box, any_database, monkeypatch):
    monkeypatch.setattr(tick_rounds, "WARN_IF_OPEN_FOR", 30)
    box.write("other.yaml", AT_ONCE + "tasks: {t: touch other}")
    thread = threading.Thread(target=Project(box.folder, box.state).tick)
    with writing(box.folder / "w.yaml", AT_ONCE + says("half")):
        thread.start()
        wait_for((box.folder / "other").exists)
    thread.join()
    assert box.read("said") == ["half and whole"]


def test_status_is_unhealthy_while_a_file_is_left_open(box):
    path = box.write("w.yaml", says("old"))
    box.flowrun("tick")
    with writing(path, says("half")):
        os.utime(path, (0, 0))
        [complaint] = box.json("status", status=1)["complaints"]
    assert "w.yaml is still open for writing" in complaint and box.json("status")["healthy"]


def test_half_of_the_settings_do_not_move_the_state(box):
    del box.env["FLOWRUN_STATE"]
    box.write("flowrun.yaml", "state: ../kept-here")
    box.write("w.yaml", AT_ONCE + says("once"))
    box.flowrun("tick")
    with writing(box.folder / "flowrun.yaml", "state: ../kept", "-here"):
        assert "flowrun.yaml is still open for writing" in box.flowrun("tick").stderr
    assert box.read("said") == ["once"] and not (box.root / "kept").exists()


def test_a_starting_up_waits_for_as_long_as_it_takes_and_says_so(box, any_database, monkeypatch, caplog):
    monkeypatch.setattr("runner.scheduler.reload.reloader.WARN_IF_OPEN_FOR", 0)
    stop = threading.Event()
    thread = threading.Thread(target=Project(box.folder, box.state).up, kwargs={"stop": stop})
    try:
        with writing(box.folder / "w.yaml", AT_ONCE + says("half")):
            thread.start()
            wait_for(lambda: "w.yaml is still open for writing" in caplog.text)
        assert wait_for(lambda: box.read("said")) == ["half and whole"]
    finally:
        stop.set()
        thread.join()
    assert "cannot read" not in caplog.text
