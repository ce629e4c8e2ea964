"""Mistakes in files, the way a compiler prints them."""

from collections.abc import Iterator, Sequence

from runner.cli.ansi import Style, one_line, paint, printable
from runner.cli.render import formatting
from runner.cli.terminal import Terminal
from runner.model.errors import Problem
from runner.model.text import counted

MAX_EXCERPT_WIDTH = 110


def problem_lines(terminal: Terminal, problems: Sequence[Problem]) -> Iterator[str]:
    for problem in problems:
        style: Style = "bad" if problem.severity == "error" else "warn"
        place = paint(f"{formatting.path(problem.file)}:{problem.line}:{problem.column}:", "bold")
        label = paint("warning: ", style) if problem.severity == "warning" else ""
        yield f"{place} {label}{one_line(problem.message)}"
        if problem.source.strip():
            gutter = f"  {problem.line} │ "
            before, after = _excerpt(problem, min(terminal.width - len(gutter), MAX_EXCERPT_WIDTH))
            yield terminal.crop(paint(gutter, "dim") + before + after, terminal.width)
            yield paint("│ ".rjust(len(gutter)), "dim") + " " * terminal.measure(before) + paint("^", style)
        lead = f"  {paint('hint:', 'accent')} "
        for line in printable(problem.hint).splitlines():
            yield from terminal.wrap(line, lead)
            lead = " " * terminal.measure(lead)
        yield ""


def _excerpt(problem: Problem, available: int) -> tuple[str, str]:
    """The line before and from its column, clipped around that."""
    source, split = problem.source.rstrip(), max(problem.column - 1, 0)
    before, after = (printable(part).replace("\t", " ").replace("\n", " ") for part in (source[:split], source[split:]))
    keep = max(available // 2, available - len(after), 2)
    if len(before) > keep:
        before = "…" + before[1 - keep :]
    if len(before) + len(after) > available:
        after = after[: max(available - len(before) - 1, 1)] + "…"
    return before, after


def verdict(problems: Sequence[Problem], workflows: int, tasks: int) -> str:
    errors = [problem for problem in problems if problem.severity == "error"]
    warnings = len(problems) - len(errors)
    tail = f", {counted(warnings, 'warning')}" if warnings else ""
    if errors:
        files = counted(len({error.file for error in errors}), "file")
        return f"{formatting.SIGNS['failed']} {counted(len(errors), 'error')} in {files}{tail}"
    checked = f"{counted(workflows, 'workflow')}, {counted(tasks, 'task')}"
    return f"{formatting.SIGNS['success']} {checked}: no errors{tail}"
