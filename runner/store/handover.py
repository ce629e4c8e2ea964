"""What ticks that overlap need to know of each other's runs, and how one passes runs on to the next."""

from collections.abc import Collection

from runner.store.backends.base import Database


def count_running(database: Database, runs: Collection[int], but_of: str) -> int:
    """The running attempts of these runs, other than those of one supervisor."""
    sql = "SELECT count(*) FROM tasks WHERE run = ? AND state = 'running' AND supervisor <> ?"
    return sum(database.rows(sql, [run, but_of])[0][0] for run in runs)


def disown(database: Database, runs: Collection[int]) -> None:
    """Leave these runs for the scheduler to adopt. Call inside `database.writing()`."""
    database.many("UPDATE runs SET owner = NULL WHERE id = ?", [[run] for run in runs])
    database.many("UPDATE counters SET revision = revision + 1", [[]])
