"""The `${{ }}` in a definition's values: fill them in, and see what they read."""

from collections.abc import Iterator, Mapping
from typing import Any

from runner.conditions import ConditionError, Facts, as_json, parse_condition, parse_template
from runner.conditions.facts import Reference
from runner.model.definitions import Task
from runner.model.dependencies import own_conditions
from runner.model.errors import FlowrunError
from runner.secrets.names import MIN_LENGTH

_LITERAL = frozenset(["description", "approval", "when", "if_", "stop_when"])


def render(value: Any, facts: Facts) -> Any:
    """Plain JSON data. What a template gives is never read as a template again. Raises EvaluationError."""
    if isinstance(value, str):
        return as_json(parse_template(value).render(facts)) if "${{" in value else value
    if isinstance(value, list | tuple):
        return [render(item, facts) for item in value]
    if isinstance(value, dict):
        return {key: render(item, facts) for key, item in value.items()}
    return value


def outputs_read(workflow: str, task: Task) -> set[str]:
    """The tasks whose outputs this one uses."""
    # In any other field, the loader lets `${{` stand only as a template.
    texts = _texts([value for key, value in zip(task._fields, task, strict=True) if value and key not in _LITERAL])
    references = [each for text in texts if "${{" in text for each in parse_template(text).references]
    references += [each for text in own_conditions(task) for each in parse_condition(text).references]
    return {name.removeprefix(f"{workflow}/") for kind, name in references if kind == "outputs"}


def references(text: Any) -> tuple[Reference, ...]:
    try:
        return parse_template(text).references if isinstance(text, str) and "${{" in text else ()
    except ConditionError:
        return ()  # reported with the other templates


def literal_text(text: str) -> str:
    """The text with a digit for each `${{ }}`; nothing if one of those is wrong, which is reported elsewhere."""
    try:
        return "".join(part if isinstance(part, str) else "0" for part in parse_template(text).parts)
    except ConditionError:
        return ""


def refuse_secrets(value: Any, what: str, files: Mapping[str, str], environment: Mapping[str, str]) -> None:
    """For a value that is about to be stored. `files` has each secret's name with the file that declares it."""
    secrets = {name: environment[name] for name in files if len(environment.get(name, "")) >= MIN_LENGTH}
    for text in _texts(value) if secrets else ():
        for name, secret in secrets.items():
            if secret in text:
                raise FlowrunError(
                    f"{what} would store the value of the secret {name} of {files[name].rpartition('/')[2]}",
                    f"tasks can read it as ${name} instead",
                )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
