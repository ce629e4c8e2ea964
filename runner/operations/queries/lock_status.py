"""Whether someone keeps the database locked, or a stopped process keeps a run, for `status`."""

from collections.abc import Sequence

from runner.model.records import Run
from runner.model.state_paths import Layout
from runner.store.backends.base import LockedError
from runner.store.backends.lock_waits import lasting_holder
from runner.store.backends.sqlite_lock_holder import is_stopped_holder
from runner.store.reader import Reader


def lock_complaints(store: Reader | None) -> list[str]:
    if store is None or (holder := lasting_holder(store.database)) is None:
        return []
    error = LockedError(store.database.name, holder)
    return [f"{error.message}; {error.hint}"]


def stopped_owners(layout: Layout, unfinished: Sequence[Run]) -> list[str]:
    """Such a run holds up the others of its job for as long as its process is stopped."""
    first_runs = {run.owner: run for run in reversed(unfinished) if run.owner}
    return [
        f"run {run.id} of '{run.job}' is held up, since its process is stopped; use `fg` or `kill -CONT {pid}`"
        for owner, run in first_runs.items()
        if is_stopped_holder(pid := owner.partition("-")[0], f"{layout.owners}/{owner}")
    ]
