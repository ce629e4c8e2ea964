"""A long-lived command needs none of flowrun's Python files once it has started."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import runner

START = """
import pathlib, shutil, sys
import runner.operations.commands.up
from runner.operations.runtime.preload import preload
assert pathlib.Path(runner.__file__).is_relative_to(pathlib.Path.cwd())
before = set(sys.modules)
preload()
"""
USE = """
from runner.actions import all_actions
from runner.conditions.registry import CHECKS, find_check
import runner.cli.render.plan, runner.operations.why.explain
assert all_actions() and all(map(find_check, CHECKS))
"""


def run_in_a_copy(folder, script):
    shutil.copytree(Path(runner.__file__).parent, folder / "runner")
    subprocess.run([sys.executable, "-c", START + script], cwd=folder, check=True)


@pytest.mark.parametrize(
    "upgrade",
    [
        pytest.param("", id="unchanged"),
        pytest.param("shutil.rmtree('runner')", id="removed"),
        pytest.param("for file in pathlib.Path('runner').rglob('*.py'): file.write_text('1 / 0')", id="replaced"),
    ],
)
def test_modules_checks_and_actions_are_those_of_the_start(tmp_path, upgrade):
    run_in_a_copy(tmp_path, upgrade + USE)


def test_preloading_imports_nothing(tmp_path):
    run_in_a_copy(tmp_path, "assert set(sys.modules) == before")
