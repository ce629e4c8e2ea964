"""The runs that are kept whatever the limits say: each job's last few, and those that rules may yet look up."""

import json
from collections import defaultdict
from functools import cached_property, lru_cache

from runner.model.cursors import MOMENT
from runner.model.records import Run
from runner.store.reader import Reader

LAST_RUNS = 20


def in_use(store: Reader) -> set[int]:
    """What work in progress holds on to. It changes at any moment, so ask again under the write lock."""
    ids = _ids(
        store,
        """SELECT run FROM outbox
        UNION ALL SELECT child FROM tasks
            WHERE child IS NOT NULL AND run IN (SELECT id FROM runs WHERE ended IS NULL)""",
    )
    for run_id, parent, sources in store.database.rows("SELECT id, parent_run, sources FROM runs WHERE ended IS NULL"):
        ids.update([run_id, parent or run_id], json.loads(sources or "{}").values())
    return ids


class Kept:
    """Answers for one round of pruning."""

    def __init__(self, store: Reader) -> None:
        self._store = store
        self._of_job = lru_cache(maxsize=1024)(self._find_for_job)

    def holds(self, run_id: int, job: str) -> bool:
        return run_id in self._of_job(job) or run_id in self._across_jobs

    @cached_property
    def _across_jobs(self) -> set[int]:
        store = self._store
        ids = in_use(store) | _ids(store, "SELECT started_run FROM summaries UNION SELECT ended_run FROM summaries")
        # A retry reads the outputs of the runs that met its needs the first time.
        for (sources,) in store.database.rows(
            "SELECT sources FROM runs WHERE sources IS NOT NULL AND state <> 'success'"
        ):
            ids.update(json.loads(sources).values())
        return ids

    @cached_property
    def _askers(self) -> dict[str, list[Run]]:
        """By workflow: the unfinished runs that may ask what became of it in their own slot."""
        askers = defaultdict(list)
        for run in self._store.unfinished():
            tasks = self._store.definition(run.definition).tasks.values()
            others = {need.partition("/")[0] for task in tasks for need in task.needs if "/" in need}
            for workflow in others | {run.workflow}:
                askers[workflow].append(run)
        return askers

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
        if state := store.job_state(job):  # Only their records keep the slots beyond the cursor from running again.
            causes = "cause IN ('schedule', 'catchup', 'backfill', 'hand')"
            ids |= _ids(store, f"SELECT id FROM runs WHERE job = ? AND slot > ? AND {causes}", job, state.cursor)
        for slot in self._success_slots(job, workflow):
            ids.update(run.id for run in store.runs_of_slot(job, slot))
        moments = {run.nominal_slot - before for run in self._askers.get(workflow, ()) for before in (0, MOMENT)}
        ids.update(run.id for moment in moments if (run := store.run_at(job, moment)))
        return self._with_stand_ins(ids)

    def _success_slots(self, job: str, workflow: str) -> set[float]:
        """Where each task last succeeded: of all slots, and of those before an unfinished run's."""
        store = self._store
        sql = "SELECT key, success_slot FROM summaries WHERE key > ? AND key < ? AND success_slot IS NOT NULL"
        latest = dict(store.database.rows(sql, [f"{workflow}/", f"{workflow}0"]))  # '0' follows '/'
        earlier = (
            store.last_success(job, key.partition("/")[2], run.nominal_slot)
            for run in self._askers.get(workflow, ())
            for key, slot in latest.items()
            if run.job == job and slot >= run.nominal_slot
        )
        return {*latest.values(), *(slot for slot in earlier if slot is not None)}

    def _with_stand_ins(self, ids: set[int]) -> set[int]:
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
