"""Which folder is the project, and which of its files are workflows."""

import os

import pytest

from runner.loading import find_project
from runner.model.errors import FlowrunError

VALID = "tasks: {a: x}\n"


@pytest.mark.parametrize(
    ("cwd", "variable", "path", "expected"),
    [
        pytest.param("repo", None, None, "repo/workflows", id="workflows-folder"),
        pytest.param("loose", None, None, "loose", id="current-folder"),
        pytest.param("repo/workflows/sub", None, None, "repo/workflows", id="from-inside"),
        pytest.param("repo", "../loose", None, "loose", id="variable"),
        pytest.param("repo", "../loose", "workflows/", "repo/workflows", id="argument-over-variable"),
        pytest.param(".", None, "repo/workflows/sub/a.yaml", "repo/workflows", id="file-in-a-subfolder"),
        pytest.param(".", None, "set/sub", "set", id="up-to-the-settings"),
        pytest.param(".", None, "loose/a.yaml", "loose", id="the-files-own"),
        pytest.param(".", None, "current", "current", id="link-as-typed"),
        pytest.param("current", None, None, "current", id="link-in-pwd"),
        pytest.param("deep", None, "..", "set", id="parent-of-a-link"),
    ],
)
def test_find_project(folder, monkeypatch, cwd, variable, path, expected):
    for name in ["repo/workflows/sub/a.yaml", "loose/a.yaml", "set/flowrun.yaml", "set/sub/a.yaml"]:
        folder.write(name, "")
    (folder.path / "current").symlink_to("loose")
    (folder.path / "deep").symlink_to("set/sub")
    monkeypatch.chdir(folder.path / cwd)
    monkeypatch.setenv("PWD", str(folder.path / cwd))
    if variable:
        monkeypatch.setenv("FLOWRUN_DIR", variable)
    assert find_project(path) == str(folder.path / expected)


def test_a_stale_pwd_is_ignored(folder, monkeypatch):
    monkeypatch.chdir(folder.path)
    monkeypatch.setenv("PWD", "/")
    assert find_project(None) == str(folder.path)


def test_a_missing_path_is_refused(folder):
    with pytest.raises(FlowrunError, match="no such file or folder"):
        find_project(str(folder.path / "gone"))


def test_which_files_are_workflows(folder):
    for name in ["a.yaml", "sub/b.yml", "C.YAML", "_d.yaml", ".e.yaml", "_sub/f.yaml", "g.txt"]:
        folder.write(name, VALID)
    (folder.path / "sub" / "up").symlink_to("..")
    (folder.path / "alias").symlink_to("sub")
    catalog = folder.load()
    assert (list(catalog.workflows), catalog.problems) == (["C", "a", "b"], [])
    assert catalog.workflows["b"].file == str(folder.path / "sub/b.yml")
    named = [str(folder.path / name) for name in ["_d.yaml", "_d.yaml", "alias/b.yml", "flowrun.yaml"]]
    assert list(folder.load(also=named).workflows) == ["C", "a", "b", "_d"]


def test_a_project_inside_a_project_is_ignored_with_a_warning(folder):
    folder.write("inner/flowrun.yaml", "")
    folder.write("inner/a.yaml", VALID)
    catalog = folder.load()
    assert not catalog.workflows and [problem.severity for problem in catalog.problems] == ["warning"]


def make_huge(path):
    with path.open("wb") as file:
        file.truncate(32 * 2**20 + 1)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        pytest.param(lambda path: path.symlink_to(path.name), "loop", id="link-loop"),
        pytest.param(lambda path: path.symlink_to("gone"), "symbolic link", id="dangling-link"),
        pytest.param(os.mkfifo, "not a regular file", id="pipe"),
        pytest.param(make_huge, "32 MiB", id="huge"),
    ],
)
def test_an_unreadable_file_stops_no_other(folder, make, words):
    make(folder.path / "bad.yaml")
    folder.write("good.yaml", VALID)
    catalog = folder.load()
    (problem,) = catalog.problems
    assert words in f"{problem.message} {problem.hint}"
    assert (list(catalog.workflows), catalog.broken) == (["good"], {str(folder.path / "bad.yaml"): "bad"})


def test_a_name_is_unique(folder):
    folder.write("a.yaml", VALID)
    folder.write("b.yaml", VALID + "name: a\n")
    catalog = folder.load()
    first, second = catalog.problems
    assert "b.yaml" in first.message and "a.yaml" in second.message
    assert (second.line, second.column, second.source) == (2, 7, "name: a")
    assert not catalog.workflows


def test_a_guess_at_a_broken_files_name_breaks_no_other_file(folder):
    folder.write("main.yaml", VALID)
    unnamed = folder.write("one/main.yaml", "tasks: [\n")
    named = folder.write("two/main.yaml", "name: two\ntasks: [\n")
    catalog = folder.load()
    assert (list(catalog.workflows), catalog.broken) == (["main"], {str(unnamed): "main", str(named): "two"})
