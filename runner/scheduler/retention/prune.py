"""One round of pruning: choose what to remove, by age, count and size."""

import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from heapq import heapify, heappop, heappush
from typing import Any, NamedTuple

from runner.model.definitions import Workflow, is_made_in_code
from runner.model.records import Run
from runner.model.state_paths import Layout
from runner.scheduler.retention.removal import LEFT_BEHIND_AFTER, DryRun, Excess, Removal
from runner.store.clock_skew import LEAP
from runner.store.reader import Reader
from runner.store.retention import delete, files
from runner.store.retention.delete import Group, Selection
from runner.store.retention.files import Usage

DAY = 86400.0
# Going well below the limit makes the next survey of every file a long way off.
TARGET_SHARE = 0.9
ROWS_AT_ONCE = 500
MAX_PROBE_RESULT_AGE = 7 * DAY


class DeletedJobs:
    """Tells a job that was deleted from one that is only not being scheduled. In doubt, it was not deleted.

    `load` gives the project's workflows, and `broken` names those whose files have errors.
    """

    def __init__(self, store: Reader, load: Callable[[], Iterable[Workflow]], broken: Collection[str] = ()) -> None:
        self._store, self._load, self._broken = store, load, broken

    @cached_property
    def _workflows(self) -> dict[str, Workflow]:
        """Also by their former names, under which runs stay until a scheduler has applied the rename."""
        workflows = list(self._load())
        return {old: flow for flow in workflows for old in flow.renamed_from} | {flow.name: flow for flow in workflows}

    def includes(self, job: str) -> bool:
        name, _, head = job.partition("/")
        if name in self._broken:
            return False
        if workflow := self._workflows.get(name):
            heads = (workflow.tasks[each.head] for each in workflow.jobs if each.head)
            return bool(head) and all(head not in (task.name, *task.renamed_from) for task in heads)
        return all(self._is_gone(self._store.definition(run.definition)) for run in self._store.runs(name, 1))

    def _is_gone(self, workflow: Workflow) -> bool:
        """One that the project does not list may have been made in code, or be in a file that is run by its path."""
        if is_made_in_code(workflow.file):
            return False
        try:
            os.lstat(workflow.file)
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)
        return any(other.file == workflow.file for other in self._workflows.values())


class RunFileSizes(NamedTuple):
    """The bytes that an ended run has beside its record."""

    run: Run
    scratch: int
    logs: int


def files_to_remove(files: Sequence[RunFileSizes], excess: float) -> Excess:
    """Scratch folders first, the largest first, so that as few runs as possible lose theirs."""
    chosen = Excess([], [])
    for each in sorted(files, key=lambda each: (-each.scratch, each.run.id)):
        if excess <= 0 or not each.scratch:
            break
        chosen.scratch.append(each.run)
        excess -= each.scratch
    for each in _logs_in_order(files):
        if excess <= 0:
            break
        chosen.logs.append(each.run)
        excess -= each.logs
    return chosen


def _logs_in_order(files: Sequence[RunFileSizes]) -> Iterator[RunFileSizes]:
    """Always the oldest of the job whose logs take the most space, so that one job cannot push out the others'."""
    by_job: defaultdict[str, deque[RunFileSizes]] = defaultdict(deque)
    for each in sorted(files, key=lambda each: each.run.id):
        if each.logs:
            by_job[each.run.job].append(each)
    largest = [(-sum(each.logs for each in own), job) for job, own in by_job.items()]
    heapify(largest)
    while largest:
        total, job = heappop(largest)
        yield (oldest := by_job[job].popleft())
        if by_job[job]:
            heappush(largest, (total + oldest.logs, job))


class RetentionLimits(NamedTuple):
    age: float | None = 90 * DAY
    runs: int | None = 10_000
    size: int | None = 5 * 2**30

    @classmethod
    def of(cls, retention: Mapping[str, Any]) -> "RetentionLimits":
        limits = cls(**retention)
        return limits._replace(size=_bytes(retention["size"])) if "size" in retention else limits


def _bytes(text: str | None) -> int | None:
    """The schema has checked the text; one without a number is a way of writing null."""
    text = (text or "").lower().removesuffix("b")
    if not text[:1].isdigit():
        return None
    base, text = 1024 if text.endswith("i") else 1000, text.removesuffix("i")
    return int(float(text[:-1]) * base ** ("kmgt".index(text[-1]) + 1))


def clock_is_in_doubt(store: Reader, now: float) -> bool:
    latest = store.latest_time()
    return now < delete.distrusted_until(store) or 0 < latest < now - LEAP


