"""How events and errors reach the caller: by `logging`, a callback and exceptions, and never by printing."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from runner.model.errors import FlowrunError, InvalidProjectError, Problem
from runner.operations.runtime.events import Event, Notice, ProblemsFound, RunChanged, SchedulerStarted, TaskChanged
from runner.operations.runtime.signals import sharing_the_lock

log = logging.getLogger("flowrun")
log.addHandler(logging.NullHandler())


def tell(callback: Callable[[Event], object] | None, events: Sequence[Event]) -> None:
    for event in events:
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
            log.log(logging.ERROR if problem.severity == "error" else logging.WARNING, "%s", _in_words(problem))
    elif isinstance(event, SchedulerStarted):
        log.info("scheduling %s, with state in %s", event.project, event.state)


@contextmanager
def hints_in_errors() -> Iterator[None]:
    """Around each call. A traceback shows only an error's text."""
    try:
        with sharing_the_lock(lambda text, warning: _log(Notice(0.0, text, warning))):
            yield
    except InvalidProjectError as error:
        error.args = ("\n".join(_in_words(problem) for problem in error.problems if problem.severity == "error"),)
        raise
    except FlowrunError as error:
        error.args = (_with_hint(error.message, error.hint),)
        raise


def _in_words(problem: Problem) -> str:
    return _with_hint(f"{problem.file}:{problem.line}:{problem.column}: {problem.message}", problem.hint)


def _with_hint(message: str, hint: str) -> str:
    return f"{message}\n  hint: {hint}" if hint else message
