"""The dry run: each job's rule and tasks, then when they would run."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from runner.cli.ansi import one_line, paint, shorten
from runner.cli.render import formatting, stages
from runner.cli.render.timeline import timeline_lines
from runner.cli.terminal import Terminal
from runner.model.text import counted
from runner.operations.views import PlannedJobView, PlanView
from runner.timing import find_zone

MAX_IN_FULL = 6
MAX_JOBS = 100
MAX_WARNINGS = 10
MAX_CHECKS = 8

_OVERLAP = {
    "queue": "waits for an unfinished run",
    "allow": "runs may overlap",
    "replace": "replaces an unfinished run",
}


def plan_lines(terminal: Terminal, plan: PlanView) -> Iterator[str]:
    zone = find_zone(plan["timezone"])
    start, end = (datetime.fromisoformat(time).astimezone(zone) for time in (plan["from"], plan["to"]))
    jobs = plan["jobs"]
    span = f"{formatting.day(start)} {start:%H:%M} → {formatting.day(end, start.year)} {end:%H:%M}"
    yield from terminal.wrap(f"{span} {paint('(' + plan['timezone'] + ')', 'dim')}", paint("Plan", "bold") + "  ")
    yield from _assumptions(terminal, plan)
    yield ""
    if len(jobs) <= MAX_IN_FULL:
        for job in jobs:
            yield from _job_in_full(terminal, job)
            yield ""
    else:
        yield from _jobs_in_brief(terminal, jobs)
        yield ""
    yield from timeline_lines(terminal, plan, start, end)
    for warning in plan["warnings"][:MAX_WARNINGS]:
        yield from terminal.wrap(one_line(warning), paint("warning: ", "warn"))
    if len(plan["warnings"]) > MAX_WARNINGS:
        yield paint(f"… and {counted(len(plan['warnings']) - MAX_WARNINGS, 'more warning')}", "warn")


def _assumptions(terminal: Terminal, plan: PlanView) -> Iterator[str]:
    if plan["what_if"]:
        yield from terminal.wrap(one_line(", ".join(plan["what_if"])), paint("  what if        ", "warn"))
    for value, label in ((True, "  assumed true   "), (False, "  assumed false  ")):
        if checks := [each["term"] for each in plan["assumed"] if each["value"] is value]:
            yield from terminal.wrap(formatting.some(checks, MAX_CHECKS), paint(label, "warn"))


def _job_in_full(terminal: Terminal, job: PlannedJobView) -> Iterator[str]:
    yield f"{paint(one_line(job['name']), 'bold')}  {paint(formatting.path(job['file']), 'dim')}"
    if job["description"]:
        yield from terminal.wrap(shorten(one_line(job["description"]), 300), "  ")
    rule = formatting.dotted(formatting.rule(job), _OVERLAP.get(job["overlap"], ""))
    yield from terminal.wrap(rule, paint("  starts ", "dim"))
    for note in job["notes"]:
        yield from terminal.wrap(one_line(note), paint("  note   ", "warn"))
    limit = f"at most {job['max_parallel']} at once" if job["max_parallel"] else ""
    yield from terminal.wrap(formatting.dotted(stages.shape(job["tasks"]), limit), paint("  order  ", "dim"))
    yield from stages.stage_lines(terminal, job["tasks"])
    if len(job["tasks"]) > stages.MAX_IN_FULL:
        yield paint(f"  Every task: {formatting.command_line('graph', job['workflow'])}", "dim")


def _jobs_in_brief(terminal: Terminal, jobs: Sequence[PlannedJobView]) -> Iterator[str]:
    shown = jobs[:MAX_JOBS]
    width = min(max(terminal.measure(one_line(job["name"])) for job in shown), 28)
    indent = " " * (width + 2)
    for job in shown:
        yield from terminal.wrap(formatting.rule(job), terminal.pad(paint(one_line(job["name"]), "bold"), width) + "  ")
        for note in job["notes"]:
            yield from terminal.wrap(paint(one_line(note), "warn"), indent)
        if len(job["tasks"]) > 1:
            yield from terminal.wrap(paint(stages.flow(job["tasks"]), "dim"), indent)
        outside = list(dict.fromkeys(need for task in job["tasks"] for need in task["outside_needs"]))
        if unlisted := [need for need in outside if need not in job["rule"]]:
            yield from terminal.wrap(paint(f"needs {formatting.some(unlisted, stages.MAX_NEEDS)}", "dim"), indent)
    if len(jobs) > len(shown):
        yield f"… and {counted(len(jobs) - len(shown), 'more job')}"
    yield ""
    yield paint("For the tasks of one in detail: flowrun plan NAME", "dim")
