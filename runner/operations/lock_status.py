"""Whether someone keeps the database locked, for `status`."""

from runner.store.database import LockedError
from runner.store.lock_waits import lasting_holder
from runner.store.reader import Reader


def lock_complaints(store: Reader | None) -> list[str]:
    if store is None or (holder := lasting_holder(store.database)) is None:
        return []
    error = LockedError(store.database.name, holder)
    return [f"{error.message}; {error.hint}"]
