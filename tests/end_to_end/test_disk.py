"""On a small file system that really fills up."""

import subprocess
import sys
import time
from contextlib import suppress

import pytest
from support import task_of, wait_for


@pytest.fixture
def disk(box):
    path = box.root / "disk"
    path.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", path]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting is not permitted")
    box.state = path / "state"
    box.env["FLOWRUN_STATE"] = str(box.state)
    yield path
    box.stop_everything()
    subprocess.run(["umount", "--lazy", path], check=True)


def fill(disk):
    with suppress(OSError), open(disk / "filler", "ab", buffering=0) as file:
        while True:
            file.write(bytes(65536))


def test_up_waits_for_room_and_loses_no_exit(box, disk):
    slow = "touch began; until test -e go; do sleep 0.05; done; touch ended; exit 7"
    box.write("slow.yaml", f"schedule: '@reboot'\ntasks: {{t: '{slow}'}}")
    box.write("often.yaml", "schedule: '* * * * * *'\ntasks: {t: echo $FLOWRUN_SLOT >> slots}")
    with (box.folder / "said").open("w") as said:
        box.start("up", stdout=said, stderr=said)
    wait_for(lambda: (box.folder / "began").exists() and box.read("slots"))
    fill(disk)
    wait_for(lambda: any("is full" in line for line in box.read("said")))
    (box.folder / "go").touch()
    wait_for((box.folder / "ended").exists)
    before = box.read("slots")
    time.sleep(1.5)  # long enough for a slot and another try
    assert box.read("slots") == before and box.history()
    (disk / "filler").unlink()
    wait_for(lambda: box.read("slots") != before and task_of(box.json("show", "slow"), "t")["exit_code"] == 7)
    assert sum("is full" in line for line in box.read("said")) == 1
    assert len(set(slots := box.read("slots"))) == len(slots)


@pytest.mark.parametrize("has_reserve", [True, False], ids=["with-the-reserve", "by-removing-logs-first"])
def test_a_full_disk_can_be_read_and_pruned(box, disk, has_reserve):
    box.write("w.yaml", "schedule: '0 0 * * *'\ntasks: {t: head -c 200000 /dev/zero}")
    box.flowrun("backfill", "w", "--from", "2020-01-01", "--to", "2020-01-30")
    box.write("flowrun.yaml", "retention: {runs: 20}")
    if not has_reserve:
        (box.state / "reserve").unlink()
    fill(disk)
    assert len(box.history()) == 30 and box.json("prune", "--dry-run")["runs"] == 10
    for words in (["run", "w"], ["pause", "w"], ["tick"]):
        assert "is full" in box.flowrun(*words, status=2).stderr
    box.flowrun("prune")
    assert len(box.history()) == 20 and (box.state / "reserve").exists() == has_reserve
    box.flowrun("run", "w")
