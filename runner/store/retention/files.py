"""The logs and scratch folders of runs: their size, their removal, and the record of that. Links are never followed."""

import json
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from runner.model.records import Run
from runner.model.state_paths import Layout
from runner.store.backends.base import Database
from runner.store.cluster import logs
from runner.store.reader import Reader

Kind = Literal["scratch", "logs"]


class Usage(NamedTuple):
    """A running total, so that only new runs need measuring."""

    settled: int = 0  # the bytes of the runs before `next_run` that are not in `unfinished`
    next_run: int = 1
    unfinished: tuple[int, ...] = ()
    surveyed: float = 0.0  # when everything was last measured, by the real clock


def load_usage(layout: Layout) -> Usage:
    try:
        with open(layout.usage, "rb") as file:
            return Usage(*json.load(file))
    except (OSError, ValueError, TypeError):
        return Usage()


def save_usage(layout: Layout, usage: Usage) -> None:
    """One that is lost or torn only means that everything is measured again."""
    with suppress(OSError), open(layout.usage, "w", encoding="utf-8") as file:
        json.dump(usage, file)


def runs_with_files(layout: Layout) -> Iterator[int]:
    for folder in (layout.logs, layout.scratches):
        with suppress(FileNotFoundError), os.scandir(folder) as entries:
            for run_id in (int(entry.name) for entry in entries if entry.name.isascii() and entry.name.isdigit()):
                if folder == layout.logs or not os.path.lexists(layout.log_folder(run_id)):
                    yield run_id


def bring_up_to_date(usage: Usage, layout: Layout, store: Reader) -> Usage:
    next_run, settled, unfinished = store.counters().next_run, usage.settled, []
    for run_id in (*usage.unfinished, *range(usage.next_run, next_run)):
        if (run := store.run(run_id)) and run.ended is None:
            unfinished.append(run_id)
        else:
            settled += size_of_run(layout, run_id)
    return Usage(settled, next_run, tuple(unfinished), usage.surveyed)


def total(usage: Usage, layout: Layout) -> int:
    """A scratch folder counts once its run has ended: work in progress is no reason to remove history."""
    return usage.settled + sum(size_of(layout.log_folder(run_id)) for run_id in usage.unfinished)


def size_of_run(layout: Layout, run_id: int) -> int:
    return size_of(layout.log_folder(run_id)) + size_of(layout.scratch(run_id))


def size_of(top: str) -> int:
    size, paths = 0, [top]
    while paths:
        with suppress(OSError):
            found = os.lstat(path := paths.pop())
            size += found.st_blocks * 512
            if stat.S_ISDIR(found.st_mode):
                paths += [f"{path}/{name}" for name in os.listdir(path)]
    return size


def remove_run(layout: Layout, run_id: int) -> int:
    """Returns the bytes freed."""
    return remove(layout.log_folder(run_id)) + remove(layout.scratch(run_id))


def log_files(layout: Layout, run_id: int) -> list[str]:
    folder = layout.log_folder(run_id)
    try:
        return [folder] if os.path.islink(folder) else [f"{folder}/{name}" for name in os.listdir(folder)]
    except OSError:
        return []


def remove_logs(layout: Layout, run_id: int, paths: Iterable[str]) -> int:
    """Only these, since a retry may have begun others. Returns the bytes freed."""
    freed, folder = sum(map(remove, paths)), layout.log_folder(run_id)
    with suppress(OSError):
        size = size_of(folder)
        os.rmdir(folder)
        freed += size
    return freed


def remove(top: str) -> int:
    from shutil import rmtree

    if not os.path.lexists(top):
        return 0
    size = size_of(top)
    with suppress(OSError, RecursionError):
        if os.path.islink(top) or not os.path.isdir(top):
            os.unlink(top)
        else:
            _unlock(top)
            rmtree(top, ignore_errors=True)
    return size - size_of(top)


def _unlock(top: str) -> None:
    """Tasks may leave folders that are read-only, as Go's module cache is."""
    os.chmod(top, 0o700)
    for folder, names, _ in os.walk(top):
        for path in (f"{folder}/{name}" for name in names):
            if not os.path.islink(path):
                with suppress(OSError):
                    os.chmod(path, 0o700)


def record_removal(database: Database, runs: Iterable[Run], kind: Kind) -> None:
    """For runs that lose files and keep their records. Call inside `database.writing()`."""
    sql = """
        INSERT INTO removed_files (run, kind, reopened) VALUES (?, ?, ?)
        ON CONFLICT (run, kind) DO UPDATE SET reopened = excluded.reopened"""
    database.many(sql, [(run.id, kind, run.reopened) for run in runs])


def release_for_removal(store: Reader, runs: Sequence[Run], kind: Kind) -> list[Run]:
    """Record the removal for these ended runs, unless retried since. Returns those whose files may now be removed."""
    database = store.database
    with database.writing():
        unchanged = [run for run in runs if is_unchanged(store, run.id, run.ended)]
        record_removal(database, unchanged, kind)
        if kind == "logs" and database.is_postgres:
            logs.remove(database, [run.id for run in unchanged])
    return unchanged


def is_unchanged(store: Reader, run_id: int, ended: float | None) -> bool:
    return bool(store.database.rows("SELECT 1 FROM runs WHERE id = ? AND ended = ?", [run_id, ended]))


def were_removed(store: Reader, run: Run, kind: Kind) -> Literal["all", "before_retry"] | None:
    rows = store.database.rows("SELECT reopened FROM removed_files WHERE run = ? AND kind = ?", [run.id, kind])
    if not rows:
        return None
    return "all" if rows[0][0] == run.reopened else "before_retry"
