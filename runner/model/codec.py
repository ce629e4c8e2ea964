"""A workflow as versioned JSON, the form in which runs keep their definition.

Fields at their default are left out, so changing a default in `definitions` needs a new version here.
"""

import json
from itertools import compress
from operator import ne
from typing import Any

from runner.model.definitions import Job, Notify, Param, Retry, Task, Variables, Workflow

VERSION = 1
_KINDS: list[Any] = [Workflow, Job, Task, Retry, Notify, Param, Variables]
_DEFAULTS = {kind: (kind._fields, [kind._field_defaults.get(name, ...) for name in kind._fields]) for kind in _KINDS}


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
    body = json.loads(text)["workflow"]
    body["tasks"] = {task["name"]: _decode_task(task) for task in body["tasks"]}
    body["jobs"] = [Job(**job) for job in body["jobs"]]
    body["variables"] = [Variables(**level) for level in body["variables"]]
    body["params"] = {name: Param(**param) for name, param in body["params"].items()}
    if "notify" in body:
        body["notify"] = Notify(**body["notify"])
    return Workflow(**body)


def _set_fields(value: Workflow | Job | Task | Retry | Notify | Param | Variables) -> dict[str, Any]:
    fields, defaults = _DEFAULTS[type(value)]
    return dict(compress(zip(fields, value, strict=True), map(ne, value, defaults)))


def _encode_task(task: Task) -> dict[str, Any]:
    fields = _set_fields(task)
    if "retry" in fields:
        fields["retry"] = _set_fields(task.retry)
    if task.notify is not None:
        fields["notify"] = _set_fields(task.notify)
    return fields


def _decode_task(fields: dict[str, Any]) -> Task:
    if "retry" in fields:
        fields["retry"] = Retry(**fields["retry"])
    if "notify" in fields:
        fields["notify"] = Notify(**fields["notify"])
    return Task(**fields)
