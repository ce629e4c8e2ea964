"""Parse a file's conditions and `${{ }}` templates, and report each `${{` that would stay text."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from runner.actions import all_actions
from runner.conditions import ConditionError, parse_condition, parse_template
from runner.conditions.facts import Reference
from runner.loading.definitions.shared_keys import levels_of
from runner.loading.yaml_tree.document import Document, Path
from runner.model.text import quote

CONDITION_KEYS = ("when", "if", "stop_when")
TEMPLATE_KEYS = frozenset(["env", "cwd", "foreach", "notify"]).union(
    *(action.template_keys for action in all_actions().values())
)
_PLACES_HINT = "it works in the values of env, args, http, cwd, foreach, notify, a task's params and a 'run' list"


class Use(NamedTuple):
    """A condition or a template, with the names in it."""

    path: Path
    text: str
    references: tuple[Reference, ...]
    from_settings: bool = False

    @property
    def place(self) -> Path:
        """Where in the workflow's file to report it."""
        return () if self.from_settings else self.path

    @property
    def task(self) -> str | None:
        return str(self.path[1]) if self.path[0] == "tasks" and len(self.path) > 1 else None

    @property
    def key(self) -> str:
        return level_key(self.path)


def read_templates(data: Mapping[str, Any], document: Document) -> Iterator[Use]:
    for path, text, is_key in texts_in(data, (), "${{"):
        key = level_key(path)
        if key in CONDITION_KEYS or key.startswith("x-"):
            continue
        if is_key:
            document.error(path, "'${{ }}' does not work in a key", _PLACES_HINT, key=True)
        elif key == "run" and isinstance(path[-1], str):
            continue  # Shell text is no template, which its action reports.
        elif key in ("description", "tags", "approval"):
            document.warn(path, f"'${{{{ }}}}' stays as it is written in {key!r}", _PLACES_HINT)
        elif key not in TEMPLATE_KEYS or (key == "params" and path[0] != "tasks"):
            document.error(path, f"'${{{{ }}}}' does not work in {quote(key)}", _PLACES_HINT)
        else:
            try:
                use = Use(path, text, parse_template(text).references)
            except ConditionError as error:
                _report_syntax(error, text, path, document)
                continue
            if key == "notify" and any(kind not in ("env", "params") for kind, _ in use.references):
                hint = "some notifications have no run; write ${{ env.NAME }} or ${{ params.name }}"
                document.error(path, "only env and params can be used in 'notify'", hint)
            else:
                yield use


def level_key(path: Path) -> str:
    """The key of a task, of `defaults` or of the file that a path leads into."""
    if path[0] == "tasks" and len(path) > 1:
        return str(path[2]) if len(path) > 2 else "run"
    return str(path[1] if path[0] == "defaults" and len(path) > 1 else path[0])


def texts_in(value: Any, path: Path, holding: str = "") -> Iterator[tuple[Path, str, bool]]:
    """Each text with `holding` in it: its path, itself, and whether it is a key."""
    if isinstance(value, str):
        if holding in value:
            yield path, value, False
    elif isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(step, str) and holding in step:
                yield (*path, step), step, True
            yield from texts_in(item, (*path, step), holding)


def _report_syntax(error: ConditionError, text: str, path: Path, document: Document) -> None:
    node = document.node(path)
    source = document.source_of(node)
    start = source.line(node.line).find(text, node.column - 1)  # not there if it has escapes or spans lines
    source.report("error", node.line, node.column if start < 0 else start + 1 + error.offset, error.message, error.hint)


def read_conditions(data: Mapping[str, Any], document: Document) -> Iterator[Use]:
    for level, keys in levels_of(data):
        for key in filter(keys.__contains__, CONDITION_KEYS):
            path = (*level, key)
            try:
                condition = parse_condition(keys[key])
            except ConditionError as error:
                _report_syntax(error, keys[key], path, document)
                continue
            if key != "if" and not condition.can_change:
                message = f"this {key!r} cannot change during a run, so waiting for it is pointless"
                document.error(path, message, "use 'if', which is checked once and skips the task if it is false")
            for message, hint in condition.warnings:
                document.warn(path, message, hint)
            yield Use(path, keys[key], condition.references)
