"""Put a loop together on a state folder, and take it apart again."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from math import inf

from runner.engine import EngineSettings
from runner.execution.executor import Executor
from runner.execution.launch.environment import environment
from runner.execution.local import LocalExecutor
from runner.execution.supervisor_client import forget_supervisors
from runner.model.records import Changes
from runner.model.state_paths import Layout
from runner.scheduler.clock import Clock
from runner.scheduler.liveness.base import LeaderLock, new_name
from runner.scheduler.liveness.file_locks import Owner
from runner.scheduler.liveness.lookup import liveness
from runner.scheduler.loop import Loop, Report
from runner.scheduler.notifications.notifier import Notifier
from runner.scheduler.peers import Peers
from runner.store.connect import open_database, open_postgres
from runner.store.writer import Store

MAX_IDS_CHECKED = 100  # A run that printed nothing has no folder.


@contextmanager
def open_loop(
    layout: Layout,
    jobs: int,
    clock: Clock,
    report: Report,
    warn: Callable[[str], None],
    *,
    leading: bool,
    lock: LeaderLock | None = None,
    keep_tasks: bool = False,
) -> Iterator[Loop]:
    """A leading loop is the scheduler's, which holds `lock`: it adopts scheduled runs.

    Its tasks outlive it. On PostgreSQL, where another machine could not adopt them, they do so only with `keep_tasks`.
    """
    with ExitStack() as stack:
        if layout.database_url:
            owner, store, executor = _join_postgres(stack, layout, lock, outlive_owner=keep_tasks, follow=not leading)
        else:
            owner = stack.enter_context(closing(Owner(layout, new_name()))).name
            executor = LocalExecutor(layout.supervisors, outlive_owner=leading, follow=not leading)
            stack.callback(executor.close)
            store = stack.enter_context(closing(Store(open_database(layout))))
        _skip_used_ids(store, layout)
        if leading:
            with store.database.writing():
                runs = store.unfinished()
                forget_supervisors(layout.supervisors, {name for run in runs for name in store.supervisors(run.id)})
                liveness(layout, store).forget_departed(0)
        notifier = stack.enter_context(closing(Notifier(layout, store, warn)))
        peers = Peers(store, layout, executor, owner, leading=leading)
        settings = EngineSettings(owner, jobs, partial(environment, layout=layout), is_scheduler=leading)
        yield Loop(settings, store, executor, peers, notifier, layout, clock, report)


def _join_postgres(
    stack: ExitStack, layout: Layout, lock: LeaderLock | None, *, outlive_owner: bool, follow: bool
) -> tuple[str, Store, Executor]:
    database = stack.enter_context(closing(open_postgres(layout)))  # first, as it reports a missing extra
    from runner.cluster.executor import ClusterExecutor
    from runner.scheduler.liveness.leased_executor import LeasedExecutor
    from runner.scheduler.liveness.postgres import PostgresOwner, claim_folder

    claim_folder(layout, database)
    owner = lock if isinstance(lock, PostgresOwner) else stack.enter_context(closing(PostgresOwner.join(layout)))
    stack.enter_context(closing(Owner(layout, owner.name)))
    database.fence, store = owner.fence, Store(database)
    local = stack.enter_context(closing(LeasedExecutor(layout.supervisors, outlive_owner=outlive_owner, follow=follow)))
    owner.report_deadlines(local.extend)
    if outlive_owner:  # Only after an orderly stop: the tasks of an owner that stops responding are retried.
        stack.push(lambda error, *_: None if error else local.extend(inf))
    return owner.name, store, stack.enter_context(closing(ClusterExecutor(local, layout, store)))


def _skip_used_ids(store: Store, layout: Layout) -> None:
    """A database restored from a backup may lie beside the logs of later runs, which must not become new runs' logs."""
    upcoming = store.counters().next_run
    if any(os.path.exists(layout.log_folder(run_id)) for run_id in range(upcoming, upcoming + MAX_IDS_CHECKED)):
        with store.database.writing():
            _, upcoming, serial = store.counters()
            used = max(int(name) for name in os.listdir(layout.logs) if name.isdecimal())
            store.save(Changes(), max(upcoming, used + 1), serial)
