"""Ask who is alive, and take the lead: through file locks on SQLite, and through renewed rows on PostgreSQL."""

import time
from contextlib import closing

from runner.model.records import Run
from runner.model.state_paths import Layout
from runner.scheduler.liveness.base import HANDOVER_TIMEOUT, LeaderLock, Liveness
from runner.scheduler.liveness.file_locks import FileLockLiveness, LocalCandidate
from runner.store.reader import Reader

HANDOVER_POLL_INTERVAL = 0.03


def liveness(layout: Layout, store: Reader | None) -> Liveness:
    if layout.database_url:
        from runner.scheduler.liveness.postgres import PostgresLiveness

        return PostgresLiveness(layout, store)
    return FileLockLiveness(layout, store)


def take_the_lead(layout: Layout, command: str) -> LeaderLock | None:
    """None if another scheduler keeps it. A tick is asked to hand it over, and does unless it is stuck."""
    deadline, refusals = time.monotonic() + HANDOVER_TIMEOUT, 0
    if layout.database_url:
        from runner.scheduler.liveness.postgres import Standby
    with closing(Standby(layout) if layout.database_url else LocalCandidate(layout)) as candidate:
        while (lead := candidate.take(command)) is None:
            # Twice, since a process that has only just taken the lead may not have recorded that yet.
            refusals = 0 if candidate.holder() == "tick" else refusals + 1
            if refusals == 2 or time.monotonic() > deadline:
                return None
            if not refusals:
                candidate.ask()
            time.sleep(HANDOVER_POLL_INTERVAL)
    return lead


def owner_alive(layout: Layout, store: Reader | None, owner: str | None) -> bool:
    return bool(liveness(layout, store).living([owner]))


def scheduler_alive(layout: Layout, store: Reader | None) -> bool:
    return bool((scheduler := liveness(layout, store).last_scheduler()) and scheduler.alive)


def abandoned(layout: Layout, store: Reader | None, run: Run) -> bool:
    """Whether this is a foreground run whose process was killed."""
    return run.ended is None and not run.detached and liveness(layout, store).was_killed(run.owner)
