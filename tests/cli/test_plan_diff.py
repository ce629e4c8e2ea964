import subprocess

import pytest

from runner.cli.render.plan_diff import diff_lines
from runner.model.errors import FlowrunError
from runner.operations.plan.diff import plan_diff
from runner.operations.plan.request import PlanRequest, workspace_for

TWO_DAYS = PlanRequest("2027-01-04", duration=2 * 86400)


def daily(hours, more=""):
    return f"schedule: 0 {hours} * * *\ntasks: {{t: x}}\n{more}"


@pytest.fixture
def git(tmp_path):
    def run(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout

    run("init")
    return run


@pytest.fixture
def commit(git):
    return lambda: (git("add", "."), git("commit", "--allow-empty", "--no-gpg-sign", "-m", "Before"))


def gist(diff):
    return {job["job"]: (job["change"], *(len(job[k]) for k in ("added", "moved", "removed"))) for job in diff["jobs"]}


def test_jobs_and_firings_that_come_move_and_go(workspace, git, commit, tmp_path):
    workspace(same=daily(1), moved=daily(2), more=daily(3), gone=daily(4), old=daily(5))
    commit()
    for name in ("gone", "old"):
        (tmp_path / "workflows" / f"{name}.yaml").unlink()
    project = workspace(moved=daily(6), more=daily("3,15"), fresh=daily(7), new=daily(5, "renamed_from: old"))
    status = git("status", "--porcelain")
    diff = plan_diff(project, TWO_DAYS, "HEAD")
    assert gist(diff) == {
        "fresh": ("added", 2, 0, 0),
        "gone": ("removed", 0, 0, 2),
        "more": ("changed", 2, 0, 0),
        "moved": ("changed", 0, 2, 0),
        "new": ("changed", 0, 0, 0),
    }
    assert {
        "Jobs: 1 added, 3 changed, 1 removed, 1 unchanged.",
        "- 2 firings moved: Mon 4 Jan 02:00 → Mon 4 Jan 06:00, Tue 5 Jan 02:00 → Tue 5 Jan 06:00",
        "- Renamed from `old`",
    } <= set(diff_lines(diff))
    assert git("status", "--porcelain") == status
    assert list(gist(plan_diff(workspace_for("moved", project.root, project.state_dir), TWO_DAYS, "HEAD"))) == ["moved"]


def test_an_edit_upstream_moves_what_follows_it(workspace, commit):
    workspace(a=daily(2), b="when: after_success('a/')\ntasks: {t: x}")
    commit()
    assert gist(plan_diff(workspace(a=daily(3)), TWO_DAYS, "HEAD"))["b"] == ("changed", 0, 2, 0)


def test_a_project_that_did_not_exist_was_empty(workspace, commit):
    commit()
    assert gist(plan_diff(workspace(w=daily(1)), TWO_DAYS, "HEAD")) == {"w": ("added", 2, 0, 0)}


def test_a_linked_file_is_read_as_it_was(workspace, commit, tmp_path):
    project = workspace()
    (tmp_path / "shared.yaml").write_text(daily(1))
    (tmp_path / "workflows" / "w.yaml").symlink_to("../shared.yaml")
    commit()
    (tmp_path / "shared.yaml").write_text(daily(2))
    assert gist(plan_diff(project, TWO_DAYS, "HEAD")) == {"w": ("changed", 0, 2, 0)}


def test_a_broken_file_is_not_taken_for_a_removed_one(workspace, commit):
    workspace(a=daily(1), b="tasks: [")
    commit()
    diff = plan_diff(workspace(a="tasks: [", b=daily(1)), TWO_DAYS, "HEAD")
    assert (diff["jobs"], diff["not_compared"]) == ([], ["a", "b"])


def test_names_stay_text_and_values_stay_out(workspace, commit):
    workspace(w=daily(1))
    commit()
    edited = workspace(w="schedule: 0 1 * * *\nenv: {KEY: hunter2}\ntasks: {t: x, '`<b>@all': x}")
    lines = list(diff_lines(plan_diff(edited, TWO_DAYS, "HEAD")))
    assert lines[-2:] == ["- Edit: `changed env`", "- Edit: `` added task '`<b>@all' ``"]


@pytest.mark.parametrize("ref", ["nowhere", "--all", "-h", "^HEAD", "", "HEAD..HEAD"])
def test_a_ref_that_is_no_commit_is_refused(workspace, commit, ref):
    commit()
    with pytest.raises(FlowrunError, match="commit"):
        plan_diff(workspace(w=daily(1)), TWO_DAYS, ref)


def test_outside_a_repository(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    with pytest.raises(FlowrunError) as caught:
        plan_diff(workspace(w=daily(1)), TWO_DAYS, "HEAD")
    assert "git checkout" in caught.value.hint
