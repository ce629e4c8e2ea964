"""Undoing a rename, under each command that schedules or runs."""

from support import wait_for

DAILY = "when: daily()\ntasks: {t: echo x >> ran}\n"


def rename(box, old, new, text):
    box.write(f"{old}.yaml", text).rename(box.folder / f"{new}.yaml")


def test_a_daily_job_does_not_run_again_and_plan_and_why_agree(box):
    box.write("a.yaml", DAILY)
    box.flowrun("tick")
    rename(box, "a", "b", DAILY + "renamed_from: a")
    box.flowrun("tick")
    box.flowrun("pause", "b")
    rename(box, "b", "a", DAILY)
    assert "paused" in box.json("why", "a")["headline"]
    assert box.json("plan", "--for", "3d")["runs"] == []
    box.flowrun("resume", "a")
    box.flowrun("tick")
    runs = box.history("a")
    assert len({run["started"][:10] for run in runs}) == len(runs) == len(box.read("ran"))


def test_the_place_in_the_schedule_is_kept(box):
    text = "schedule: hourly\ncatchup: all\ntasks: {t: 'true'}\n"
    box.write("a.yaml", text)
    box.flowrun("tick", "--now", "2027-03-01T10:00:01Z")
    rename(box, "a", "b", text + "renamed_from: a")
    box.flowrun("tick", "--now", "2027-03-01T11:00:01Z")
    rename(box, "b", "a", text)
    box.flowrun("tick", "--now", "2027-03-01T13:00:01Z")
    assert [run["slot"][11:13] for run in box.history("a")] == ["13", "12", "11", "10"]


def test_a_run_by_hand_brings_the_history_back(box, any_database):
    text = "tasks: {t: 'true'}\n"
    box.write("a.yaml", text)
    box.flowrun("run", "a")
    rename(box, "a", "b", text + "renamed_from: a")
    box.flowrun("run", "b")
    rename(box, "b", "a", text)
    box.flowrun("run", "a")
    assert [run["job"] for run in box.history()] == ["a"] * 3


def test_up_keeps_the_pause(box):
    text = "schedule: every 1s\ntasks: {t: echo x >> ran}\n"
    box.write("a.yaml", text)
    box.flowrun("pause", "a")
    box.start("up")
    for old, new, key in (("a", "b", "renamed_from: a"), ("b", "a", "")):
        rename(box, old, new, text + key)
        wait_for(lambda new=new: box.json("status", status=None)["paused"] == [new])
    assert box.read("ran") == []


def test_the_old_file_may_return_before_the_new_one_goes(box):
    text = "schedule: hourly\ntasks: {t: echo x >> ran}\n"
    box.write("a.yaml", text)
    box.flowrun("pause", "a")
    rename(box, "a", "b", text + "renamed_from: a")
    box.flowrun("tick", "--now", "2099-03-01T10:00:01Z")
    box.write("a.yaml", text)
    said = box.flowrun("tick", "--now", "2099-03-01T11:00:01Z", status=None).stderr
    assert "is in the 'renamed_from' of the workflow 'b'" in said
    (box.folder / "b.yaml").unlink()
    box.flowrun("tick", "--now", "2099-03-01T12:00:01Z")
    assert box.read("ran") == []
    assert [job["paused"] for job in box.json("list")] == [True]
