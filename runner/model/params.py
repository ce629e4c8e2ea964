"""Give a run's parameters their values, from Python data or from text, and check them against their declarations."""

import json
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date
from typing import Any

from runner.conditions.values import as_json, as_text, read_boolean
from runner.model.definitions import Param, Workflow
from runner.model.errors import Argument, FlowrunError, Text
from runner.model.text import nearest

_MAX_DEPTH = 64
_MAX_VARIABLE = 128 * 1024  # Linux's limit for NAME=VALUE and the NUL that ends it


def resolve_params(workflow: Workflow, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every declared parameter, as JSON data. Raises FlowrunError."""
    values = {name: resolve_param(workflow, name, value) for name, value in given.items()}
    for name in missing_params(workflow, given):
        message = f"the workflow {workflow.name!r} needs a value for its parameter {name!r}"
        raise FlowrunError(
            message, Text("give one, as in ", Argument("params", {name: None}), ", or declare a default")
        )
    values = {name: values.get(name, param.default) for name, param in workflow.params.items()}
    for name, value in values.items():
        if (size := len(f"{name}={as_text(value)}".encode(errors="replace"))) >= _MAX_VARIABLE:
            raise FlowrunError(
                f"the parameter {name!r} of {workflow.name!r} is too large for a task's environment ({size:,} bytes)",
                f"the limit is {_MAX_VARIABLE // 1024} KiB; pass the path of a file instead",
            )
    return values


def missing_params(workflow: Workflow, given: Mapping[str, Any]) -> list[str]:
    return [name for name, param in workflow.params.items() if param.required and name not in given]


def declaration(workflow: Workflow, name: str) -> Param:
    """Raises FlowrunError."""
    if name not in workflow.params:
        hint = nearest(str(name), list(workflow.params), "parameter")
        raise FlowrunError(f"the workflow {workflow.name!r} has no parameter {_shown(name)}", hint)
    return workflow.params[name]


def resolve_param(workflow: Workflow, name: str, value: Any) -> Any:
    """Raises FlowrunError."""
    param = declaration(workflow, name)
    try:
        return conform(param, value)
    except FlowrunError as error:
        raise FlowrunError(f"the parameter {name!r} of {workflow.name!r} {error.message}", error.hint) from None


def conform(param: Param, value: Any) -> Any:
    """The value as JSON data of the declared type. Raises FlowrunError, whose message follows the parameter's name."""
    if value is None and param.default is None and not param.required:
        return None
    _check_plain(value)
    value = _typed(param.type, as_json(value)) if param.type else _like(param.default, as_json(value))
    _check_plain(value)  # text may have been read as JSON
    value = [_bounded(param, item) for item in value] if isinstance(value, list) else _bounded(param, value)
    return _as_condition(param, value) if param.is_condition and isinstance(value, str) else value


def _as_condition(param: Param, text: str) -> Any:
    """Any text is true, so text that says "false" must not stay text."""
    with suppress(ValueError):
        if (zero := _number(text)) == 0 and not isinstance(param.default, str):
            return zero
    if read_boolean(text) is not False:
        return text
    if isinstance(param.default, str) or param.enum:
        message = f"is used as a condition, where the text {_shown(text)} would be true"
        raise FlowrunError(message, "declare it with type: boolean, or with type: string if it is text")
    return False


def _check_plain(value: Any, depth: int = 0) -> None:
    if isinstance(value, Mapping | list | tuple):
        if depth >= _MAX_DEPTH:
            raise FlowrunError(f"is nested more than {_MAX_DEPTH} levels deep", "pass the path of a file instead")
        for item in [*value, *value.values()] if isinstance(value, Mapping) else value:
            _check_plain(item, depth + 1)
    elif isinstance(value, str):
        if "\0" in value:
            raise FlowrunError("cannot hold a NUL character", "the operating system cannot pass one on; remove it")
    elif isinstance(value, int | float):
        if not abs(value) < math.inf or abs(value) > 10**308:
            raise FlowrunError("must be a finite number", "pass it as text if that is what you mean")
    elif value is not None and not isinstance(value, date) and not hasattr(value, "__fspath__"):
        hint = "give text, a number, true or false, a date, or a list or a mapping of those"
        raise FlowrunError(f"cannot be of the type {type(value).__name__}", hint)


def _typed(kind: str, value: Any) -> Any:
    read, words, example = _TYPES[kind]
    with suppress(ValueError, RecursionError):
        if (typed := read(value)) is not None:
            return typed
    raise FlowrunError(f"must be {words}, not {_shown(value)}", f"write it like {example}")


def _like(default: Any, value: Any) -> Any:
    """Text as a value of the default's type, if it then prints as it was written."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            if isinstance(default, list):
                return _list(value)
            if isinstance(default, dict) and isinstance(read := json.loads(value), dict):
                return read
            if isinstance(default, int | float):
                read = read_boolean(value) if isinstance(default, bool) else _number(value)
                return read if read is not None and as_text(read) == value else value
    return value


def _bounded(param: Param, value: Any) -> Any:
    text = as_text(value)
    if param.enum:
        choices = {as_text(choice): choice for choice in param.enum}
        if text not in choices:
            raise FlowrunError(f"cannot be {_shown(value)}", nearest(text, list(choices), "choice"))
        value = choices[text]
    if param.pattern is not None and not re.fullmatch(param.pattern, text):
        raise FlowrunError(f"cannot be {_shown(value)}", f"the whole value must match the pattern {param.pattern}")
    if param.minimum is not None or param.maximum is not None:
        number, hint = _typed("number", value), "give a value within its range"
        if param.minimum is not None and number < param.minimum:
            raise FlowrunError(f"must be at least {param.minimum}, not {text}", hint)
        if param.maximum is not None and number > param.maximum:
            raise FlowrunError(f"must be at most {param.maximum}, not {text}", hint)
    return value


def _string(value: Any) -> str | None:
    return as_text(value) if isinstance(value, str | int | float) else None


def _number(value: Any) -> int | float | None:
    if isinstance(value, str) and re.fullmatch(r"\s*[-+]?[0-9.]+([eE][-+]?[0-9]+)?\s*", value):
        return int(value) if value.strip().lstrip("+-").isdigit() else float(value)
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def _integer(value: Any) -> int | None:
    number = _number(value)
    if isinstance(number, float):
        return int(number) if number.is_integer() and abs(number) < 2**53 else None
    return number


def _date(value: Any) -> str | None:
    return date.fromisoformat(value.strip()).isoformat() if isinstance(value, str) else None


def _list(value: Any) -> Any:
    if not isinstance(value, str):
        return value if value is None or isinstance(value, list) else [value]
    if value.lstrip().startswith("["):
        return json.loads(value)
    return [item.strip() for item in value.split(",")] if value.strip() else []


def _shown(value: Any) -> str:
    text = "none" if value is None else repr(value) if isinstance(value, str) else as_text(value)
    return text if len(text) <= 80 else text[:77] + "..."


_TYPES: dict[str, tuple[Callable[[Any], Any], str, str]] = {
    "string": (_string, "text", "eu-west"),
    "integer": (_integer, "a whole number", "42"),
    "number": (_number, "a number", "1.5"),
    "boolean": (read_boolean, "true or false", "true"),
    "date": (_date, "a date", "2027-01-31"),
    "list": (_list, "a list", 'a,b or, in JSON, ["a", "b"]'),
}
