"""Each front spells the arguments and commands in a message its own way."""

import pytest

from runner import FlowrunError, Project
from runner.api import Notice
from runner.api.events import hints_in_errors, tell
from runner.model.errors import Argument, Command, Text, spell
from runner.operations.project.redaction import redacted_errors
from runner.operations.project.workspace import Workspace
from runner.web.app import in_http


@pytest.mark.parametrize(("named", "terminal", "python", "http"), [
    (Argument("params", {"day": None}), "-p day=VALUE", '`params={"day": ...}`', '{"params": {"day": VALUE}}'),
    (Argument("all_jobs", True), "--all", "`all_jobs=True`", '{"all": true}'),
    (Argument("from"), "--from", "`start`", "`from`"),
    (Argument("from_task", "a b"), "--from 'a b'", '`from_task="a b"`', '{"from": "a b"}'),
    (Argument("state"), "--state", "`Project(state=...)`", "--state"),
    (
        Command("retry", 2, [Argument("latest", True)]),
        "`flowrun retry 2 --latest`",
        "`project.retry(2, latest=True)`",
        '`POST /api/runs/2/retry` with {"latest": true}',
    ),
    (
        Command("run", "w/a", [Argument("tasks", ["a", "b"])]),
        "`flowrun run w/a -t a -t b`",
        '`project.run("w/a", tasks=["a", "b"])`',
        '`POST /api/workflows/w/runs` with {"job": "w/a", "tasks": ["a", "b"]}',
    ),
])  # fmt: skip
def test_spellings(named, terminal, python, http):
    text, events = Text("try ", Text(named)), []
    tell(events.append, [Notice(0, text, warning=True)])
    assert (text, events[0].text, spell(text, in_http)) == (f"try {terminal}", f"try {python}", f"try {http}")


@pytest.mark.parametrize(("call", "hint"), [
    (lambda p: p.run("needy"), 'as in `params={"api_token": ...}`,'),
    (lambda p: p.run("two"), "with `all_jobs=True`"),
    (lambda p: p.show("two"), '`project.run("two")` runs it now'),
    (lambda p: p.show(7), "`project.history()` lists the runs"),
    (lambda p: p.backfill("needy", "2020-01-01", "2020-01-02"), '`project.run("needy", slot="TIME")`'),
])  # fmt: skip
def test_a_python_caller_gets_plain_strings_in_its_own_spelling(tmp_path, call, hint):
    project = Project(tmp_path, tmp_path / ".state")
    project.add("needy", {"params": {"api_token": {"type": "string"}}, "tasks": {"a": "true"}})
    project.add("two", {"tasks": {name: {"run": "true", "schedule": "@daily"} for name in "ab"}})
    with pytest.raises(FlowrunError) as caught:
        call(project)
    assert hint in caught.value.hint and hint in str(caught.value)
    assert type(caught.value.hint) is type(caught.value.message) is str


def test_a_secret_in_a_suggested_command_stays_hidden(tmp_path):
    hint = Text("start it with ", Command("run", "w", [Argument("params", {"password": "hunter2-hunter2"})]))
    with pytest.raises(FlowrunError) as caught, hints_in_errors(), redacted_errors(Workspace(str(tmp_path))):
        raise FlowrunError("it failed", hint)
    assert "password=***" in caught.value.hint and "hunter2" not in str(caught.value)


def test_a_tick_with_a_limit_of_zero_starts_nothing(tmp_path):
    project = Project(tmp_path, tmp_path / ".state")
    project.add("w", {"schedule": "@hourly", "tasks": {"a": f"touch {tmp_path}/ran"}})
    project.tick("2030-01-01T00:30")
    project.tick("2030-01-01T01:00:05", limit=0)
    assert len(project.history()) == 1 and not (tmp_path / "ran").exists()
    project.tick("2030-01-01T01:01")
    assert (tmp_path / "ran").exists()
