"""A workflow as versioned JSON, the form in which runs keep their definition.

A field is left out when it has the value that `OMITTED` gives it. The defaults in `definitions` play no part, so
changing one cannot change a stored run.
"""

import json
from itertools import compress
from operator import ne
from typing import Any, TypeVar

from runner.model.definitions import TASK_FIELDS, Job, Notify, Param, Retry, Task, Variables, Workflow
from runner.model.errors import FlowrunError

VERSION = 1

# Part of the stored format: never change a value. Give a new field the value that older runs should have.
_RETRY: dict[str, Any] = {"times": 0, "delay": 10.0, "backoff": 1.0, "max_delay": None, "exit_codes": ()}
OMITTED: dict[Any, dict[str, Any]] = {
    Retry: _RETRY,
    Notify: {"to": (), "events": ("failure", "recovery", "missed", "late"), "late": None},
    Variables: {"files": (), "values": {}},
    Param: {
        **dict.fromkeys(("type", "default", "pattern", "minimum", "maximum"), None),
        "required": False,
        "enum": (),
        "description": "",
        "is_condition": False,
    },
    Task: {
        **dict.fromkeys(("run", "call", "args", "workflow", "output", "foreach", "max_parallel", "pool"), None),
        **dict.fromkeys(("queue", "approval", "notify", "timeout", "timezone", "python"), None),
        **dict.fromkeys(("when", "if_", "stop_when", "wait"), None),
        **dict.fromkeys(("http", "secrets", "env_file", "shell", "needs", "renamed_from"), ()),
        "description": "",
        "params": {},
        "priority": 0,
        "cwd": "",
        "env": {},
        "upon": "all_success",
        "retry": Retry(**_RETRY),
        "allow_failure": False,
        "needs_previous": False,
        "extra": {},
    },
    Job: {
        **dict.fromkeys(("rule", "grace", "trigger", "when", "if_", "wait"), None),
        "timezone": "UTC",
        "overlap": "skip",
        "catchup": "latest",
        "follows_needs": False,
    },
    Workflow: {
        **dict.fromkeys(("timeout", "max_parallel", "notify"), None),
        **dict.fromkeys(("tags", "variables", "secrets", "links", "renamed_from"), ()),
        "description": "",
        "enabled": True,
        "timezone": "UTC",
        "params": {},
        "pools": {},
        "cwd": "",
        "calendars": {},
    },
}
# Every field in its order, with `...` for one that is always stored.
_TEMPLATES = {kind: {name: values.get(name, ...) for name in kind._fields} for kind, values in OMITTED.items()}

Part = TypeVar("Part", Workflow, Job, Task, Retry, Notify, Param, Variables)


def encode(workflow: Workflow) -> str:
    body = _set_fields(workflow)
    body["tasks"] = [_encode_task(task) for task in workflow.tasks.values()]
    body["jobs"] = [_set_fields(job) for job in workflow.jobs]
    body["variables"] = [_set_fields(level) for level in workflow.variables]
    body["params"] = {name: _set_fields(param) for name, param in workflow.params.items()}
    if workflow.notify is not None:
        body["notify"] = _set_fields(workflow.notify)
    return json.dumps({"version": VERSION, "workflow": body}, separators=(",", ":"))


def decode(text: str) -> Workflow:
    """Raises FlowrunError for a version that this flowrun does not know."""
    stored = json.loads(text)
    if (version := stored.get("version")) != VERSION:
        raise FlowrunError(
            f"a stored workflow definition has version {version}, but this flowrun reads only version {VERSION}",
            "a newer flowrun has used this state; upgrade flowrun",
        )
    body = stored["workflow"]
    body["tasks"] = {task["name"]: _decode_task(task) for task in body["tasks"]}
    body["jobs"] = [_build(Job, job) for job in body["jobs"]]
    body["variables"] = [_build(Variables, level) for level in body["variables"]]
    body["params"] = {name: _build(Param, param) for name, param in body["params"].items()}
    if "notify" in body:
        body["notify"] = _build(Notify, body["notify"])
    return _build(Workflow, body)


def _set_fields(value: Part) -> dict[str, Any]:
    template = _TEMPLATES[type(value)]
    return dict(compress(zip(template, value, strict=True), map(ne, value, template.values())))


def _build(kind: type[Part], fields: dict[str, Any]) -> Part:
    return kind._make((_TEMPLATES[kind] | fields).values())


def _encode_task(task: Task) -> dict[str, Any]:
    fields = _set_fields(task)
    if task.extra:
        fields |= fields.pop("extra")
    if "retry" in fields:
        fields["retry"] = _set_fields(task.retry)
    if task.notify is not None:
        fields["notify"] = _set_fields(task.notify)
    return fields


def _decode_task(fields: dict[str, Any]) -> Task:
    if "retry" in fields:
        fields["retry"] = _build(Retry, fields["retry"])
    if "notify" in fields:
        fields["notify"] = _build(Notify, fields["notify"])
    if not TASK_FIELDS.issuperset(fields):
        fields["extra"] = {key: fields.pop(key) for key in list(fields) if key not in TASK_FIELDS}
    return _build(Task, fields)
