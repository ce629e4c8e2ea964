"""A stored definition means the same to every later version."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

from support import REPOSITORY

from runner.model import codec

# As version 0.1.0 wrote it.
STORED = """{"version": 1, "workflow": {"name": "w", "file": "/w.yaml", "variables": [], "params": {}, "notify": {},
"tasks": [{"name": "a", "run": "x"}, {"name": "b", "retry": {"times": 2}}],
"jobs": [{"name": "w", "workflow": "w", "tasks": ["a", "b"]}]}}"""
PROGRAM = """
import sys
from runner.model import codec, definitions
old = codec.decode(sys.argv[1])
new = codec.decode(codec.encode(old._replace(tasks={"a": definitions.Task("a")})))
for flow in (old, new):
    task = flow.tasks["a"]
    print(task.upon, task.retry.delay, task.timeout)
print(old.tasks["b"].retry.delay, old.jobs[0].overlap, len(old.notify.events))
"""


def test_every_optional_field_has_a_stored_meaning():
    for kind, values in codec.OMITTED.items():
        assert values.keys() == kind._field_defaults.keys(), kind


def test_changed_defaults_change_no_stored_definition(tmp_path):
    shutil.copytree(REPOSITORY / "runner", tmp_path / "runner", ignore=shutil.ignore_patterns("__pycache__", "web"))
    source = tmp_path / "runner/model/definitions.py"
    text = source.read_text()
    for old, new in {
        "delay: float = 10.0": "delay: float = 99.0",
        'Upon = "all_success"': 'Upon = "all_done"',
        'Overlap = "skip"': 'Overlap = "allow"',
        "timeout: float | None = None": "timeout: float | None = 5.0",
        '"missed", "late")': '"missed")',
    }.items():
        assert old in text
        text = text.replace(old, new)
    source.write_text(text)
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM, STORED], cwd=tmp_path, text=True)
    assert printed.splitlines() == ["all_success 10.0 None", "all_done 99.0 5.0", "10.0 skip 4"]


def test_a_newer_version_is_refused(box):
    box.write("w.yaml", "tasks: {t: echo x >> ran; false}")
    box.flowrun("run", "w", status=1)
    with closing(sqlite3.connect(box.state / "state.db")) as database, database:
        [(body,)] = database.execute("SELECT body FROM definitions")
        database.execute("UPDATE definitions SET body = ?", [json.dumps(json.loads(body) | {"version": 99})])
    said = box.flowrun("retry", 1, status=2).stderr
    assert "version 99" in said
    assert "upgrade flowrun" in said
    assert box.read("ran") == ["x"]
