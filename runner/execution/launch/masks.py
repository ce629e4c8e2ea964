"""What to mask in an attempt's output: each secret that it may come upon, in each form that a program prints."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from runner.conditions import as_text
from runner.execution.launch.environment import Scope
from runner.execution.supervisor.masking import fields_of, forms_of
from runner.model.definitions import Task, Workflow
from runner.secrets.names import is_distinctive, is_secret_name, only_describes
from runner.secrets.patterns import find_secrets
from runner.secrets.redactor import Redactor

_PUBLIC_FIELDS = ("type", "scope", "status")  # as in an OAuth reply
_forms_of = lru_cache(maxsize=1024)(forms_of)


class Masks(NamedTuple):
    hidden: tuple[bytes, ...] = ()
    refused: Mapping[bytes, str] = {}  # those that an output must not hold, each with what it is


def masks_for(
    redactor: Redactor,
    workflow: Workflow,
    task: Task | None,
    scope: Scope,
    given: Iterable[tuple[str, str]],
    secret_outputs: Iterable[Any],
    credentials: Iterable[tuple[str, Iterable[str]]] = (),
) -> Masks:
    """Any task can read what another workflow declares. Of other secrets, it has those in `scope` and in `given`.

    `given` are its other texts, each with the name that it stands under, if any.
    """
    # A run keeps its definition, which may declare what today's no longer does.
    names = (*redactor.names, *workflow.secrets, *(task.secrets if task else ()))
    own = {value: f"the secret {name}" for name in names if (value := scope.get(name))}
    own |= {value: what for what, values in credentials for value in values if value}
    named = [(name, value) for name, value in scope.changes.items() if value and not name.startswith("FLOWRUN_")]
    named += [*given, ("", scope.changes.get("FLOWRUN_ITEM") or "")]
    found = {value for name, text in named for value in _found(redactor, text, name)}
    for output in secret_outputs:
        for key, text in [("", as_text(output)), *fields_of(output)]:
            if (
                not key
                or is_secret_name(key)
                or find_secrets(text)
                or (is_distinctive(text) and not only_describes(key))
            ):
                own[text] = f"the field {key!r} of a secret output of its run" if key else "a secret output of its run"
            elif not key.lower().endswith(_PUBLIC_FIELDS):  # such as a user's name, which an output may well hold
                found.add(text)
    if not (own or found or redactor.declared):
        return Masks()
    return _masks(redactor, tuple(own.items()), frozenset(found))


@lru_cache(maxsize=256)
def _found(redactor: Redactor, text: str, name: str) -> list[str]:
    found = []
    for start, end in redactor.find(text, name):
        value, around = text[start:end], text[start - 1 : end + 1]
        if is_distinctive(value):
            found.append(value)
        elif around == f":{value}@":  # A password such as `postgres` is masked only in a URL.
            found.append(around)
    return found


@lru_cache(maxsize=16)
def _masks(redactor: Redactor, own: tuple[tuple[str, str], ...], found: frozenset[str]) -> Masks:
    labels = dict(own) | dict(redactor.declared)
    refused = {form: label for value, label in labels.items() for form in _forms_of(value)}
    return Masks(tuple(sorted({*refused, *(form for value in found for form in _forms_of(value))})), refused)
