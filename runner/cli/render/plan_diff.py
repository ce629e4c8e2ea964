"""What an edit changes in a plan, as Markdown for a pull request."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from runner.cli.ansi import one_line, shorten
from runner.cli.render import formatting
from runner.model.text import counted
from runner.operations.views import JobChangeView, PlanDiffView

MAX_LISTED = 4
MAX_JOBS = 100
MAX_TEXT_WIDTH = 400


def diff_lines(diff: PlanDiffView) -> Iterator[str]:
    year, jobs = datetime.fromisoformat(diff["from"]).year, diff["jobs"]
    yield f"### Plan changes against {_code(diff['ref'])} ({diff['commit'][:7]})"
    yield ""
    kinds = Counter(job["change"] for job in jobs)
    tally = [f"{kinds[kind]:,} {kind}" for kind in ("added", "changed", "removed") if kinds[kind]]
    yield f"Jobs: {', '.join(tally)}, {diff['unchanged']:,} unchanged." if jobs else "No job or firing changes."
    yield f"Firings from {_time(diff['from'], 0)} to {_time(diff['to'], year)}, in {_code(diff['timezone'])}."
    for job in jobs[:MAX_JOBS]:
        yield from ("", f"**{job['change'].capitalize()}** {_code(job['job'])}", "")
        yield from (f"- {line}" for line in _details(job, year))
    if len(jobs) > MAX_JOBS:
        yield from ("", f"… and {counted(len(jobs) - MAX_JOBS, 'more job')}; `--json` has them all.")
    assumed = [f"{each['term']} is {str(each['value']).lower()}" for each in diff["assumed"]] if jobs else []
    for title, items in (
        ("Warnings", diff["warnings"]),
        ("Not compared, because of errors", diff["not_compared"]),
        ("Assumed", diff["what_if"] + assumed),
    ):
        if items:
            yield from ("", f"**{title}**", "")
            yield from (f"- {_code(item)}" for item in items[:MAX_JOBS])


def _details(job: JobChangeView, year: int) -> Iterator[str]:
    if job["renamed_from"]:
        yield f"Renamed from {_code(job['renamed_from'])}"
    yield "Rule: " + " → ".join(map(_code, dict.fromkeys(filter(None, (job["rule_before"], job["rule_after"])))))
    yield from (f"Edit: {_code(edit)}" for edit in job["edits"])
    firings = {
        "added": [_time(slot, year) for slot in job["added"]],
        "moved": [f"{_time(move['before'], year)} → {_time(move['after'], year)}" for move in job["moved"]],
        "removed": [_time(slot, year) for slot in job["removed"]],
        "with another outcome": [f"{_time(o['slot'], year)} ({o['before']} → {o['after']})" for o in job["outcomes"]],
    }
    for kind, items in firings.items():
        if items:
            yield f"{counted(len(items), 'firing')} {kind}: {_some(items)}"
    firsts = [first and _time(first, year) for first in (job["first_before"], job["first_after"])]
    told = [*job["added"], *job["removed"], *(slot for move in job["moved"] for slot in move.values())]
    if firsts[0] != firsts[1] and not {job["first_before"], job["first_after"]} <= {None, *told}:
        yield f"Next run: {firsts[0] or 'none'} → {firsts[1] or 'none'}"


def _some(items: Sequence[str]) -> str:
    return ", ".join(items if len(items) <= MAX_LISTED else [*items[: MAX_LISTED - 2], "…", items[-1]])


def _time(text: str, this_year: int) -> str:
    moment = datetime.fromisoformat(text)
    return f"{formatting.day(moment, this_year)} {formatting.clock(moment)}"


def _code(text: str) -> str:
    """A code span: the one place where GitHub makes nothing of markup, links, @names and #numbers."""
    text = shorten(one_line(text), MAX_TEXT_WIDTH)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"
