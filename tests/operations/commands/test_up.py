import signal
from itertools import pairwise

from support import epoch, task_of, wait_for

EACH_SECOND = 'schedule: "* * * * * *"\n'


def test_slots_fire_once_each_across_a_restart(box):
    box.write("w.yaml", EACH_SECOND + "catchup: all\ntasks: {t: echo $FLOWRUN_SLOT >> slots}")
    for _ in range(2):
        box.flowrun("up", "--for", "2200ms")
    slots = [epoch(line) for line in box.read("slots")]
    assert len(slots) >= 3 and {later - earlier for earlier, later in pairwise(slots)} == {1}


def test_one_scheduler_at_a_time_and_status_knows(box):
    box.write("w.yaml", "tasks: {t: 'true'}")
    assert not box.json("status", status=1)["healthy"]
    first = box.start("up")
    wait_for(lambda: box.json("status", status=None)["healthy"])
    assert str(first.pid) in box.flowrun("up", status=2).stderr


def test_a_stop_waits_for_running_tasks_and_the_run_goes_on_at_the_next_start(box):
    box.write("w.yaml", EACH_SECOND + "tasks: {a: echo a >> ran; sleep 1, b: {needs: a, run: echo b >> ran}}")
    first = box.start("up")
    wait_for(lambda: box.read("ran"))
    first.terminate()
    assert first.wait(20) == 0 and box.read("ran") == ["a"]
    box.start("up")
    wait_for(lambda: box.json("show", 1)["state"] == "success")
    assert box.read("ran")[:2] == ["a", "b"]


def test_a_second_signal_interrupts_running_tasks(box):
    box.write("w.yaml", EACH_SECOND + "tasks: {t: touch began; sleep 60}")
    up = box.start("up")
    wait_for((box.folder / "began").exists)
    up.send_signal(signal.SIGINT)
    up.send_signal(signal.SIGTERM)
    assert up.wait(20) == 130
    task = task_of(box.json("show", 1), "t")
    assert task["state"] == "failed" and "interrupted" in task["reason"]


def test_a_task_outlives_a_killed_scheduler(box):
    box.write("w.yaml", EACH_SECOND + "tasks: {t: echo $FLOWRUN_RUN_ID >> began; sleep 1; echo late; exit 7}")
    first = box.start("up")
    wait_for(lambda: box.read("began"))
    first.kill()
    first.wait()
    box.start("up")
    wait_for(lambda: task_of(box.json("show", 1), "t")["exit_code"] == 7)
    assert box.read("began").count("1") == 1 and box.flowrun("logs", 1, "t").stdout == "late\n"


def test_a_slot_replaces_a_run_that_another_process_owns(box):
    box.write("w.yaml", EACH_SECOND + "overlap: replace\ntasks: {t: 'test -e began || { touch began; sleep 60; }'}")
    by_hand = box.start("run", "w")
    wait_for((box.folder / "began").exists)
    box.start("up")
    assert by_hand.wait(20) == 1
    assert "replaced by run" in box.json("show", 1)["reason"]


def test_a_broken_file_is_reported_and_the_others_go_on(box):
    box.write("bad.yaml", "tasks: [")
    assert "bad.yaml" in box.flowrun("up", status=2).stderr
    box.write("good.yaml", EACH_SECOND + "tasks: {t: echo x >> ran}")
    assert "bad.yaml" in box.flowrun("up", "--for", "1500ms").stderr
    assert box.read("ran")
