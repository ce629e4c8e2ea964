"""Correct the stored times after the clock has been wrong. Call `reconcile` inside `database.writing()`."""

from math import inf

from runner.model.job_state import ON_TIME, RuleVersion
from runner.model.reasons import Reason
from runner.model.records import Changes
from runner.secrets.redactor import Redactor
from runner.store.tables import stored_reason
from runner.store.writer import Store

# After a smaller step back, the scheduler just waits for the clock.
SET_BACK = 600.0
# After a longer gap the clock may be wrong, so history is not pruned by age for a while.
LEAP = 30 * 86400.0
DISTRUST = 7 * 86400.0
KEPT_WITHIN = 60.0


def is_in_step(store: Store, now: float) -> bool:
    return now - KEPT_WITHIN < store.latest_time() < now + SET_BACK


def next_claim(store: Store, job: str, slot: float) -> float:
    """The first slot from this one on that a scheduler has taken. There is one only if the clock was set back."""
    sql = "SELECT min(slot) FROM runs WHERE job = ? AND slot >= ? AND cause IN ('schedule', 'catchup')"
    return float(store.database.rows(sql, [job, slot])[0][0] or inf)


def reconcile(store: Store, now: float) -> float | None:
    """If the stored times were in the future: by how much."""
    database, latest = store.database, store.latest_time()
    if latest and now - latest > LEAP:
        database.rows("UPDATE counters SET distrusted_until = ?", [now + DISTRUST])
    if latest < now + SET_BACK:
        database.rows("UPDATE counters SET clock = ? WHERE clock < ?", [now, now])
        return None
    settled = now - ON_TIME  # A younger slot is still due.
    _rewind_jobs(store, now, settled)
    # Slots that really ran keep their records, and so cannot run again. Missed and skipped ones are due again.
    database.rows("DELETE FROM runs WHERE state IN ('missed', 'skipped') AND started IS NULL AND slot > ?", [settled])
    _cut_gaps(store, settled)
    # When these last really happened is not known. Taking it to be now would use up today's `daily()`.
    for column in ("started", "ended", "succeeded", "failed"):
        database.rows(f"UPDATE summaries SET {column} = NULL WHERE {column} > ?", [now])
    for column in ("started", "reopened"):
        database.rows(f"UPDATE runs SET {column} = ? WHERE {column} > ? AND ended IS NULL", [now, now])
    database.rows("UPDATE runs SET deadline = NULL WHERE ended IS NULL")
    unfinished = "ended IS NULL AND run IN (SELECT id FROM runs WHERE ended IS NULL)"
    database.rows(f"UPDATE tasks SET started = ? WHERE started > ? AND {unfinished}", [now, now])
    waiting = "state = 'waiting' AND run IN (SELECT id FROM runs WHERE ended IS NULL)"
    database.rows(f"UPDATE tasks SET deadline = NULL, not_before = NULL WHERE {waiting}")
    database.rows("UPDATE counters SET clock = ?, distrusted_until = ?", [now, now + DISTRUST])
    return latest - now


def _rewind_jobs(store: Store, now: float, settled: float) -> None:
    states = store.job_states()
    for state in states.values():
        state.first_seen, state.cursor = min(state.first_seen, now), state.cursor if state.cursor <= now else settled
        state.written_at = min(state.written_at, now)
        if state.eras and state.eras[-1].since > now:
            state.eras = [*(era for era in state.eras if era.since < now), RuleVersion(now, state.eras[-1].rule)]
        if state.triggered is not None and state.triggered > now:
            state.triggered, state.holds_until = None, now
    _, next_run, serial = store.counters()
    store.save(Changes(jobs=states), next_run, serial)


def _cut_gaps(store: Store, now: float) -> None:
    for run_id, job, slot in store.database.rows("SELECT id, job, slot FROM runs WHERE last_slot > ?", [now]):
        state = store.job_state(job)
        last = max(slot, (state and state.last_slot(now)) or slot)
        count = 1 + (state.count(slot, last) if state else 0)
        store.database.rows(
            "UPDATE runs SET slots = ?, last_slot = ?, stand_in_slot = NULL, reason = ?, reason_data = ? WHERE id = ?",
            [count, last, *stored_reason(Reason("the clock was ahead", "clock"), Redactor()), run_id],
        )
