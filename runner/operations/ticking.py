"""`tick`: be the scheduler until what is due has been done."""

import signal
from math import inf
from typing import NamedTuple

from runner.engine.live import LiveRun
from runner.model.cursors import MOMENT
from runner.model.errors import FlowrunError
from runner.operations.events import Observer
from runner.operations.leading import lead
from runner.operations.moments import read_time
from runner.operations.owning import NOTICES_AWAITED_FOR
from runner.operations.running import live_view
from runner.operations.views import RunView
from runner.operations.workspace import Workspace
from runner.scheduler.clock import Clock

# A tick that lasts longer is keeping the next ones out, so it does their work. It waits this long for a retry.
TICK_INTERVAL = 60.0


class TickResult(NamedTuple):
    runs: list[RunView]  # those that it made or went on with
    busy: bool = False  # another scheduler was at work
    interrupted: bool = False


def tick(
    workspace: Workspace, *, now: str | None, limit: int | None, jobs: int | None, observer: Observer, with_tasks: bool
) -> TickResult:
    if now is not None and workspace.layout.database_url:
        raise FlowrunError(
            "--now would put made-up times into the history that $FLOWRUN_DATABASE holds, whatever --state says",
            "unset it, and give the tick a state of its own with --state",
        )
    if now is not None and not workspace.has_own_state:
        raise FlowrunError(
            "--now would put made-up times into the project's real history", "give it a state of its own with --state"
        )
    start = None if now is None else read_time(now, workspace.typed_zone(), "--now")
    clock = Clock(start)
    began = clock.now()
    with lead(workspace, "tick", jobs, clock, observer) as scheduler:
        if scheduler is None:
            return TickResult([], busy=True)
        loop, engine = scheduler.loop, scheduler.loop.engine
        runs: dict[int, LiveRun] = {}
        engine.ledger.run_watchers.append(lambda run: runs.__setitem__(run.id, run))
        engine.limits.budget = inf if limit is None else limit
        engine.roster.set_horizon(began)
        loop.post(scheduler.project()._replace(first_seen=began // 60 * 60 - MOMENT))
        scheduler.turn()
        while not scheduler.stops and engine.has_work(clock.now() + TICK_INTERVAL):
            if engine.roster.horizon < inf and clock.now() > began + TICK_INTERVAL and limit is None:
                engine.roster.set_horizon(inf)
            scheduler.turn()
        views = [live_view(loop.store, run, with_tasks=with_tasks) for run in runs.values()]
        if scheduler.stops:
            scheduler.drain()
        else:
            loop.notifier.flush(NOTICES_AWAITED_FOR, lambda: bool(scheduler.stops))
            if settings := scheduler.editions.settings:
                scheduler.pruner.prune_if_due(settings)
    return TickResult(views, interrupted=signal.SIGINT in scheduler.stops)
