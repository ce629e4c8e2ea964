import os
import shutil
import threading
from contextlib import ExitStack, closing

import pytest
import watchfiles
from support import wait_for

from runner.operations.project.workspace import Workspace
from runner.scheduler.reload import reloader as reloading
from runner.scheduler.reload.reloader import Reloader

BEAT = "schedule: every 1s\ntasks: {t: echo %s >> beats}\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def says(word):
    return f"description: {word}\ntasks: {{t: 'true'}}\n"


def relink(link, target):
    link.with_name("..draft").symlink_to(target)
    link.with_name("..draft").rename(link)


class Follower:
    def __init__(self, root):
        self.workspace = Workspace(str(root))
        self.catalogs, self.warnings, self.failures = [self.workspace.catalog], [], []

    def start(self):
        self.reloader = Reloader(self.workspace.snapshot, self.load, self.catalogs.append, self.warnings.append)
        return self.reloader

    def load(self):
        if self.failures:
            raise self.failures.pop()
        return self.workspace.load()

    def seen(self):
        return [{name: flow.description for name, flow in each.workflows.items()} for each in self.catalogs]

    def reaches(self, **descriptions):
        wait_for(lambda: self.seen()[-1] == descriptions)


@pytest.fixture
def follow(monkeypatch):
    """Quick, and with no surveys but those that a notification asks for."""
    monkeypatch.setattr("runner.scheduler.reload.reloader.SETTLE_SECONDS", 0.1)
    monkeypatch.setattr(reloading, "POLL_INTERVAL", 0.01)
    monkeypatch.setattr(reloading, "RETRY_INTERVAL", 0.01)
    monkeypatch.setattr(reloading, "SURVEY_SHARE", 1e-12)
    with ExitStack() as stack:

        def start(root, meanwhile=None):
            follower = Follower(root)
            if meanwhile:
                meanwhile(follower)
            reloader = stack.enter_context(closing(follower.start()))
            wait_for(lambda: reloader._next_survey and not reloader._debouncer.changed)
            return follower

        yield start


@pytest.fixture
def root(tmp_path):
    write(tmp_path / "workflows/a.yaml", says("old"))
    return tmp_path / "workflows"


def test_an_edit_before_watching_began_is_not_missed(root, follow):
    follow(root, lambda _: write(root / "a.yaml", says("new"))).reaches(a="new")


def test_new_renamed_and_removed_files_and_folders(root, follow):
    follower = follow(root)
    (root / "x/y").mkdir(parents=True)
    (root / "a.yaml").rename(root / "b.yml")
    follower.reaches(b="old")
    write(root / "x/y/c.yaml", says("deep"))
    follower.reaches(b="old", c="deep")
    (root / "x").rename(root / "_x")
    follower.reaches(b="old")
    assert {"a": "old", "b": "old"} not in follower.seen()


@pytest.mark.parametrize("base", ["_base.yaml", "../shared/base.yaml"])
def test_a_base_is_followed_even_before_it_exists(root, follow, base):
    write(root / "a.yaml", f"extends: {base}\n")
    follower = follow(root)
    for word in ("one", "two"):
        write(root / base, says(word))
        follower.reaches(a=word)


def test_a_file_that_is_a_link(root, follow):
    write(root.parent / "far/one", says("one"))
    write(root.parent / "far/two", says("two"))
    (root / "b.yaml").symlink_to("../far/one")
    follower = follow(root)
    relink(root / "b.yaml", "../far/two")
    follower.reaches(a="old", b="two")
    write(root.parent / "far/two", says("three"))
    follower.reaches(a="old", b="three")


def test_a_swapped_link_above_the_project(tmp_path, follow):
    for release in ("one", "two"):
        write(tmp_path / release / "workflows/a.yaml", says(release))
    (tmp_path / "current").symlink_to("one")
    follower = follow(tmp_path / "current/workflows")
    relink(tmp_path / "current", "two")
    follower.reaches(a="two")
    write(tmp_path / "two/workflows/a.yaml", says("three"))
    follower.reaches(a="three")


def test_a_config_map_swap(root, follow):
    write(root / "..1/b.yaml", says("one"))
    (root / "..data").symlink_to("..1")
    (root / "b.yaml").symlink_to("..data/b.yaml")
    follower = follow(root)
    write(root / "..2/b.yaml", says("two"))
    relink(root / "..data", "..2")
    follower.reaches(a="old", b="two")


@pytest.mark.parametrize("missed", [False, True], ids=["at-once", "later"])
def test_the_root_is_deleted_and_made_again(root, follow, missed):
    follower = follow(root)
    shutil.rmtree(root)
    if missed:
        wait_for(lambda: str(root) in follower.catalogs[-1].broken)
    for word in ("new", "newer"):
        write(root / "a.yaml", says(word))
        follower.reaches(a=word)


