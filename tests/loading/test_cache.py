"""The cache saves work and never changes an answer."""

import os
import stat
import subprocess
import sys

import pytest

from runner.loading import cache, compiler, load_project

WORKFLOW = 'schedule: "*/7 * * * *"\ntasks:\n  b: {needs: a, run: [./tool], retry: {times: 1}}\n  a: x\n'


def in_new_process(folder, expression, **env):
    program = f"import sys; from runner.loading import *; c = load_project(sys.argv[1]); print({expression})"
    command = [sys.executable, "-c", program, str(folder.path)]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture
def compiled(monkeypatch):
    """The names of the files that were compiled."""
    names, compile_workflow = [], compiler.compile_workflow

    def record(file, *rest):
        names.append(os.path.basename(file))
        return compile_workflow(file, *rest)

    monkeypatch.setattr(compiler, "compile_workflow", record)
    return names


def test_an_unchanged_project_imports_nothing_heavy(folder, cache_folder):
    folder.write("flowrun.yaml", "jobs: 2\n")
    folder.write("w.yaml", WORKFLOW)
    heavy = "sorted({'yaml', 'jsonschema', 'jsonschema_rs', 'networkx'} & set(sys.modules))"
    assert in_new_process(folder, heavy) == "['jsonschema_rs', 'networkx', 'yaml']"
    assert in_new_process(folder, heavy) == "[]"
    assert stat.S_IMODE(cache_folder.stat().st_mode) == 0o700


def test_only_what_changed_is_compiled_again(folder, compiled):
    folder.write("a.yaml", WORKFLOW)
    folder.write("b.yaml", "tasks: {a: {needs: b}}\n")
    assert folder.load() == folder.load()
    folder.write("b.yaml", "tasks: {a: {run: bbb}}\n")
    assert folder.load().workflows["b"].tasks["a"].run == "bbb"
    assert compiled == ["a.yaml", "b.yaml", "b.yaml"]


def test_settings_and_code_are_part_of_the_key(folder, compiled, monkeypatch):
    assert folder.workflow(WORKFLOW).timezone == "UTC"
    folder.write("flowrun.yaml", "timezone: Asia/Tokyo\n")
    assert folder.workflow(WORKFLOW).timezone == "Asia/Tokyo"
    monkeypatch.setattr(cache, "_code_version", lambda: "upgraded")
    folder.load()
    assert len(compiled) == 3


def test_the_local_zone_is_never_stale(folder):
    folder.write("flowrun.yaml", "timezone: local\n")
    folder.write("w.yaml", "tasks: {a: x}\n")
    for zone in ["Asia/Tokyo", "Europe/Paris"]:
        assert in_new_process(folder, "c.workflows['w'].timezone", TZ=zone) == zone


def test_warnings_follow_the_disk(folder, compiled):
    assert len(folder.problems("tasks: {a: ./tool}\n")) == 1
    folder.write("tool", "").chmod(0o755)
    assert folder.load().problems == [] and len(compiled) == 1


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b.replace(b'"x"', b'"y"'), lambda b: b"\xff"])
def test_a_damaged_cache_is_ignored(folder, cache_folder, damage):
    expected = folder.workflow(WORKFLOW)
    (file,) = cache_folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert folder.workflow(WORKFLOW) == expected


def test_a_cache_that_others_can_write_is_not_trusted(folder, cache_folder, compiled):
    folder.workflow(WORKFLOW)
    cache_folder.chmod(0o777)
    folder.load()
    assert len(compiled) == 2


@pytest.mark.parametrize("place", ["project/.cache", "a-file"])
def test_loading_works_without_a_place_for_the_cache(folder, tmp_path, monkeypatch, place):
    (tmp_path / "a-file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / place))
    assert folder.workflow(WORKFLOW).name == "w"
    assert os.listdir(folder.path) == ["w.yaml"]


def test_the_cache_is_bounded(folder, cache_folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_PROJECTS", 2)
    for name in "abcd":
        load_project(str(folder.write(f"{name}/w.yaml", WORKFLOW).parent))
    assert len(list(cache_folder.iterdir())) == 2
