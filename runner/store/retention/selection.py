"""Choose the records to prune. It only reads the store, and takes the time as an argument."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from math import inf

from runner.store.reader import MAX_ID, Reader
from runner.store.retention import delete
from runner.store.retention.delete import PastRun
from runner.store.retention.protected import LAST_RUNS, ProtectedRuns

Group = list[PastRun]  # the runs of one slot, which go together or not at all; or one run without a slot


class Selection:
    """For one round. `on_step` is called for each run that is looked at, and may raise to end the search."""

    def __init__(
        self,
        store: Reader,
        now: float,
        *,
        age: float | None,
        runs: int | None,
        is_deleted: Callable[[str], bool] = lambda job: False,
        on_step: Callable[[], None] = lambda: None,
    ) -> None:
        self._store, self._max_runs, self._on_step = store, runs, on_step
        self._cutoff = -inf if age is None else now - age
        self._is_deleted = cache(is_deleted)
        self._kept = ProtectedRuns(store)

    def past_limits(self) -> Iterator[Group]:
        """Job by job, the runs that are too many or too old."""
        for job in delete.jobs_with_runs(self._store):
            yield from self._past_limits_of(job)

    def oldest_first(self) -> Iterator[Group]:
        """All that may go."""
        return self._groups(delete.oldest_first(self._store), lambda run: True)

    def _past_limits_of(self, job: str) -> Iterator[Group]:
        store, cutoff = self._store, self._cutoff
        last_extra = 0 if self._max_runs is None else delete.newest_beyond(store, job, self._max_runs)
        last = last_extra
        if cutoff > -inf:
            last = max(last, delete.newest_beyond(store, job, LAST_RUNS))
            if delete.has_run_ended_before(store, job, cutoff, after_id=last) and self._is_deleted(job):
                last = MAX_ID
        if last:
            runs = delete.too_many_or_too_old(store, job, last_extra, max(cutoff, 0.0), last)
            yield from self._groups(runs, lambda run: run.id <= last_extra or run.ended < cutoff)

    def _groups(self, runs: Iterator[PastRun], is_due: Callable[[PastRun], bool]) -> Iterator[Group]:
        """A slot has its turn with its newest run."""
        for run in runs:
            self._on_step()
            group = [run] if run.runs_in_slot <= 1 else delete.ended_in_slot_of(self._store, run)
            if len(group) >= run.runs_in_slot and group[-1].id == run.id and self._may_go(group, is_due):
                yield group

    def _may_go(self, group: Sequence[PastRun], is_due: Callable[[PastRun], bool]) -> bool:
        return all(is_due(run) and not self._is_kept(run) for run in group)

    def _is_kept(self, run: PastRun) -> bool:
        if run.ended < self._cutoff and self._is_deleted(run.job):
            return self._kept.holds_for_deleted_job(run.id, run.job)
        return self._kept.holds(run.id, run.job)
