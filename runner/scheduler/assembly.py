"""Put a loop together on a state folder, and take it apart again."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from runner.engine.core import Engine
from runner.execution.launch import environment
from runner.execution.local import LocalExecutor, forget_supervisors
from runner.model.layout import Layout
from runner.model.records import Changes
from runner.scheduler.clock import Clock
from runner.scheduler.loop import Loop, Report
from runner.scheduler.notifying import Notifier
from runner.scheduler.peers import Peers
from runner.scheduler.presence import Owner, forget_owners
from runner.store.opening import open_database
from runner.store.writer import Store

IDS_LOOKED_AT = 100  # A run that printed nothing has no folder.


@contextmanager
def open_loop(
    layout: Layout, jobs: int, clock: Clock, report: Report, warn: Callable[[str], None], *, leading: bool
) -> Iterator[Loop]:
    """A leading loop is the scheduler's: it adopts scheduled runs, and its tasks outlive it."""
    with ExitStack() as stack:
        owner = stack.enter_context(closing(Owner(layout)))
        executor = LocalExecutor(layout.supervisors, outlive_owner=leading, follow=not leading)
        stack.callback(executor.close)
        store = stack.enter_context(closing(Store(open_database(layout))))
        _pass_over_used_ids(store, layout)
        if leading:
            with store.database.writing():
                runs = store.unfinished()
                forget_supervisors(layout.supervisors, {name for run in runs for name in store.supervisors(run.id)})
                forget_owners(layout, {run.owner for run in runs})
        notifier = stack.enter_context(closing(Notifier(layout, store, warn)))
        peers = Peers(store, layout, executor, owner.name, leading=leading)
        engine = Engine(owner.name, jobs, store, environment)
        engine.ledger.leading = leading
        yield Loop(engine, store, executor, peers, notifier, layout, clock, report)


def _pass_over_used_ids(store: Store, layout: Layout) -> None:
    """A database restored from a backup may lie beside the logs of later runs, which must not become new runs' logs."""
    upcoming = store.counters().next_run
    if any(os.path.exists(layout.log_folder(run_id)) for run_id in range(upcoming, upcoming + IDS_LOOKED_AT)):
        with store.database.writing():
            _, upcoming, serial = store.counters()
            used = max(int(name) for name in os.listdir(layout.logs) if name.isdecimal())
            store.save(Changes(), max(upcoming, used + 1), serial)
