"""`tick`: be the scheduler until what is due has been done."""

import signal
from typing import NamedTuple

from runner.model.errors import Argument, Command, FlowrunError, Text
from runner.operations.commands.run import live_view
from runner.operations.project.redaction import redacted
from runner.operations.project.time_options import read_time
from runner.operations.project.workspace import Workspace
from runner.operations.runtime.events import Observer
from runner.operations.runtime.foreground import NOTIFICATION_TIMEOUT, warner
from runner.operations.runtime.leader import lead
from runner.operations.runtime.tick_rounds import Tick, first_seen_at
from runner.operations.views import RunView
from runner.scheduler.clock import Clock
from runner.scheduler.liveness.base import HANDOVER_TIMEOUT
from runner.store.backends.lock_waits import beating_in_waits


class TickResult(NamedTuple):
    runs: list[RunView]  # those that it made or continued
    busy: bool = False  # another scheduler was running
    interrupted: bool = False


@redacted
def tick(
    workspace: Workspace, *, now: str | None, limit: int | None, jobs: int | None, observer: Observer, with_tasks: bool
) -> TickResult:
    if now is not None and workspace.layout.database_url:
        raise FlowrunError(
            Text(Argument("now"), " would put made-up times into the history that $FLOWRUN_DATABASE holds"),
            Text("unset it, and give the tick a state of its own with ", Argument("state")),
        )
    if now is not None and not workspace.given_state:
        raise FlowrunError(
            Text(Argument("now"), " would put made-up times into the project's real history"),
            Text("give it a state of its own with ", Argument("state")),
        )
    start = None if now is None else read_time(now, workspace.typed_zone(), "now")
    clock = Clock(start)
    began = clock.now()
    with lead(workspace, "tick", jobs, clock, observer, first_seen=first_seen_at(began)) as leader:
        if leader is None:
            if clock.now() > began + HANDOVER_TIMEOUT:
                warner(observer)(
                    Text("an earlier tick does not answer, so nothing was started; ", Command("status"), " names it")
                )
            return TickResult([], busy=True)
        loop, work = leader.loop, Tick(leader, began, limit=limit, jobs=jobs)
        with beating_in_waits(leader.beat_while_locked):
            work.begin()
            while not leader.stops and work.advance():
                pass
        views = [live_view(loop.store, run, with_tasks=with_tasks) for run in work.runs.values()]
        has_current_settings = work.is_leading
        work.end()
        if leader.stops:
            leader.drain()
        else:
            loop.notifier.flush(NOTIFICATION_TIMEOUT, lambda: bool(leader.stops))
            if has_current_settings and (settings := leader.versions.settings):
                leader.pruner.prune_if_due(settings)
    return TickResult(views, interrupted=signal.SIGINT in leader.stops)
