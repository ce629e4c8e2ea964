"""What other owners of the same state have done, as events for the engine."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection

from runner.engine import Approval, Cancellation, Event, ForeignRun, ForeignWork, Orphan
from runner.execution.executor import CLUSTER, Executor
from runner.execution.supervisor_client import SupervisorFiles, recover_results, supervisor_alive
from runner.model.launch import Ended
from runner.model.records import Order, Run
from runner.model.state_paths import Layout
from runner.scheduler.liveness.base import ABANDONED
from runner.scheduler.liveness.lookup import liveness
from runner.store import orders
from runner.store.reader import Reader

OUT_OF_REACH = "lost: the process that ran it stopped answering, so its outcome is unknown"
LEFT_ELSEWHERE = "lost: it was left running on another machine, so its outcome is unknown and it is not tried again"

# The engine event that each kind of order becomes for the owner of its run. Owners leave other kinds alone.
ORDER_EVENTS: dict[str, Callable[[Order], Event]] = {
    "approve": lambda order: Approval(order.run, order.task),
    "cancel": lambda order: Cancellation(order.run, order.reason),
}


class Peers:
    def __init__(self, store: Reader, layout: Layout, executor: Executor, owner: str, *, leading: bool) -> None:
        self.store, self.layout, self.executor, self.owner, self.leading = store, layout, executor, owner, leading
        self.left_alone: Collection[str] = ()  # workflows of the project that this scheduler was not asked to run
        self._is_scheduler = leading
        self._liveness = liveness(layout, store)
        self._disowned = False
        self._seen: dict[int, ForeignRun] = {}
        self._live_owners: set[str] = set()
        self._unattended: set[str] = set()  # supervisors whose tasks still run without an owner

    @property
    def busy(self) -> bool:
        return bool(self._seen)

    def someone_left(self) -> bool:
        """A process that dies writes nothing to the store, so this is asked now and then."""
        return not (
            self._liveness.living(self._live_owners) == self._live_owners
            and all(supervisor_alive(self.layout.supervisors, name) for name in self._unattended)
        )

    def disown(self) -> None:
        """Have the next `read` treat our own runs as orphans."""
        self._disowned = True

    def read(self, serial: int) -> list[Event]:
        """Call with the write lock held, so that no one else adopts the same runs."""
        store = self.store
        runs = store.unfinished(but_of="" if self._disowned else self.owner)
        waiting = [(owner, order) for owner, order in orders.waiting(store.database) if order.kind in ORDER_EVENTS]
        to_cancel = {order.run: order.reason for _, order in waiting if order.kind == "cancel"}
        self._live_owners = self._liveness.settle({run.owner for run in runs} - {self.owner})
        self._unattended.clear()
        unfinished = {run.id for run in runs}
        to_end = set(to_cancel)  # and their parents, since a child is adopted only with its parent
        for run in reversed(runs):
            if run.id in to_end and run.parent_run:
                to_end.add(run.parent_run)
        orphans: dict[int, list[Event]] = {}
        foreign: dict[int, ForeignRun] = {}
        for run in runs:
            if run.owner in self._live_owners:
                foreign[run.id] = self._foreign(run)
            elif run.parent_run in orphans if run.parent_run in unfinished else self._takes(run, run.id in to_end):
                continues = run.detached or run.owner == self.owner
                orphans[run.id] = self._adopt(run, to_cancel.get(run.id) if continues else ABANDONED)
            elif self._still_has_processes(run):
                foreign[run.id] = self._foreign(run)
        self._seen, self._disowned = foreign, False
        # The record of a dead owner is kept while it has runs, since it tells what became of their tasks.
        staying = {self.owner, *(run.owner for run in runs if run.id not in orphans)}
        for owner in {run.owner for run in runs} - staying:
            self._liveness.forget(owner)
        running = 0
        if self._is_scheduler:
            scheduled = [run.id for run in runs if run.detached and run.id in foreign and run.state == "running"]
            running = store.count_running(scheduled, but_of=CLUSTER)
        ours = [order for owner, order in waiting if owner == self.owner or order.run in orphans]
        orders.remove(store.database, ours)
        pools = Counter(pool for run, pool in store.pool_holders() if run in foreign)
        return [
            *(event for events in orphans.values() for event in events[:1]),
            *(event for events in orphans.values() for event in events[1:]),
            ForeignWork(list(foreign.values()), store.summaries_since(serial), pools, store.paused(), running),
            *(ORDER_EVENTS[order.kind](order) for order in ours),
        ]

    def _takes(self, run: Run, is_to_be_cancelled: bool) -> bool:
        """Anyone may end a run, but only the scheduler continues one."""
        if not run.detached or is_to_be_cancelled or run.owner == self.owner:
            return True
        return self.leading and run.workflow not in self.left_alone

    def _foreign(self, run: Run) -> ForeignRun:
        known = self._seen.get(run.id)
        names = known.names if known else frozenset(run.task_names(self.store.definition(run.definition)))
        return ForeignRun(run.id, run.workflow, names, run.state, run.cause, run.is_rerun, active=run.behind is None)

    def _still_has_processes(self, run: Run) -> bool:
        names = set(self.store.supervisors(run.id))
        alive = {name for name in names - {CLUSTER} if supervisor_alive(self.layout.supervisors, name)}
        self._unattended |= alive
        return bool(alive) or CLUSTER in names

    def _adopt(self, run: Run, cancel: str | None) -> list[Event]:
        """The orphan, then the exits that its supervisors will not report."""
        tasks = self.store.tasks(run.id)
        attempts = defaultdict(list)
        for task in tasks:
            if task.state == "running" and task.supervisor:
                attempts[task.supervisor].append(task.attempt_id)
        # A supervisor serves one owner at a time, so these are as far out of reach as those on another machine.
        is_held = run.owner != self.owner and self._liveness.lingers(run.owner)
        lost: list[Event] = []
        for supervisor, ids in attempts.items():
            if is_held and supervisor != CLUSTER:
                # This kills them, if it is frozen too.
                recover_results(SupervisorFiles(self.layout.supervisors, supervisor), ids)
                lost += [Ended(attempt, time.time(), error=OUT_OF_REACH) for attempt in ids]
            elif self._was_left_elsewhere(run, supervisor):
                lost += [Ended(attempt, time.time(), error=LEFT_ELSEWHERE, may_be_running=True) for attempt in ids]
            else:
                self.executor.adopt(supervisor, ids)
        return [Orphan(run, self.store.definition(run.definition), tasks, cancel), *lost]

    def _was_left_elsewhere(self, run: Run, supervisor: str) -> bool:
        """The tasks of an unresponsive owner have been killed by now. After a clean shutdown they may still run."""
        if not self.layout.database_url or supervisor == CLUSTER or run.owner == self.owner:
            return False
        is_here = os.path.exists(SupervisorFiles(self.layout.supervisors, supervisor).lock)
        return not is_here and not self._liveness.was_killed(run.owner)
