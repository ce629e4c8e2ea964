"""The runs that are kept whatever the limits say: each job's last few, and those that rules may yet look up."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache

from runner.model.job_state import MOMENT
from runner.model.records import Run
from runner.store.reader import Reader

LAST_RUNS = 20
END_OF_TIME = 1e18
# Slots that were missed, were replaced or failed while they waited have no tasks, but `if` did not skip them.
_NOT_BEGUN = """
    SELECT slot FROM runs WHERE job = ? AND slot < ? AND started IS NULL
        AND (state <> 'skipped' OR stand_in IS NOT NULL OR stand_in_slot IS NOT NULL)"""
_NOT_SKIPPED = """
    SELECT slot FROM runs JOIN tasks ON tasks.run = runs.id
    WHERE job = ? AND slot < ? AND runs.started IS NOT NULL AND name = ? AND tasks.state <> 'skipped'"""
_NOR_LATER = """
    AND NOT EXISTS (
        SELECT 1 FROM runs later LEFT JOIN tasks again ON again.run = later.id AND again.name = tasks.name
        WHERE later.job = runs.job AND later.slot = runs.slot AND later.id > runs.id
            AND 'skipped' IN (later.state, again.state))"""


def in_use(store: Reader) -> set[int]:
    """What unfinished runs still need. It changes at any moment, so ask again under the write lock."""
    ids = _ids(
        store,
        """SELECT run FROM outbox
        UNION ALL SELECT child FROM tasks
            WHERE child IS NOT NULL AND run IN (SELECT id FROM runs WHERE ended IS NULL)""",
    )
    for run_id, parent, sources in store.database.rows("SELECT id, parent_run, sources FROM runs WHERE ended IS NULL"):
        ids.update([run_id, parent or run_id], json.loads(sources or "{}").values())
    return ids


class ProtectedRuns:
    """Answers for one round of pruning."""

    def __init__(self, store: Reader) -> None:
        self._store = store
        self._of_job = lru_cache(maxsize=1024)(self._find_for_job)
        self._beyond_cursor = lru_cache(maxsize=1024)(self._find_beyond_cursor)

    def includes(self, run_id: int, job: str) -> bool:
        return run_id in self._of_job(job) or run_id in self._needed or run_id in self._in_summaries

    def includes_for_deleted_job(self, run_id: int, job: str) -> bool:
        """Only what other runs need, and what keeps a slot from running twice if the job comes back."""
        return run_id in self._needed or run_id in self._beyond_cursor(job)

    @cached_property
    def _in_summaries(self) -> set[int]:
        return _ids(self._store, "SELECT started_run FROM summaries UNION SELECT ended_run FROM summaries")

    @cached_property
    def _needed(self) -> set[int]:
        ids = in_use(self._store)
        # A retry reads the outputs of the runs that met its needs the first time.
        sql = "SELECT sources FROM runs WHERE sources IS NOT NULL AND state <> 'success'"
        for (sources,) in self._store.database.rows(sql):
            # A job's own key names an earlier run of the same slot, and the two must be able to go together.
            ids.update(source for key, source in json.loads(sources).items() if not key.endswith("/"))
        return ids

    @cached_property
    def _dependents(self) -> dict[str, list[Run]]:
        """By workflow: the unfinished runs that may look up its result for their own slot."""
        dependents = defaultdict(list)
        for run in self._store.unfinished():
            tasks = self._store.definition(run.definition).tasks.values()
            others = {need.partition("/")[0] for task in tasks for need in task.needs if "/" in need}
            for workflow in others | {run.workflow}:
                dependents[workflow].append(run)
        return dependents

    def _find_for_job(self, job: str) -> set[int]:
        store, workflow = self._store, job.partition("/")[0]
        ids: set[int] = set()
        for clauses in (
            f"ORDER BY id DESC LIMIT {LAST_RUNS}",
            f"AND started IS NOT NULL ORDER BY id DESC LIMIT {LAST_RUNS}",
            "AND slot IS NOT NULL ORDER BY slot DESC, id DESC LIMIT 1",
            "AND started IS NOT NULL AND state = 'success' ORDER BY id DESC LIMIT 1",
            "AND started IS NOT NULL AND state = 'success' AND slot IS NOT NULL ORDER BY slot DESC LIMIT 1",
        ):
            ids |= _ids(store, f"SELECT id FROM runs WHERE job = ? {clauses}", job)
        ids |= self._beyond_cursor(job)
        for slot in {*self._success_slots(job, workflow), *self._previous_slots(job, workflow)}:
            ids.update(run.id for run in store.runs_of_slot(job, slot))
        moments = {run.nominal_slot - before for run in self._dependents.get(workflow, ()) for before in (0, MOMENT)}
        ids.update(run.id for moment in moments if (run := store.run_at(job, moment)))
        return self._with_replacements(ids)

    def _find_beyond_cursor(self, job: str) -> set[int]:
        """Only their records keep the scheduler from running these slots again."""
        if (state := self._store.job_state(job)) is None:
            return set()
        causes = "cause IN ('schedule', 'catchup', 'backfill', 'hand')"
        return _ids(self._store, f"SELECT id FROM runs WHERE job = ? AND slot > ? AND {causes}", job, state.cursor)

    def _previous_slots(self, job: str, workflow: str) -> Iterator[float]:
        """Where `needs_previous` will look: the latest slot that did not skip the task, before each run to come."""
        store = self._store
        rows = store.database.rows("SELECT definition FROM runs WHERE job = ? ORDER BY id DESC LIMIT 1", [job])
        tasks = [task for (digest,) in rows for task in store.definition(digest).tasks.values() if task.needs_previous]
        if not tasks:
            return
        state = store.job_state(job)
        bounds = {END_OF_TIME, *(run.nominal_slot for run in self._dependents.get(workflow, ()) if run.job == job)}
        for before in bounds | {state.cursor + MOMENT} if state else bounds:
            queries = [(_NOT_BEGUN, [job, before])]
            for name in (name for task in tasks for name in (task.name, *task.renamed_from)):
                queries += [(_NOT_SKIPPED, [job, before, name]), (f"{_NOT_SKIPPED} {_NOR_LATER}", [job, before, name])]
            for sql, values in queries:
                yield from (slot for (slot,) in store.database.rows(f"{sql} ORDER BY slot DESC LIMIT 1", values))

    def _success_slots(self, job: str, workflow: str) -> set[float]:
        """Where each task last succeeded: of all slots, and of those before an unfinished run's."""
        store = self._store
        sql = "SELECT key, success_slot FROM summaries WHERE key > ? AND key < ? AND success_slot IS NOT NULL"
        latest = dict(store.database.rows(sql, [f"{workflow}/", f"{workflow}0"]))  # '0' follows '/'
        earlier = (
            store.last_success(job, key.partition("/")[2], run.nominal_slot)
            for run in self._dependents.get(workflow, ())
            for key, slot in latest.items()
            if run.job == job and slot >= run.nominal_slot
        )
        return {*latest.values(), *(slot for slot in earlier if slot is not None)}

    def _with_replacements(self, ids: set[int]) -> set[int]:
        unseen = list(ids)
        while unseen:
            sql = "SELECT job, stand_in, stand_in_slot FROM runs WHERE id = ?"
            for job, stand_in, slot in self._store.database.rows(sql, [unseen.pop()]):
                later = None if slot is None else self._store.run_at(job, slot)
                found = {each for each in (stand_in, later and later.id) if each} - ids
                ids |= found
                unseen += found
        return ids


def _ids(store: Reader, sql: str, *values: object) -> set[int]:
    return {run_id for (run_id,) in store.database.rows(sql, values)}
