import time

import pytest
from support import wait_for

from runner import Project

QUICK = "poll='100ms', settle='200ms'"


def test_a_name_that_is_delivered_again_or_corrected_starts_a_run(box, any_database):
    take = "grep good in.csv >> seen.txt; rm in.csv"
    box.write("w.yaml", f"when: file_exists('in.csv', {QUICK})\ntasks: {{t: '{take}'}}")
    box.write("in.csv", "bad\n")
    box.start("up")
    wait_for(lambda: [run["state"] for run in box.history()].count("failed") > 1)
    for count in (1, 2):
        box.write("in.csv", "good\n")
        wait_for(lambda: not (box.folder / "in.csv").exists())
        assert box.read("seen.txt") == ["good"] * count


def test_a_tick_waits_for_new_files_and_takes_every_batch(box, any_database):
    box.write("w.yaml", "when: file_exists('in/*.{csv,tsv}', settle='1s')\ntasks: {t: 'set -- in/*; rm $1 $2'}")
    for name in ("a.csv", "b.tsv", "c.csv", "d.tsv", "e.csv"):
        box.write(f"in/{name}", "")
    assert [run["state"] for run in box.json("tick")] == ["success"] * 3
    assert not list((box.folder / "in").iterdir())


def test_a_tick_leaves_a_file_that_is_open_and_why_names_it(box):
    box.write("w.yaml", f"when: file_exists('in.csv', {QUICK})\ntasks: {{t: 'true'}}")
    with open(box.folder / "in.csv", "w"):
        assert box.json("tick") == []
        assert "'in.csv' is still open for writing" in box.flowrun("why", "w").stdout
    assert len(box.json("tick")) == 1 and box.json("tick") == []
    assert "already ran" in box.json("why", "w")["headline"]


def test_the_wait_after_a_failure_grows_from_tick_to_tick(box):
    box.write("w.yaml", "when: file_exists('in.csv', settle=0)\ntasks: {t: 'false'}")
    box.write("in.csv", "")
    seconds = ["00", "10", "20", "30", "40", "50"]
    runs = [len(box.json("tick", "--now", f"2027-03-01T10:00:{second}Z", status=None)) for second in seconds]
    assert runs == [1, 1, 1, 1, 1, 0]


@pytest.mark.parametrize("swap", ["edit", "link"])
def test_if_sees_a_change_that_was_just_made(box, swap):
    box.write("w.yaml", f"tasks: {{t: {{if: \"file_changed('live/*', {QUICK})\", run: echo x >> ran.txt}}}}")
    box.write("old/a", "1")
    box.write("new/a", "2")
    (live := box.folder / "live").symlink_to("new")
    box.flowrun("run", "w")
    box.flowrun("run", "w")
    if swap == "link":
        live.unlink()
        live.symlink_to("old")
    else:
        box.write("live/a", "3")
    box.flowrun("run", "w")
    assert box.read("ran.txt") == ["x", "x"]


@pytest.mark.parametrize("term", [f"file_exists('go', {QUICK})", "command('test -e go', poll='100ms')"])
def test_a_run_by_hand_is_not_followed_by_the_schedulers(box, any_database, term):
    box.write("w.yaml", f'when: "{term}"\ntasks: {{t: "true"}}')
    scheduler = box.start("up")
    wait_for(lambda: "is waiting for" in box.json("why", "w")["headline"])
    run = box.start("run", "w")
    wait_for(box.history)
    box.write("go", "")
    assert run.wait(20) == 0
    time.sleep(1)
    scheduler.terminate()
    scheduler.wait(20)
    assert box.json("tick") == [] and len(box.history()) == 1


def test_a_shell_variable_in_a_pattern_gets_a_warning(box):
    box.write("w.yaml", "when: file_exists('$INBOX/*.csv')\ntasks: {t: 'true'}")
    [problem] = box.json("validate")["problems"]
    assert (problem["severity"], problem["hint"]) == ("warning", "write file_exists(env.INBOX + '/*.csv')")


def test_status_tells_of_a_folder_that_cannot_be_read(box):
    box.write("w.yaml", "when: file_exists('in/*')\ntasks: {t: 'true'}")
    (box.folder / "in").symlink_to("in")
    box.flowrun("tick")
    [complaint] = box.json("status", status=1)["complaints"]
    assert complaint.startswith("'w' cannot look for its files: cannot read")
    (box.folder / "in").unlink()
    box.flowrun("status")


def test_a_tick_that_has_stopped_coming_is_missed_once_a_file_waits(box, monkeypatch):
    box.write("w.yaml", "when: file_exists('in.csv')\ntasks: {t: 'true'}")
    box.flowrun("tick")
    project, now = Project(box.folder, state=box.state), time.time
    monkeypatch.setattr(time, "time", lambda: now() + 600)
    assert project.status()["healthy"]
    box.write("in.csv", "")
    assert not project.status()["healthy"]


def test_a_run_by_hand_uses_up_a_condition_that_no_scheduler_has_seen(box, any_database):
    box.write("w.yaml", "when: command('true')\ntasks: {t: 'true'}")
    box.flowrun("run", "w")
    assert box.json("tick") == []
