"""However long a tick's tasks take, what is due starts on time, by the files as they are, and each tick ends."""

import json
import subprocess
import threading
import time

import pytest
from support import epoch, wait_for

from runner import Project
from runner.middleware import WSGIMiddleware
from runner.operations.project.open_files import SchedulerWorkspace
from runner.operations.runtime.leader import lead
from runner.operations.runtime.tick_rounds import Tick
from runner.scheduler.clock import Clock

AT_ONCE = "schedule: {every: 1000d, immediately: true}\n"
BEAT = "schedule: '* * * * *'\ntasks: {t: echo $FLOWRUN_SLOT >> beats}"


def held(name, then="true"):
    return f"tasks: {{t: 'echo x >> {name}.began; until [ -e {name}.go ]; do sleep 0.05; done; {then}'}}\n"


def at(time):
    return "--now", f"2027-03-01T{time}Z"


def start_long_tick(box, *args, name="long"):
    began = len(box.read(f"{name}.began"))
    tick = box.start("tick", "--json", *args, stdout=subprocess.PIPE)
    wait_for(lambda: len(box.read(f"{name}.began")) > began)
    return tick


def finish(box, tick, name="long", status=0):
    box.write(f"{name}.go", "")
    out, _ = tick.communicate(timeout=20)
    assert tick.returncode == status
    return sorted((run["job"], run["state"]) for run in json.loads(out))


def beats(box):
    return [slot[11:16] for slot in box.read("beats")]


def test_a_later_tick_goes_by_the_new_files_and_each_keeps_its_own_runs(box, any_database):
    box.write("long.yaml", AT_ONCE + held("long", "exit 3"))
    first = start_long_tick(box)
    box.write("new.yaml", AT_ONCE + "tasks: {t: 'true'}")
    box.flowrun("tick")
    wait_for(lambda: [run["state"] for run in box.history("new")] == ["success"])
    status = box.json("status")
    assert [run["job"] for run in status["unfinished"]] == ["long"] and status["scheduler"]["command"] == "tick"
    assert ("long", "failed") in finish(box, first, status=1)
    assert len(box.read("long.began")) == 1


def test_ticks_a_minute_apart_start_each_slot_and_no_deleted_job(box):
    box.write("long.yaml", AT_ONCE + held("long"))
    box.write("beat.yaml", BEAT)
    first = start_long_tick(box, *at("10:00:00"))
    for minute in ("10:01", "10:02", "12:00"):
        box.flowrun("tick", *at(f"{minute}:00"))
    wait_for(lambda: sorted(beats(box)) == ["10:00", "10:01", "10:02", "12:00"])
    (box.folder / "beat.yaml").unlink()
    box.flowrun("tick", *at("12:01:00"))
    assert finish(box, first) == [("beat", "success"), ("long", "success")]
    assert len(beats(box)) == 4


def test_a_tick_ends_though_its_job_always_has_a_run(box):
    task = "'echo x >> long.began; until [ -e $FLOWRUN_RUN_ID.go ]; do sleep 0.05; done'"
    box.write("long.yaml", f"schedule: '* * * * *'\noverlap: allow\ntasks: {{t: {task}}}")
    first, second = (start_long_tick(box, *at(time)) for time in ("10:00:00", "10:01:00"))
    assert finish(box, first, "1") == [("long", "success")]
    assert second.poll() is None
    assert finish(box, second, "2") == [("long", "success")]


def test_a_long_tick_stands_in_for_a_tick_that_does_not_come(box):
    box.write("long.yaml", AT_ONCE + held("long"))
    box.write("beat.yaml", BEAT)
    tick = start_long_tick(box, *at("10:00:59"))
    wait_for(lambda: "10:01" in beats(box))
    finish(box, tick)


class SkippingClock(Clock):
    skipped = 0

    def now(self):
        return super().now() + self.skipped


@pytest.mark.parametrize("is_relieved", [False, True], ids=["alone", "after-another-tick"])
def test_it_stands_in_by_the_files_as_they_are_until_it_ends(box, any_database, is_relieved):
    box.write("long.yaml", AT_ONCE + held("long"))
    box.write("gone.yaml", BEAT.replace("beats", "gone"))
    clock = SkippingClock(epoch("2020-03-01T10:00:00"))
    with lead(SchedulerWorkspace(str(box.folder), str(box.state)), "tick", None, clock, lambda _: None) as scheduler:
        tick = Tick(scheduler, clock.now())
        tick.begin()
        wait_for(lambda: tick.advance() and box.read("gone"))
        (box.folder / "gone.yaml").unlink()
        if is_relieved:
            other = box.start("tick")
            wait_for(lambda: tick.advance() and other.poll() == 0)
            assert not tick.is_leading
        box.write("beat.yaml", BEAT)
        clock.skipped += 65
        wait_for(lambda: tick.advance() and beats(box) == ["10:01"])
        box.write("long.go", "")
        wait_for(lambda: not tick.advance())
        clock.skipped += 120 - (clock.now() - epoch("2020-03-01T10:00:00"))  # The next tick was kept out just now.
        wait_for(lambda: not tick.advance())
    assert beats(box) == ["10:01", "10:02"] and len(box.read("gone")) == 1