def test_settings_that_appear_reach_every_workflow(root, follow):
    follower = follow(root)
    write(root / "flowrun.yaml", "timezone: Asia/Tokyo\n")
    wait_for(lambda: follower.catalogs[-1].workflows["a"].timezone == "Asia/Tokyo")


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="only Linux tells who has a file open")
def test_a_file_whose_writer_pauses_is_not_taken(root, follow):
    follower = follow(root)
    with open(root / "a.yaml", "w") as file:
        print("tasks: {t: x}\ndescription: half", end="", file=file, flush=True)
        write(root / "b.yaml", says("other"))
        follower.reaches(a="old", b="other")
        file.write(" and half\n")
    follower.reaches(a="half and half", b="other")
    assert all(each["a"] != "half" for each in follower.seen())


def test_a_restless_file_is_never_taken_and_holds_up_no_other(root, follow, monkeypatch):
    follower, done = follow(root), threading.Event()
    monkeypatch.setattr("runner.scheduler.reload.reloader.SETTLE_SECONDS", 0.6)

    def churn():
        while not done.wait(0.005):
            (root / "a.yaml").unlink()
            write(root / "a.yaml", says("restless"))

    threading.Thread(target=churn, daemon=True).start()
    try:
        write(root / "b.yaml", says("other"))
        follower.reaches(a="old", b="other")
    finally:
        done.set()
    follower.reaches(a="restless", b="other")


def test_what_tasks_write_causes_no_load(root, follow):
    follower = follow(root)
    for name in ("out.txt", "data/1/rows.csv", "_scratch/x.yaml", os.fsdecode(b"\xff.log")):
        write(root / name, "x")
    (root / "a.yaml").touch()
    write(root / "b.yaml", says("other"))
    follower.reaches(a="old", b="other")
    assert (len(follower.catalogs), follower.warnings) == (2, [])
    assert follower.catalogs[0].workflows["a"] is follower.catalogs[1].workflows["a"]


def test_a_noisy_folder_is_polled_and_its_edits_are_still_seen(root, follow):
    follower = follow(root)
    with open(root / "task.log", "wb", buffering=0) as log:
        while not follower.reloader._watcher._polled:
            log.write(b"x")
            log.seek(0)
    write(root / "a.yaml", says("new"))
    follower.reaches(a="new")
    write(root / "sub/b.yaml", says("added"))
    follower.reaches(a="new", b="added")
    assert follower.warnings == []


def test_without_notifications_it_polls_and_warns_once(root, follow, monkeypatch):
    def refuse(*paths, **options):
        yield from ()
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watchfiles, "watch", refuse)
    follower = follow(root)
    write(root / "a.yaml", says("new"))
    follower.reaches(a="new")
    [warning] = follower.warnings
    assert "polled" in warning


def test_a_load_that_fails_is_tried_again(root, follow):
    follower = follow(root)
    follower.failures += [MemoryError("no room")] * 2
    write(root / "a.yaml", says("new"))
    follower.reaches(a="new")
    [warning] = follower.warnings
    assert "no room" in warning


@pytest.mark.parametrize("file", ["a.yaml", "flowrun.yaml"])
def test_a_broken_file_is_told_once_and_its_last_good_version_outlasts_a_restart(box, file):
    box.write("a.yaml", BEAT % "good")
    log = box.root / "up.log"
    with log.open("w") as output:
        up = box.start("up", stdout=output, stderr=output)
    wait_for(lambda: box.read("beats"))
    box.write(file, "nonsense: 1\ntasks: {t: x}\n" if file == "a.yaml" else "nonsense: 1\n")
    wait_for(lambda: "last good version" in log.read_text())
    up.terminate()
    assert up.wait(30) == 0
    assert log.read_text().count("unknown key") == 1
    beats = len(box.read("beats"))
    wait_for(lambda: box.flowrun("tick", status=None) and len(box.read("beats")) > beats)


def test_a_run_in_flight_keeps_its_definition_through_a_rename(box):
    text = """
        schedule: {cron: "@yearly", immediately: true}
        tasks:
          first: echo began >> trail; for i in $(seq 600); do test -e go && break; sleep 0.05; done
          second: {needs: first, run: echo %s >> trail}
    """
    old = box.write("old.yaml", text % "original")
    box.start("up")
    wait_for(lambda: box.read("trail"))
    old.unlink()
    box.write("new.yaml", text % "edited" + "    renamed_from: old\n")
    wait_for(lambda: box.history("new"))
    box.write("go", "")
    wait_for(lambda: box.history("new")[0]["state"] == "success")
    assert (box.read("trail"), len(box.history())) == (["began", "original"], 1)


def test_answers_go_by_the_last_good_version_of_a_broken_file(box):
    box.write("w.yaml", "schedule: daily\ntasks: {t: 'true'}")
    box.flowrun("tick")
    box.write("w.yaml", "tasks: [")
    assert [job["name"] for job in box.json("list")] == ["w"]
    assert box.json("plan", status=2)["runs"]
    assert "last good version" in box.flowrun("why", "w").stdout
    assert box.json("pause", "w")["changed"] == ["w"]
    box.flowrun("run", "w", status=2)
