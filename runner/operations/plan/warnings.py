"""What is worth pointing out in a plan's runs."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from runner.engine import LiveRun
from runner.model.reasons import Reason
from runner.model.text import counted
from runner.timing import iso

_ENDINGS = {"failed": "will fail", "cancelled": "will be cancelled", "missed": "will be missed"}


def warnings_about(runs: Sequence[LiveRun], zone: str, spell: Callable[[Reason], str] = str) -> list[str]:
    """One for each job and kind of problem."""
    counts: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], str] = {}
    for run in runs:
        for problem, why in _problems(run):
            counts[run.job, problem] += run.slots
            if (run.job, problem) not in examples:
                examples[run.job, problem] = f"{iso(run.nominal_slot, zone)}: {spell(why)}"
    return [
        f"{job}: {counted(counts[job, problem], 'run')} {problem}, "
        f"{'first at' if counts[job, problem] > 1 else 'at'} {example}"
        for (job, problem), example in examples.items()
    ]


def _problems(run: LiveRun) -> Iterator[tuple[str, Reason]]:
    if run.state == "skipped" and (run.stand_in or run.stand_in_slot):
        yield "will overlap and be skipped", run.reason
    explained = False
    if failed := [task for task in run.tasks.values() if task.state in ("failed", "blocked")]:
        if expired := next((task for task in failed if task.reason.code == "expired"), None):
            yield "will give up waiting", Reason.of(None, f"'{expired.name}' ", expired.reason)
        if blocked := [task for task in failed if task.state == "blocked"]:
            more = f" (and {len(blocked) - 1:,} more)" if len(blocked) > 1 else ""
            yield "will have blocked tasks", Reason.of(None, f"'{blocked[0].name}'{more}: ", blocked[0].reason)
        explained = run.state == "failed" and not any(t.state == "failed" and t.attempts for t in failed)
        explained = explained and bool(expired or blocked)
    if run.state in _ENDINGS and not explained:
        yield "will give up waiting" if run.reason.code == "expired" else _ENDINGS[run.state], run.reason
