"""What a task gave, as the JSON text that is kept as its output.

In place of an output that could not be kept stands an object with the cause. It holds NaN, which no real output can,
and it may be nested in the output of a `foreach` or a child run.
"""

import json
from typing import Any

from runner.conditions.values import IncompleteOutput, JsonText

_NOT_KEPT = '{"not kept":NaN,"cause":'  # The Python host and the supervisor write this too.
_BYTE_ORDER_MARK = "\ufeff"


def read_output(kind: str | None, data: bytes, *, is_returned: bool = False) -> str | None:
    """`kind` is the task's `output`. Raises ValueError with the reason for which the task has failed."""
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        raise ValueError(f"its output is not UTF-8 text (at byte {error.start:,})") from None
    if is_returned:  # It is JSON already.
        if kind and text.startswith(_NOT_KEPT):
            raise ValueError(f"its output cannot be kept: {_first_cause(text)}")
        return None if text == "null" else text
    if kind != "secret":
        text = text.removeprefix(_BYTE_ORDER_MARK)
    if kind == "lines":
        text = text.rstrip("\r\n")
        return json.dumps([line.removesuffix("\r") for line in text.split("\n")] if text else [])
    if kind != "json":
        return json.dumps(text[:-2] if text.endswith("\r\n") else text.removesuffix("\n"))
    try:
        return json.dumps(json.loads(data), allow_nan=False, separators=(",", ":"))
    except (ValueError, RecursionError) as error:
        cause = (
            "it is nested too deeply" if isinstance(error, RecursionError) else error if text.strip() else "it is empty"
        )
        raise ValueError(f"its output is not JSON: {cause}") from None


def not_kept(cause: str) -> str:
    """What is stored in place of an output."""
    return f"{_NOT_KEPT}{json.dumps(cause)}}}"


def not_kept_note(output: str | None) -> str:
    """A remark for a task's reason. Empty if all of its output was kept."""
    if output is None or _NOT_KEPT not in output:
        return ""
    what = "its result" if output.startswith(_NOT_KEPT) else "part of its result"
    return f"{what} was not kept: {_first_cause(output)}"


def shown_output(output: str | None) -> Any:
    """Plain data, with null for what was not kept."""
    if output is None:
        return None
    hook = (lambda value: None if _is_not_kept(value) else value) if _NOT_KEPT in output else None
    return json.loads(output, object_hook=hook)


def output_value(task: str, output: str) -> Any:
    """What `outputs.TASK` reads."""
    value = json.loads(output)
    if _NOT_KEPT not in output:
        return value
    try:
        return _mark_incomplete(task, value)
    except RecursionError:
        return _incomplete(task, _first_cause(output))


def secret_value(secret: str) -> Any:
    """What `outputs.TASK` reads of an `output: secret`, or of a `foreach`'s list of them."""
    value = json.loads(secret)
    if isinstance(value, list):
        return [JsonText(item) if isinstance(item, str) else item for item in value]
    return JsonText(value) if isinstance(value, str) else value


def _first_cause(output: str) -> str:
    return str(json.JSONDecoder().raw_decode(output, output.index(_NOT_KEPT) + len(_NOT_KEPT))[0])


def _is_not_kept(value: dict[str, Any]) -> bool:
    return isinstance(mark := value.get("not kept"), float) and mark != mark


def _incomplete(task: str, cause: str) -> IncompleteOutput:
    return IncompleteOutput(f"the result of '{task}' was not kept: {cause}")


def _mark_incomplete(name: str, value: Any) -> Any:
    if not isinstance(value, dict | list):
        return value
    if isinstance(value, dict) and _is_not_kept(value):
        return _incomplete(name, value["cause"])
    problem = None
    for key in value if isinstance(value, dict) else range(len(value)):
        value[key] = part = _mark_incomplete(f"{name}/{key}", value[key])
        if problem is None and isinstance(part, IncompleteOutput):
            problem = part.problem
    return value if problem is None else IncompleteOutput(problem, value)
