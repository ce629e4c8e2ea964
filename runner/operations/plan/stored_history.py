"""The stored state as a plan sees it: read-only, and with renames applied in memory."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from runner.engine import Orphan
from runner.model.definitions import Catalog, Workflow
from runner.model.job_state import JobState
from runner.model.records import Run, Summary
from runner.model.state_paths import Layout
from runner.scheduler.liveness.base import ABANDONED
from runner.scheduler.liveness.lookup import abandoned
from runner.store.reader import Reader
from runner.store.rename import pending_renames

RUNS_REMEMBERED = 5

Found = TypeVar("Found")


class StoredHistory:
    """A `History`. `catalog` is the project of `workflows`, if they are not all of it."""

    def __init__(
        self, store: Reader, layout: Layout, workflows: Mapping[str, Workflow], catalog: Catalog | None = None
    ) -> None:
        self._store, self._layout, self._workflows = store, layout, workflows
        self._renames = pending_renames(store, workflows.values(), catalog)
        self.counters = store.counters()
        self.run, self.task = store.run, store.task

    def job_state(self, name: str) -> JobState | None:
        state = self._under_any_name(name, self._store.job_state)
        return state and replace(state, name=name)

    def summary(self, key: str) -> Summary | None:
        summary = self._under_any_name(key, self._store.summary)
        return summary and replace(summary, key=key)

    def run_at(self, job: str, slot: float) -> Run | None:
        run = self._under_any_name(job, lambda name: self._store.run_at(name, slot))
        return run and replace(run, job=job)

    def last_success(self, job: str, task: str, before: float) -> float | None:
        return self._under_any_name(job, lambda name: self._store.last_success(name, task, before))

    def former_names(self, name: str) -> list[str]:
        return [old for old, new in self._renames.former_names.items() if new == name]

    def latest_moment(self) -> float:
        """How far the stored state reaches."""
        moments = [max(state.first_seen, state.cursor) for state in self._store.job_states().values()]
        return max([0.0, *moments, *(run.ended or run.created for run in self._store.runs(None, 1))])

    def unfinished(self) -> Iterator[Orphan]:
        store = self._store
        for run in store.unfinished():
            job = self._renames.present_name(run.job)
            if (workflow := job.partition("/")[0]) in self._workflows:
                definition = store.definition(run.definition)
                cancel = ABANDONED if abandoned(self._layout, store, run) else None
                only = run.only if job == run.job else run.task_names(definition)
                yield Orphan(
                    replace(run, workflow=workflow, job=job, only=only), definition, store.tasks(run.id), cancel
                )

    def usual_seconds(self, workflow: Workflow) -> dict[str, float]:
        """By task; under `task/`, for one item of a `foreach`."""
        samples = defaultdict(list)
        for job in workflow.jobs:
            recent = self._under_any_name(job.name, lambda name: self._store.recent_durations(name, RUNS_REMEMBERED))
            for task, seconds in recent or ():
                name, is_item, _ = (
                    self._renames.present_name(f"{workflow.name}/{task}").partition("/")[2].partition("/")
                )
                samples[name + is_item].append(seconds)
        return {task: round(sorted(seconds)[len(seconds) // 2], 3) for task, seconds in samples.items()}

    def _under_any_name(self, name: str, find: Callable[[str], Found | None]) -> Found | None:
        return next(self._renames.look_up(name, find), None)