def test_what_follows_from_a_long_run_starts_without_another_tick(box, any_database):
    box.write("long.yaml", AT_ONCE + held("long"))
    box.write("needy.yaml", "tasks: {t: {needs: long/, run: 'true'}}")
    box.write("gone.yaml", "tasks: {t: {needs: long/, run: 'true'}}")
    box.write("after.yaml", "when: after_success('needy/')\ntasks: {t: 'true'}")
    first = start_long_tick(box)
    box.flowrun("tick")
    (box.folder / "gone.yaml").unlink()
    assert finish(box, first) == [("after", "success"), ("long", "success"), ("needy/t", "success")]


def test_a_run_that_a_later_tick_renames_ends_under_its_new_name(box):
    box.write("long.yaml", AT_ONCE + held("long"))
    with open(box.root / "said", "w") as said:
        first = box.start("tick", stdout=said)
    wait_for(lambda: box.read("long.began"))
    box.write("slow.yaml", "renamed_from: long\n" + AT_ONCE + held("long"))
    (box.folder / "long.yaml").unlink()
    box.write("needy.yaml", "tasks: {t: {needs: slow/, run: echo x >> needy}}")
    box.flowrun("tick")
    wait_for(lambda: "slow" in (box.root / "said").read_text())
    box.write("long.go", "")
    assert first.wait(20) == 0
    assert box.read("needy") == box.read("long.began") == ["x"]


@pytest.mark.parametrize(("overlap", "second"), [("queue", "success"), ("skip", "skipped")])
def test_overlap_holds_between_ticks(box, overlap, second):
    box.write("long.yaml", f"schedule: '* * * * *'\noverlap: {overlap}\n" + held("long"))
    first = start_long_tick(box, *at("10:00:00"))
    box.flowrun("tick", *at("10:01:00"))
    assert len(box.read("long.began")) == 1
    finish(box, first)
    assert [run["state"] for run in box.history()] == [second, "success"]


def test_jobs_counts_the_tasks_of_all_ticks(box, any_database):
    box.write("flowrun.yaml", "jobs: 1")
    box.write("long.yaml", AT_ONCE + held("long"))
    first = start_long_tick(box)
    box.write("new.yaml", AT_ONCE + "tasks: {t: test -e long.go}")
    box.flowrun("tick")
    assert finish(box, first) == [("long", "success"), ("new", "success")]


def test_what_a_limit_held_back_goes_to_the_next_tick(box, any_database):
    box.write("a.yaml", AT_ONCE + held("long"))
    box.write("b.yaml", AT_ONCE + "tasks: {t: 'true'}")
    first = start_long_tick(box, "--limit", 1)
    assert [(run["job"], run["state"]) for run in box.json("tick", "--limit", 1)] == [("b", "success")]
    assert ("a", "success") in finish(box, first)
    assert len(box.read("long.began")) == 1


def test_many_ticks_at_one_instant_start_each_run_once(box, any_database):
    box.write("long.yaml", AT_ONCE + held("long"))
    box.write("quick.yaml", AT_ONCE + "tasks: {t: echo x >> quick}")
    ticks = [box.start("tick") for _ in range(6)]
    wait_for(lambda: sum(tick.poll() is None for tick in ticks) == 1, 40)
    box.write("long.go", "")
    assert [tick.wait(20) for tick in ticks] == [0] * 6
    assert box.read("long.began") == box.read("quick") == ["x"]


def test_up_takes_over_from_a_long_tick(box, any_database):
    box.write("long.yaml", AT_ONCE + held("long"))
    box.write("needy.yaml", "tasks: {t: {needs: long/, run: echo x >> needy}}")
    tick = start_long_tick(box)
    up = box.start("up")
    wait_for(lambda: box.json("status")["scheduler"]["pid"] == up.pid)
    assert box.json("tick") == []
    assert finish(box, tick) == [("long", "success")]
    wait_for(lambda: box.read("needy") == ["x"])


def test_a_slow_probe_gets_its_answer_between_frequent_ticks(box):
    box.write("w.yaml", "when: command('touch asked; sleep 2')\ntasks: {t: touch ran}")
    box.start("tick")
    wait_for((box.folder / "asked").exists)
    give_up = time.monotonic() + 20
    while not (box.folder / "ran").exists():
        assert time.monotonic() < give_up
        box.start("tick")
        time.sleep(1)


def test_ticks_of_one_program_hand_over_too(box, any_database):
    box.write("long.yaml", AT_ONCE + held("long"))
    project = Project(box.folder, box.state)
    first = threading.Thread(target=project.tick)
    first.start()
    try:
        wait_for(lambda: box.read("long.began"))
        box.write("new.yaml", AT_ONCE + "tasks: {t: touch new}")
        project.tick()
        wait_for((box.folder / "new").exists)
    finally:
        box.write("long.go", "")
        first.join()


def test_requests_go_on_starting_ticks_beside_a_long_one(box):
    box.write("long.yaml", AT_ONCE + held("long"))
    application = WSGIMiddleware(lambda *_: [b"ok"], box.folder, box.state, interval="1s")
    try:
        wait_for(lambda: application({}, None) and box.read("long.began"))
        box.write("new.yaml", AT_ONCE + "tasks: {t: touch new}")
        wait_for(lambda: application({}, None) and (box.folder / "new").exists())
    finally:
        box.write("long.go", "")
    wait_for(lambda: [run["state"] for run in box.history()] == ["success", "success"])
