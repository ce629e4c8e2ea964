"""Which folders may use a SQLite state, and how a project finds its default one."""

import json
import shutil

import pytest
from support import wait_for

from runner import FlowrunError, Project
from runner.operations.project.state_files import folder_identity

FLOW = "tasks: {t: 'echo x >> ran; [ ! -e fail ]'}"


@pytest.fixture
def two(box):
    """Projects `a` and `b`, of which `a` has used the state."""
    for name in "ab":
        box.write(f"../{name}/w.yaml", FLOW)
    run(box, "a")
    return box


@pytest.fixture
def default(box):
    """Project `a`, which has used its default state."""
    if folder_identity(str(box.root)) is None:
        pytest.skip("this file system records no creation times")
    del box.env["FLOWRUN_STATE"]
    box.write("../a/w.yaml", FLOW)
    run(box, "a")
    return box


def run(box, folder, *options, status=0):
    return box.flowrun("run", "w", "-d", folder, *options, status=status).stderr


def runs_seen_from(box, folder):
    return len(box.json("history", "-d", folder))


def point(link, target):
    link.unlink(missing_ok=True)
    link.symlink_to(target)


def test_another_project_may_read_but_not_write(two):
    run(two, "a", "--detach")
    for command in ("up", "tick", "run w", "run w --detach", "retry 1", "pause w", "cancel 2", "approve 2 t"):
        said = two.flowrun(*command.split(), "-d", "b", status=2).stderr
        assert f"belongs to the project in {two.root / 'a'}" in said
        assert "project: NAME" in said
    with pytest.raises(FlowrunError, match="belongs to the project"):
        Project(two.root / "b", two.state).run("w")
    assert [each["state"] for each in two.json("history", "-d", "b")] == ["queued", "success"]
    run(two, "a")


def test_a_run_can_be_retried_and_cancelled_from_a_folder_that_is_no_project(two):
    fail = two.write("../a/fail", "")
    run(two, "a", status=1)
    fail.unlink()
    run(two, "a", "--detach")
    two.folder.rmdir()
    two.flowrun("cancel", 3)
    two.flowrun("retry", 2)
    run(two, "b", status=2)


def test_folders_share_a_state_only_while_both_give_the_same_name(two):
    for a, b, status in (("", "shop", 2), ("shop", "shop", 0), ("shop", "other", 2), ("[", "shop", 0)):
        for folder, name in (("a", a), ("b", b)):
            two.write(f"../{folder}/flowrun.yaml", f"project: {name}" if name else "jobs: 1")
        run(two, "b", status=status)


def test_broken_settings_do_not_lock_a_project_out(two):
    two.write("../a/flowrun.yaml", "project: shop")
    two.flowrun("tick", "a")
    for folder in "ab":
        two.write(f"../{folder}/flowrun.yaml", "project: [")
    two.flowrun("tick", "a")
    assert "flowrun.yaml:" in two.flowrun("pause", "w", "-d", "b", status=2).stderr


def test_a_later_release_keeps_the_state_when_the_first_is_deleted(two):
    two.write("../c/w.yaml", FLOW)
    for folder in "ab":
        two.write(f"../{folder}/flowrun.yaml", "project: shop")
    run(two, "b")
    shutil.rmtree(two.root / "a")
    run(two, "c", status=2)
    run(two, "b")


def test_a_link_may_move_between_releases(two):
    for release in "ab":
        point(two.root / "current", release)
        run(two, "current")
    run(two, "b")
    assert runs_seen_from(two, "current") == 4


@pytest.mark.parametrize("paths", [["a", "a/sub/v.yaml"], ["a/sub", "a", "a/w.yaml"]], ids=["whole", "part"])
def test_a_part_of_the_project_is_the_same_project(box, paths):
    for file in ("a/w.yaml", "a/sub/v.yaml", "a/workflows/u.yaml"):
        box.write(f"../{file}", FLOW)
    for path in paths:
        box.flowrun("tick", path)
    box.flowrun("tick", "a/workflows", status=2)


