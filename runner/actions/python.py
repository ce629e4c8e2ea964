"""`call`: a Python function, in a process of its own."""

import json
import re
from typing import Any

from runner.actions import Action, ActionCommand, Path, Report, Values
from runner.model.definitions import Task, Workflow
from runner.model.launch import Call
from runner.model.text import quote
from runner.secrets.data import texts_in


def _normalize(fields: dict[str, Any], path: Path, report: Report) -> None:
    if not isinstance(fields.get("args"), list | dict | None):
        fields["args"] = [fields["args"]]


def _check(task: Task, workflow: Workflow, report: Report) -> None:
    text = task.call or ""
    module, colon, function = text.partition(":")
    is_name = all(part.isidentifier() for part in [*module.split("."), *function.split(".")])
    if (not is_name or module.endswith(".py")) and "${{" not in text:
        if not colon:
            module, _, function = text.removesuffix(".py").rpartition(".")
        module, function = module.removesuffix(".py").strip("./ ").replace("/", "."), function.strip("() ")
        meant = f"{module}:{function}"
        fits = re.fullmatch(r"[^\W\d][\w.]*:[^\W\d]\w*", meant)
        hint = f"did you mean {quote(meant)}?" if fits else "write it like etl.load:main, with arguments under 'args'"
        report.error(("tasks", task.name, "call"), f"'call' must be module:function, not {quote(text)}", hint)


def _launch(task: Task, values: Values) -> ActionCommand:
    args = values.fill(task.args, "args")
    call = Call(task.call or "", _arguments(args), task.python)
    return ActionCommand(call, [(name, text) for text, name, _ in texts_in({"args": args})])


def _arguments(args: Any) -> str:
    """A single value is passed as the only argument."""
    if isinstance(args, dict):
        return json.dumps([[], args])
    return "[[],{}]" if args is None else json.dumps([args if isinstance(args, list) else [args], {}])


ACTION = Action(
    keys=("call", "args"),
    template_keys=("args",),
    check=_check,
    credentials=None,
    launch=_launch,
    describe=lambda task: f"call {task.call}",
    output="returned",
    normalize=_normalize,
    output_kinds=("secret",),
    hints={"output": "remove it: what the function returns is the output"},
)
