"""A new action is one module and one line. These tests add `toy.py` to a copy of flowrun, and run that copy."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import REPOSITORY, task_of

from runner.loading.schema_files import load_schema

TOY = Path(__file__).with_name("toy.py").read_text()
BADGE = "blue-heron-lantern"  # Only the action knows that this is a credential.
WORKFLOW = f"""
    tasks:
      who: {{run: echo world, output: text}}
      hello: {{needs: who, greet: "${{{{ outputs.who }}}}", badge: {BADGE}, output: text}}
      keep: {{needs: hello, run: 'echo "$SAID" > said', env: {{SAID: "${{{{ outputs.hello }}}}"}}}}
"""


@pytest.fixture
def module(box):
    """The toy's file, in the flowrun that `box` runs."""
    copy = box.root / "copy" / "runner"
    shutil.copytree(REPOSITORY / "runner", copy)
    registry = copy / "actions/__init__.py"
    registry.write_text(registry.read_text().replace("_MODULES = {", '_MODULES = {"greet": "runner.actions.toy",'))
    (copy / "actions/toy.py").write_text(TOY)
    box.env["PYTHONPATH"] = str(copy.parent)
    box.write("w.yaml", WORKFLOW)
    return copy / "actions/toy.py"


def test_it_is_validated_and_described(box, module):
    assert box.json("validate")["problems"] == []
    assert "greet ${{ outputs.who }}" in box.flowrun("plan", "w", "--json").stdout
    assert '"badge"' in box.flowrun("schema").stdout
    box.write(
        "bad.yaml",
        """
        tasks:
          a: {greet: nobody}
          b: {greet: [x]}
          c: {greet: x, run: y}
          d: {run: y, badge: z}
          e: {greet: x, badge: "${{ run.id }}"}
          f: {greet: "${{ outputs.absent }}"}
        """,
    )
    problems = json.loads(box.flowrun("validate", "--json", status=None).stdout)["problems"]
    expected = ["nobody to greet", "must be text", "one action", "not go with 'run'", "work in 'badge'", "'absent'"]
    assert [problem["line"] for problem in problems] == [2, 3, 4, 5, 6, 7]
    for problem, words in zip(problems, expected, strict=True):
        assert words in problem["message"]


def test_it_runs_with_its_credential_masked_and_is_retried_as_stored(box, module):
    first = box.flowrun("run", "w", status=1)
    assert "signing in with ***" in first.stdout
    box.write("w.yaml", WORKFLOW.replace("${{ outputs.who }}", "someone else"))
    box.write("open", "")
    second = box.flowrun("retry", 1)
    assert box.read("said") == ["hello world"]
    assert task_of(box.json("show", 1), "hello")["output"] == "hello world"
    for result in (first, second, box.flowrun("logs", 1), box.flowrun("plan", "w", "--json")):
        assert BADGE not in result.stdout + result.stderr
    assert not [file for file in box.state.rglob("*") if file.is_file() and BADGE.encode() in file.read_bytes()]


def test_a_flowrun_without_it_fails_the_stored_task(box, module):
    box.flowrun("run", "w", status=1)
    box.write("w.yaml", "tasks: {who: echo}")
    box.write("open", "")
    box.env["PYTHONPATH"] = str(REPOSITORY)
    box.flowrun("retry", 1, status=1)
    task = task_of(box.json("show", 1), "hello")
    assert task["state"] == "failed"
    assert "'greet' and 'badge', which this flowrun does not know" in task["reason"]
    assert box.read("said") == []


@pytest.mark.parametrize("part", ["template_keys", "check", "credentials", "launch", "describe", "output", "schema"])
def test_an_action_that_lacks_a_part_is_refused(box, module, part):
    module.write_text("\n".join(line for line in TOY.splitlines() if not line.startswith(f"    {part}=")))
    program = "from runner.loading import schema_text; schema_text('workflow')"
    result = subprocess.run([sys.executable, "-c", program], cwd=box.root, env=box.env, capture_output=True, text=True)
    assert result.returncode == 1
    assert part in result.stderr.splitlines()[-1]


def test_the_published_schema_has_every_built_in_action():
    published = json.loads((REPOSITORY / "schemas/workflow.schema.json").read_text())
    assert load_schema("workflow")["$defs"]["task"] == published["$defs"]["task"]
