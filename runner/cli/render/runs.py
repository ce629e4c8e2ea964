"""Past runs: many in a table, or one with its tasks."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from runner.cli.ansi import one_line, paint, shorten
from runner.cli.render import formatting
from runner.cli.render.status import fact
from runner.cli.terminal import Terminal
from runner.model.text import counted
from runner.operations.views import RunView, TaskView

MAX_LOG_COMMANDS = 5
MAX_ITEMS = 10
MAX_VALUE_WIDTH = 60

_CAUSES = {
    "schedule": "on schedule",
    "catchup": "to catch up",
    "immediately": "when first seen",
    "boot": "after booting",
    "statement": "by its condition",
    "needs": "by its needs",
    "hand": "manual",
    "backfill": "by a backfill",
    "child": "by another run",
}


def history_lines(terminal: Terminal, runs: Sequence[RunView]) -> Iterator[str]:
    rows = (
        (
            run["id"],
            one_line(run["job"]),
            formatting.timestamp(run["slot"] or run["created"]),
            formatting.STATES[run["state"]],
            formatting.took(run["seconds"]),
            _note(run),
        )
        for run in runs
    )
    return terminal.table(rows, header=("RUN", "JOB", "DUE", "STATE", "TOOK", "NOTE"))


def _note(run: RunView) -> str:
    return formatting.dotted(
        paint(_cause(run), "dim") if run["cause"] != "schedule" else "",
        one_line(run["reason"]) if run["state"] not in ("success", "running") else "",
    )


def _cause(run: RunView) -> str:
    return f"called by #{run['parent']}" if run["parent"] else _CAUSES[run["cause"]]


def headline(run: RunView) -> str:
    length = f" in {formatting.took(run['seconds'])}" if run["seconds"] is not None else ""
    return f"{paint(one_line(run['job']), 'bold')} #{run['id']}  {formatting.STATES[run['state']]}{length}"


def tally(states: Mapping[str, int]) -> str:
    return ", ".join(f"{states[state]:,} {state}" for state in formatting.STATES if states.get(state))


def failed_names(run: RunView) -> Iterator[str]:
    return (each["name"] for task in run["tasks"] for each in task["items"] or [task] if each["state"] == "failed")


def run_lines(
    terminal: Terminal, run: RunView, logged: Sequence[str], flags: Sequence[str], *, all_items: bool
) -> Iterator[str]:
    """`logged` are the failed tasks whose logs are worth pointing to."""
    yield headline(run)
    slot = formatting.timestamp(run["slot"])
    if run["slots"] > 1:
        slot += f" to {formatting.timestamp(run['last_slot'])} ({counted(run['slots'], 'slot')})"
    facts = {
        "Reason": one_line(run["reason"]),
        "Slot": slot,
        "Params": ", ".join(f"{one_line(name)}={_value(value)}" for name, value in run["params"].items()),
        "Started": formatting.dotted(formatting.timestamp(run["started"]), _cause(run)) if run["started"] else "",
        "Ended": formatting.timestamp(run["ended"]),
        "Tasks": tally(Counter(task["state"] for task in run["tasks"])),
    }
    for label, value in facts.items():
        if value:
            yield from terminal.wrap(value, fact(label, ""))
    if run["tasks"]:
        yield ""
        rows = (row for task in run["tasks"] for row in (*_task_rows(task), *_item_rows(task, all_items)))
        yield from terminal.table(rows, header=("TASK", "STATE", "STARTED", "TOOK", "NOTE"))
    if hints := [*log_commands(run["id"], logged, flags), *_next_steps(run, flags, all_items)]:
        yield from ("", *hints)


def _next_steps(run: RunView, flags: Sequence[str], all_items: bool) -> Iterator[str]:
    tasks = run["tasks"]
    if not all_items and any(len(_failed_items(task)) < len(task["items"]) for task in tasks):
        yield paint("Items: ", "dim") + formatting.command_line("show", run["id"], options=["--items", *flags])
    children = (each["child"] for task in tasks for each in (task, *_failed_items(task)) if each["state"] != "success")
    for child in list(filter(None, children))[:MAX_LOG_COMMANDS]:
        yield paint("Child: ", "dim") + formatting.command_line("show", child, options=flags)
    for task in tasks:
        if task["approval"] is not None:
            yield paint("Approve: ", "dim") + formatting.approval_command(run["id"], task["name"], flags)


def _failed_items(task: TaskView) -> list[TaskView]:
    return [item for item in task["items"] if item["state"] == "failed"][:MAX_ITEMS]


def _item_rows(task: TaskView, all_items: bool) -> Iterator[tuple[str, ...]]:
    listed = task["items"] if all_items else _failed_items(task)
    for item in listed:
        yield from _task_rows(item, is_item=True)
    rest: Counter[str] = Counter(item["state"] for item in task["items"])
    rest.subtract(item["state"] for item in listed)
    if rest.total():
        label = counted(rest.total(), "more item" if listed else "item")
        yield paint(f"  {label}", "dim"), "", "", "", paint(tally(rest), "dim")


def _value(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return shorten(one_line(text[: 10 * MAX_VALUE_WIDTH]), MAX_VALUE_WIDTH)


def _task_rows(task: TaskView, *, is_item: bool = False) -> Iterator[tuple[str, ...]]:
    attempt = f"attempt {task['attempts']}" if task["attempts"] > 1 and task["state"] != "failed" else ""
    outcome = one_line(task["reason"])
    if task["state"] == "success":
        output = "" if task["output"] is None else f"{paint('→', 'dim')} {_value(task['output'])}"
        outcome = f"run {task['child']}" if task["child"] else output
        outcome = formatting.dotted(outcome, one_line(task["remark"]))
    note = formatting.dotted(_value(task["item"]) if is_item else "", attempt, outcome)
    yield (
        ("  " if is_item else "") + one_line(task["name"]),
        formatting.STATES[task["state"]],
        _clock(task["started"]),
        formatting.took(task["seconds"]),
        note,
    )
    for earlier in reversed(task["earlier_attempts"]):
        note = f"attempt {earlier['attempt']} · {one_line(earlier['reason'])}"
        yield "", "", paint(_clock(earlier["started"]), "dim"), "", paint(note, "dim")


def _clock(time: str | None) -> str:
    return formatting.timestamp(time)[11:19]


def log_commands(run: str, tasks: Sequence[str], flags: Sequence[str]) -> Iterator[str]:
    for index, task in enumerate(tasks[:MAX_LOG_COMMANDS]):
        yield paint("     " if index else "Log: ", "dim") + formatting.command_line("logs", run, task, options=flags)