def test_the_state_passes_on_when_its_folder_is_gone(two):
    (two.root / "a").rename(two.root / "hidden")
    run(two, "b")
    (two.root / "hidden").rename(two.root / "a")
    run(two, "a", status=2)


def test_of_two_projects_that_shared_a_state_in_0_1_the_first_to_come_keeps_it(two):
    (two.state / "project.json").unlink()
    (two.state / "project-paths.json").write_text(json.dumps([str(two.root / name) for name in "ab"]))
    two.write("../c/w.yaml", FLOW)
    for folder, status in (("c", 2), ("b", 0), ("a", 2)):
        run(two, folder, status=status)


def test_a_state_that_was_copied_with_its_project_is_the_copys_own(box):
    del box.env["FLOWRUN_STATE"]
    box.write("../a/w.yaml", FLOW)
    box.write("../a/flowrun.yaml", "state: .state")
    run(box, "a")
    shutil.copytree(box.root / "a", box.root / "b")
    run(box, "b")
    assert (runs_seen_from(box, "a"), runs_seen_from(box, "b")) == (1, 2)


def test_postgres_takes_any_checkout(two, postgres):
    two.env["FLOWRUN_DATABASE"] = postgres
    run(two, "b")
    del two.env["FLOWRUN_DATABASE"]
    run(two, "b", status=2)


def test_a_moved_folder_keeps_its_default_state(default):
    box = default
    shutil.copytree(box.root / "a", box.root / "copy")
    (box.root / "a").rename(box.root / "moved")
    assert (runs_seen_from(box, "copy"), runs_seen_from(box, "moved")) == (0, 1)
    box.write("../a/w.yaml", FLOW)
    assert "new state" in run(box, "a")
    run(box, "moved")
    assert (runs_seen_from(box, "a"), runs_seen_from(box, "moved")) == (1, 2)


def test_a_new_folder_does_not_take_the_state_of_a_deleted_one(default):
    shutil.rmtree(default.root / "a")
    default.write("../b/w.yaml", FLOW)  # On ext4 it gets the same inode.
    assert runs_seen_from(default, "b") == 0


def test_a_folder_that_replaces_another_keeps_the_state(default):
    (default.root / "a").rename(default.root / "old")
    default.write("../a/w.yaml", FLOW)
    assert (runs_seen_from(default, "old"), runs_seen_from(default, "a")) == (0, 1)


def test_retries_and_unfinished_runs_follow_a_move(default):
    box = default
    box.write("../a/fail", "")
    run(box, "a", status=1)
    run(box, "a", "--detach")
    (box.root / "a/fail").unlink()
    (box.root / "a").rename(box.root / "moved")
    box.flowrun("tick", "moved")
    (box.root / "moved").rename(box.root / "again")
    box.flowrun("retry", 2, "-d", "again")
    assert len(box.read("../again/ran")) == 4


def test_a_move_leaves_a_live_run_to_its_owner(default):
    box = default
    box.write("../a/slow.yaml", "tasks: {t: 'echo > began; until [ -e go ]; do sleep 0.05; done; [ -e ok ]'}")
    slow = box.start("run", "slow", "-d", "a")
    wait_for(lambda: box.read("../a/began"))
    (box.root / "a").rename(box.root / "moved")
    run(box, "moved")
    box.write("../moved/go", "")
    assert slow.wait(20) == 1
    box.write("../moved/ok", "")
    box.flowrun("retry", 2, "-d", "moved")


def test_status_is_unhealthy_for_a_project_that_its_state_refuses(box):
    for name in "ab":
        box.write(f"../{name}/w.yaml", "tasks: {t: 'true'}")
    box.flowrun("tick", "a")
    assert box.json("status", "-d", "a")["healthy"]
    assert "belongs to the project" in box.json("status", "-d", "b", status=1)["complaints"][0]
