"""The order of a workflow's tasks: which go side by side, and what each waits on."""

from collections.abc import Iterator, Sequence

from runner.cli.ansi import one_line, paint, shorten, uncoloured
from runner.cli.render import formatting
from runner.cli.terminal import Terminal
from runner.model.text import counted
from runner.operations.views import NodeView

MAX_IN_FULL = 40
MAX_STAGES = 12
MAX_NEEDS = 6
MAX_ACTION_WIDTH = 70
MAX_FACTS_WIDTH = 36

_UPON = {
    "all_success": "after {}",
    "any_success": "after any of {}",
    "all_failure": "if all fail: {}",
    "any_failure": "if any fails: {}",
    "all_done": "after {}, pass or fail",
    "any_done": "after any of {}, pass or fail",
    "none_failed": "after {}, unless one failed",
}


def by_stage(tasks: Sequence[NodeView]) -> list[list[NodeView]]:
    stages: dict[int, list[NodeView]] = {}
    for task in tasks:
        stages.setdefault(task["stage"], []).append(task)
    return [stages[number] for number in sorted(stages)]


def stage_lines(terminal: Terminal, tasks: Sequence[NodeView], *, in_full: bool = False) -> Iterator[str]:
    """A line a task, or for a big graph a line a stage, unless it is wanted `in_full`."""
    stages = by_stage(tasks)
    if len(tasks) > MAX_IN_FULL and not in_full:
        return _summary(terminal, stages)
    return _detail(terminal, stages, len(tasks) + MAX_NEEDS if in_full else MAX_NEEDS, with_rules=in_full)


def _detail(terminal: Terminal, stages: list[list[NodeView]], max_needs: int, *, with_rules: bool) -> Iterator[str]:
    digits = len(str(len(stages)))
    longest = max((terminal.measure(one_line(task["name"])) for stage in stages for task in stage), default=0)
    facts = {task["name"]: _facts(task, max_needs) for stage in stages for task in stage}
    facts_width = min(max(map(terminal.measure, facts.values()), default=0), MAX_FACTS_WIDTH)
    # If every task has the same command, showing it would not tell them apart.
    shows_command = len(facts) == 1 or len({_about(task) for stage in stages for task in stage}) > 1
    for number, stage in enumerate(stages, 1):
        for index, task in enumerate(stage):
            last = index == len(stage) - 1
            branch = ("└" if last else "├") if index else f"{number} {'─' if last else '┬'}"
            name = terminal.pad(one_line(task["name"]), min(longest, 28))
            lead = f"  {paint(branch.rjust(digits + 2), 'dim')} {name}  "
            text = facts[task["name"]]
            padded = terminal.pad(text, facts_width) + "  " if facts_width else ""
            if shows_command and (available := terminal.width - terminal.measure(lead + padded)) >= 12:
                text = padded + terminal.crop(paint(_about(task), "dim"), available)
            conditions = list(_conditions(task, with_rule=with_rules))
            if conditions and not uncoloured(text).strip():
                text = conditions.pop(0)
            first, *rest = terminal.wrap(text, lead)
            rest += (line for each in conditions for line in terminal.wrap(each, " " * terminal.measure(lead)))
            yield first.rstrip()
            for line in rest:
                yield line if last else " " * (digits + 3) + paint("│", "dim") + line[digits + 4 :]


def _facts(task: NodeView, max_needs: int) -> str:
    usual = task["usual_seconds"] or 0
    return formatting.dotted(_waits(task, max_needs), f"~{formatting.took(usual)}" if usual >= 1 else "")


def _waits(task: NodeView, max_needs: int) -> str:
    if not task["needs"]:
        return ""
    phrase = _UPON[task["upon"]]
    if len(task["needs"]) == 1:
        phrase = "if {} fails" if task["upon"].endswith("_failure") else phrase.replace("any of ", "")
    return phrase.format(paint(formatting.some(task["needs"], max_needs), "accent"))


def _conditions(task: NodeView, *, with_rule: bool) -> Iterator[str]:
    """What holds it back or stops it, besides its needs."""
    written = [f"{key} {text}" for key, text in task["statements"].items()]
    if with_rule and task["rule"] and task["rule"] not in written:
        yield f"{paint('starts', 'dim')} {one_line(task['rule'])}"
    if others := [need for need in task["outside_needs"] if "/" not in need]:
        yield paint(f"{formatting.some(others, MAX_NEEDS)}: in another job", "dim")
    if task["needs_previous"]:
        yield "after its own success in the previous slot"
    for key, text in task["statements"].items():
        yield f"{paint(key, 'dim')} {one_line(text)}"
    if task["approval"] is not None:
        yield f"{paint('approval', 'warn')} {one_line(task['approval'])}"
    if task["foreach"] is not None:
        yield f"{paint('for each of', 'dim')} {one_line(task['foreach'])}"
    if task["pool"] is not None:
        yield f"{paint('pool', 'dim')} {one_line(task['pool'])}, {task['pool_size']} at once"
    if task["wait"] is not None and (task["outside_needs"] or task["needs_previous"] or "when" in task["statements"]):
        yield paint(f"waits at most {formatting.took(task['wait'])}", "dim")


def _about(task: NodeView) -> str:
    if task["description"]:
        return shorten(one_line(task["description"]), MAX_ACTION_WIDTH)
    first, _, more = task["action"].strip().partition("\n")
    return shorten(f"{one_line(first)}{' …' if more else ''}", MAX_ACTION_WIDTH) if first else ""


def _summary(terminal: Terminal, stages: list[list[NodeView]]) -> Iterator[str]:
    def row(number: int) -> tuple[str, str, str]:
        stage = stages[number - 1]
        label = paint(str(number).rjust(len(str(len(stages)))), "dim")
        return label, counted(len(stage), "task"), formatting.some([task["name"] for task in stage], 3)

    if len(stages) <= MAX_STAGES:
        return terminal.table(map(row, range(1, len(stages) + 1)), indent="  ")
    between = stages[5:-2]
    gap = paint("…", "dim"), counted(sum(map(len, between)), "task"), paint(f"in {len(between):,} steps", "dim")
    return terminal.table([*map(row, range(1, 6)), gap, row(len(stages) - 1), row(len(stages))], indent="  ")


def flow(tasks: Sequence[NodeView]) -> str:
    """The order in one line, such as `extract → clean, check → load`."""
    stages = by_stage(tasks)
    steps = [formatting.some([task["name"] for task in stage], 3) for stage in stages]
    if len(steps) > 6:
        steps[3:-1] = [f"{len(steps) - 4:,} more steps"]
    return " → ".join(steps)


def shape(tasks: Sequence[NodeView]) -> str:
    stages = by_stage(tasks)
    size = counted(len(tasks), "task")
    if len(tasks) <= 1:
        return size
    if len(stages) == len(tasks):
        return f"{size}, one after another"
    if len(stages) == 1:
        return f"{size}, side by side"
    return f"{size} in {len(stages):,} steps, up to {max(map(len, stages)):,} side by side"