class PruneRun:
    """`rest` is called between steps, and may raise to end the round."""

    def __init__(
        self,
        layout: Layout,
        store: Reader,
        limits: RetentionLimits,
        now: float,
        *,
        dry_run: bool = False,
        rest: Callable[[float], None],
        is_deleted: Callable[[str], bool] = lambda job: False,
    ) -> None:
        self._layout, self._store, self._limits, self._now = layout, store, limits, now
        self._rest = rest
        self._removal: DryRun | Removal = DryRun(layout, store, rest) if dry_run else Removal(layout, store, rest)
        self._selection = Selection(
            store, now, age=limits.age, runs=limits.runs, is_deleted=is_deleted, on_step=partial(rest, 0)
        )
        self._usage = files.load_usage(layout)
        self._is_surveyed = False
        self.chosen: set[int] = set()  # the runs whose records are removed
        self.trimmed = self._removal.trimmed
        self.tasks = self.freed = 0
        store.database.may_fill_disk = True

    @property
    def runs(self) -> int:
        return len(self.chosen)

    def apply(self, *, survey: bool) -> None:
        removal, limits = self._removal, self._limits
        if survey or not 0 <= time.time() - self._usage.surveyed < DAY:
            self._survey()
        self._usage = files.bring_up_to_date(self._usage, self._layout, self._store)
        before = removal.database_size()
        self._remove(self._selection.past_limits())
        self._remove_unused_rows()
        if self.is_too_big() and not self._is_surveyed:
            self._survey()  # An estimate is no basis for removing anything.
        if limits.size is not None and self.is_too_big():
            aim = limits.size * TARGET_SHARE
            excess = files_to_remove(list(self._files_of_ended_runs()), self.size() - aim)
            self._count_freed(removal.remove_excess(excess))
            self._remove(self._oldest_beyond(aim))
            self._remove_unused_rows()
        removal.finish(self._usage, bool(self.runs))
        self.freed += max(0, before - removal.database_size())

    def catch_up(self) -> None:
        """Measure the runs that are new since the last round."""
        usage = files.bring_up_to_date(self._usage, self._layout, self._store)
        if usage != self._usage:
            self._usage = usage
            files.save_usage(self._layout, usage)

    def size(self) -> int:
        return files.total(self._usage, self._layout) + self._removal.database_size()

    def is_too_big(self) -> bool:
        return self._limits.size is not None and self.size() > self._limits.size

    def _survey(self) -> None:
        """Measure every run's files, and remove those that belong to nothing."""
        layout, store = self._layout, self._store
        next_run, settled = store.counters().next_run, 0
        unfinished = {run.id for run in store.unfinished() if run.id < next_run}
        succeeded = []
        for run_id in files.runs_with_files(layout):
            self._rest(0)
            if run_id >= next_run or run_id in unfinished:
                continue
            run = store.run(run_id)
            if run is None:
                self.freed += self._removal.remove_files(run_id)
            elif run.state == "success":  # Its owner removes its scratch folder, unless it dies first.
                settled += files.size_of(layout.log_folder(run_id))
                if (run.ended or 0) < self._now - LEFT_BEHIND_AFTER and os.path.lexists(layout.scratch(run_id)):
                    succeeded.append(run)
            else:
                settled += files.size_of_run(layout, run_id)
        self.freed += self._removal.remove_leftover_scratch(succeeded)
        self._usage, self._is_surveyed = Usage(settled, next_run, tuple(unfinished), time.time()), True

    def _files_of_ended_runs(self) -> Iterator[RunFileSizes]:
        layout, stored_logs = self._layout, self._removal.stored_log_sizes
        for run_id in {*files.runs_with_files(layout), *stored_logs} - self.chosen:
            self._rest(0)
            if (run := self._store.run(run_id)) and run.ended is not None:
                in_scratch = 0 if run.state == "success" else files.size_of(layout.scratch(run_id))
                yield RunFileSizes(
                    run, in_scratch, files.size_of(layout.log_folder(run_id)) + stored_logs.get(run_id, 0)
                )

    def _oldest_beyond(self, size: float) -> Iterator[Group]:
        """Records are removed only while they alone exceed the size.

        The share of each is a guess, so the size is read again whenever a batch has been removed.
        """
        excess, removed = self._removal.records_size() - size, self.runs
        for group in self._selection.oldest_first() if excess > 0 else ():
            if removed != self.runs:
                excess, removed = self._removal.records_size() - size, self.runs
            if excess <= 0:
                return
            if group[0].id not in self.chosen:
                excess -= sum(map(self._removal.estimate_record_size, group))
                yield group

    def _remove(self, groups: Iterable[Group]) -> None:
        batch: list[Group] = []
        rows = 0
        for group in groups:
            batch.append(group)
            rows += sum(5 + run.tasks for run in group)  # A run is in several indexes.
            if rows >= ROWS_AT_ONCE:
                self._remove_batch(batch)
                batch, rows = [], 0
        if batch:
            self._remove_batch(batch)

    def _remove_batch(self, groups: Sequence[Group]) -> None:
        runs, freed = self._removal.remove_runs(groups)
        self._count_freed(freed)
        self.chosen.update(run.id for run in runs)
        self.tasks += sum(run.tasks for run in runs)

    def _remove_unused_rows(self) -> None:
        self._removal.remove_unused_rows(self._now - MAX_PROBE_RESULT_AGE if self._is_surveyed else None)

    def _count_freed(self, freed: int) -> None:
        self._usage = self._usage._replace(settled=max(0, self._usage.settled - freed))
        self.freed += freed
