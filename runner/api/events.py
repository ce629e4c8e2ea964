"""How events and errors reach the caller: by `logging`, a callback and exceptions, and never by printing."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from runner.model.errors import Argument, Command, FlowrunError, InvalidProjectError, Problem, spell
from runner.operations.runtime.events import Event, Notice, ProblemsFound, RunChanged, SchedulerStarted, TaskChanged
from runner.operations.runtime.signals import sharing_the_lock

log = logging.getLogger("flowrun")
log.addHandler(logging.NullHandler())

_KEYWORDS = {"from": "start", "to": "end", "for": "duration"}


def tell(callback: Callable[[Event], object] | None, events: Sequence[Event]) -> None:
    for event in events:
        if isinstance(event, Notice):
            event = event._replace(text=spell(event.text, _in_python))
        _log(event)
        try:
            if callback:
                callback(event)
        except Exception:  # It must not take the runs down with it.
            log.exception("the on_event callback failed")


def _log(event: Event) -> None:
    if isinstance(event, RunChanged | TaskChanged):
        task = f", task {event.task!r}" if isinstance(event, TaskChanged) else ""
        level = logging.WARNING if event.state in ("failed", "missed") else logging.DEBUG if task else logging.INFO
        reason = f": {event.reason}" if event.reason else ""
        log.log(level, "run %s of %r%s: %s%s", event.run, event.job, task, event.state, reason)
    elif isinstance(event, Notice):
        log.log(logging.WARNING if event.warning else logging.INFO, "%s", event.text)
    elif isinstance(event, ProblemsFound):
        for problem in event.problems:
            log.log(logging.ERROR if problem.severity == "error" else logging.WARNING, "%s", _located(problem))
    elif isinstance(event, SchedulerStarted):
        log.info("scheduling %s, with state in %s", event.project, event.state)


@contextmanager
def hints_in_errors() -> Iterator[None]:
    """Around each call. It adds the hint to an error's text, since a traceback shows nothing else."""
    try:
        with sharing_the_lock(lambda text, warning: _log(Notice(0.0, text, warning))):
            yield
    except InvalidProjectError as error:
        error.args = ("\n".join(_located(problem) for problem in error.problems if problem.severity == "error"),)
        raise
    except FlowrunError as error:
        error.message, error.hint = spell(error.message, _in_python), spell(error.hint, _in_python)
        error.args = (_with_hint(error.message, error.hint),)
        raise


def _in_python(named: Argument | Command) -> str:
    if isinstance(named, Argument):
        return "`Project(state=...)`" if named.name == "state" else f"`{_keyword(named)}`"
    target = [] if named.target is None else [_literal(named.target)]
    return f"`project.{named.name}({', '.join([*target, *map(_keyword, named.arguments)])})`"


def _keyword(argument: Argument) -> str:
    name = _KEYWORDS.get(argument.name, argument.name)
    return name if argument.value is None else f"{name}={_literal(argument.value)}"


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(each)}" for key, each in value.items()) + "}"
    return "..." if value is None else repr(value) if isinstance(value, int) else json.dumps(value, ensure_ascii=False)


def _located(problem: Problem) -> str:
    return _with_hint(f"{problem.file}:{problem.line}:{problem.column}: {problem.message}", problem.hint)


def _with_hint(message: str, hint: str) -> str:
    return f"{message}\n  hint: {hint}" if hint else message
