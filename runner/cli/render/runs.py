"""Past runs: many in a table, or one with its tasks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from runner.cli.render import words
from runner.cli.render.overview import fact
from runner.cli.screen import Screen
from runner.cli.text import one_line, paint
from runner.model.words import counted
from runner.operations.views import RunView, TaskView

MOST_LOG_COMMANDS = 5

_CAUSES = {
    "schedule": "on schedule",
    "catchup": "to catch up",
    "immediately": "when first seen",
    "boot": "after booting",
    "statement": "by its statement",
    "needs": "by its needs",
    "hand": "by hand",
}


def history_lines(screen: Screen, runs: Sequence[RunView]) -> Iterator[str]:
    rows = (
        (
            run["id"],
            one_line(run["job"]),
            words.timestamp(run["slot"] or run["created"]),
            words.STATES[run["state"]],
            words.took(run["seconds"]),
            _note(run),
        )
        for run in runs
    )
    return screen.table(rows, header=("RUN", "JOB", "DUE", "STATE", "TOOK", "NOTE"))


def _note(run: RunView) -> str:
    return words.dotted(
        paint(_CAUSES[run["cause"]], "dim") if run["cause"] != "schedule" else "",
        one_line(run["reason"]) if run["state"] != "success" else "",
    )


def headline(run: RunView) -> str:
    length = f" in {words.took(run['seconds'])}" if run["seconds"] is not None else ""
    return f"{paint(one_line(run['job']), 'bold')} #{run['id']}  {words.STATES[run['state']]}{length}"


def tally(states: Mapping[str, int]) -> str:
    return ", ".join(f"{states[state]:,} {state}" for state in words.STATES if states.get(state))


def run_lines(screen: Screen, run: RunView, flags: Sequence[str]) -> Iterator[str]:
    yield headline(run)
    slot = words.timestamp(run["slot"])
    if run["slots"] > 1:
        slot += f" to {words.timestamp(run['last_slot'])} ({counted(run['slots'], 'slot')})"
    facts = {
        "Reason": one_line(run["reason"]),
        "Slot": slot,
        "Started": words.dotted(words.timestamp(run["started"]), _CAUSES[run["cause"]]) if run["started"] else "",
        "Ended": words.timestamp(run["ended"]),
        "Tasks": tally(Counter(task["state"] for task in run["tasks"])),
    }
    for label, value in facts.items():
        if value:
            yield from screen.wrap(value, fact(label, ""))
    if run["tasks"]:
        yield ""
        rows = (row for task in run["tasks"] for row in _task_rows(task))
        yield from screen.table(rows, header=("TASK", "STATE", "STARTED", "TOOK", "NOTE"))
    if failed := [task["name"] for task in run["tasks"] if task["state"] == "failed"]:
        yield ""
        yield from log_commands(run["id"], failed, flags)


def _task_rows(task: TaskView) -> Iterator[tuple[str, ...]]:
    attempt = f"attempt {task['attempts']}" if task["attempts"] > 1 and task["state"] != "failed" else ""
    note = words.dotted(attempt, one_line(task["reason"]) if task["state"] != "success" else "")
    yield (
        one_line(task["name"]),
        words.STATES[task["state"]],
        _clock(task["started"]),
        words.took(task["seconds"]),
        note,
    )
    for earlier in reversed(task["earlier_attempts"]):
        note = f"attempt {earlier['attempt']} · {one_line(earlier['reason'])}"
        yield "", "", paint(_clock(earlier["started"]), "dim"), "", paint(note, "dim")


def _clock(time: str | None) -> str:
    return words.timestamp(time)[11:19]


def log_commands(run: str, tasks: Sequence[str], flags: Sequence[str]) -> Iterator[str]:
    for index, task in enumerate(tasks[:MOST_LOG_COMMANDS]):
        yield paint("     " if index else "Log: ", "dim") + words.command_line("logs", run, task, options=flags)
