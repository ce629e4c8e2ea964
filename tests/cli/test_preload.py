"""A long-lived command needs none of flowrun's files once it has started."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import runner

SCRIPT = """
import sys, {start}
from runner.operations.runtime.preload import preload
preload()
print(*sys.modules)
"""


def loaded_by(start, database):
    command = [sys.executable, "-c", SCRIPT.format(start=start)]
    return set(subprocess.check_output(command, env={**os.environ, "FLOWRUN_DATABASE": database}, text=True).split())


@pytest.mark.parametrize("start", ["runner.cli.commands.up", "runner.cli.commands.worker", "runner.web.server"])
def test_no_lazy_import_is_left(start):
    loaded, root = loaded_by(start, "postgresql:///unused"), Path(runner.__file__).parent.parent
    files = [root / f"{name.replace('.', '/')}.py" for name in loaded if name.startswith("runner.")]
    sources = [file.read_text() for file in files if file.exists()]
    lazy = {name for source in sources for name in re.findall(r"^ +from (runner[\w.]+) import", source, re.MULTILINE)}
    at_start_with_web = {"runner.web.process", "runner.web.site", "runner.cli.commands.web"}
    assert lazy and lazy - loaded <= at_start_with_web


def test_a_scheduler_on_sqlite_loads_no_library_for_postgres_or_the_web():
    assert loaded_by("runner.cli.commands.up", "").isdisjoint({"psycopg", "procrastinate", "starlette", "uvicorn"})
