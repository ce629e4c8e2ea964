"""Which slots had succeeded when their runs were pruned, so that a backfill does not repeat them.

Consecutive slots share one range, and a job has a bounded number of ranges.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from math import inf
from typing import NamedTuple

from runner.model.definitions import Job, Workflow
from runner.model.records import Run
from runner.store.reader import Reader
from runner.timing import Schedule

MAX_RANGES = 200


class Range(NamedTuple):
    first: float
    last: float


def has_succeeded(store: Reader, workflow: Workflow, job: Job, runs: Sequence[Run]) -> bool:
    """Whether these runs of one slot have done all its tasks: in one run, or between them."""
    good = [run for run in runs if run.state == "success"]
    if not good or not all(run.is_partial(job) for run in good):
        return bool(good)
    newest = {task.name: task.state for run in sorted(runs, key=lambda run: run.id) for task in store.tasks(run.id)}
    return all(
        newest.get(name) in ("success", "skipped")
        or (newest.get(name) == "failed" and workflow.tasks[name].allow_failure)
        for name in job.tasks
    )


class PrunedSlots:
    """What is remembered of one job."""

    def __init__(self, store: Reader, job: str) -> None:
        self._store, self._job = store, job
        rows = store.database.rows("SELECT first_slot, last_slot, guessed FROM pruned_slots WHERE job = ?", [job])
        self._stored = {Range(first, last) for first, last, guessed in rows if not guessed}
        self._guessed_until: float = max((last for _, last, guessed in rows if guessed), default=-inf)
        self._ranges: list[Range] = []
        for each in sorted(self._stored):  # They can overlap, after a rename has brought two jobs' ranges together.
            if self._ranges and each.first <= (previous := self._ranges[-1]).last:
                self._ranges[-1] = Range(previous.first, max(previous.last, each.last))
            else:
                self._ranges.append(each)

    def may_have_succeeded(self, slot: float) -> bool:
        index = bisect_right(self._ranges, (slot, inf))
        if index and slot <= self._ranges[index - 1].last:
            return True
        return slot <= self._guessed_until and not self._is_on_record(slot)

    def add(self, slot: float, schedule: Schedule | None) -> None:
        """It joins a neighbouring range if the schedule has no slot between them."""
        ranges, first, last = self._ranges, slot, slot
        start = end = bisect_right(ranges, (slot, inf))
        if start and slot <= ranges[start - 1].last:
            return
        if schedule and start and (schedule.after(ranges[start - 1].last) or inf) >= slot:
            start -= 1
            first = ranges[start].first
        if schedule and end < len(ranges) and (schedule.after(slot) or inf) >= ranges[end].first:
            last = ranges[end].last
            end += 1
        ranges[start:end] = [Range(first, last)]

    def save(self) -> None:
        """Call inside `database.writing()`. Beyond the limit, the shortest gaps are counted as successes."""
        ranges, database = self._ranges, self._store.database
        while len(ranges) > MAX_RANGES:
            index = min(range(len(ranges) - 1), key=lambda n: ranges[n + 1].first - ranges[n].last)
            ranges[index : index + 2] = [Range(ranges[index].first, ranges[index + 1].last)]
        sql = "DELETE FROM pruned_slots WHERE job = ? AND first_slot = ? AND last_slot = ? AND NOT guessed"
        database.many(sql, [(self._job, *each) for each in self._stored.difference(ranges)])
        sql = "INSERT INTO pruned_slots (job, first_slot, last_slot, guessed) VALUES (?, ?, ?, FALSE)"
        database.many(sql, [(self._job, *each) for each in ranges if each not in self._stored])
        self._stored = set(ranges)

    def _is_on_record(self, slot: float) -> bool:
        store = self._store
        if any(run.only is None for run in store.runs_of_slot(self._job, slot)):
            return True
        # A record of missed slots is filed under the first of them.
        sql = """
            SELECT last_slot FROM runs WHERE job = ? AND slot <= ? AND cause IN ('schedule', 'catchup')
            ORDER BY slot DESC LIMIT 1"""
        return any(last is not None and last >= slot for (last,) in store.database.rows(sql, [self._job, slot]))


def remember(store: Reader, slots: Iterable[Sequence[Run]]) -> None:
    """Call inside `database.writing()`, with all the runs of each slot that is about to be pruned."""
    jobs: dict[str, PrunedSlots] = {}
    for runs in slots:
        if run := next((run for run in runs if run.state == "success"), None):
            workflow = store.definition(run.definition)
            if has_succeeded(store, workflow, job := workflow.job(run.job), runs):
                if run.job not in jobs:
                    jobs[run.job] = PrunedSlots(store, run.job)
                jobs[run.job].add(run.nominal_slot, job.schedule)
    for pruned in jobs.values():
        pruned.save()
