"""Read the conditions of a file."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from runner.conditions import ConditionError, parse_condition
from runner.loading.definitions.shared_keys import levels_of
from runner.loading.definitions.templates import CONDITION_KEYS, Use, report_syntax
from runner.loading.yaml_tree.document import Document, Path
from runner.model.states import TaskState
from runner.model.text import quote

_COMPARED_STATE = r"""(?<![\w.'"])states(?:\.\w+|\[[^]]*\])\s*(?:[=!]=\s*('\w*'|"\w*")|(?:not\s+)?in\s*[\[(]([^])]*))"""


def read_conditions(data: Mapping[str, Any], document: Document) -> Iterator[Use]:
    for level, keys in levels_of(data):
        for key in filter(keys.__contains__, CONDITION_KEYS):
            path = (*level, key)
            try:
                condition = parse_condition(keys[key])
            except ConditionError as error:
                report_syntax(error, keys[key], path, document)
                continue
            if key != "if" and not condition.can_change:
                message = f"this {key!r} cannot change during a run, so waiting for it is of no use"
                document.error(path, message, "use 'if', which is asked once and skips when it is false")
            for message, hint in condition.warnings:
                document.warn(path, message, hint)
            yield Use(path, keys[key], condition.references)


def check_state_names(text: str, path: Path, document: Document) -> None:
    states = get_args(TaskState)
    for one, several in re.findall(_COMPARED_STATE, text):
        for word in re.findall(r"""['"](\w*)['"]""", one or several):
            if word not in states:
                hint = document.speller.suggest(word, states, "states")
                document.error(path, f"a task's state is never {quote(word)}", hint)
