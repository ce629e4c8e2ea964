"""The real scheduler, loop, engine and store, with owners that can die at any point and a clock that can be set."""

import os
import shutil
import tempfile
from contextlib import ExitStack, closing, contextmanager
from functools import cache, lru_cache
from json import dumps, loads
from math import inf
from pathlib import Path
from unittest.mock import patch

from simulation.cron import Cron, Lead, TickLock
from simulation.folders import FakeProber, Folders
from simulation.machine import FakeExecutor, Machine, Time
from simulation.oracle import WAITED_OUT, Oracle, require
from simulation.projects import POOLS, RENAMED, as_written, batch, periods

from runner.engine import EngineSettings, Workflows
from runner.execution.launch.environment import environment
from runner.loading import load_project
from runner.model.records import Order
from runner.model.state_paths import Layout
from runner.operations.commands import backfill, control
from runner.operations.commands import run as running
from runner.operations.commands import up as serving
from runner.operations.project.workspace import Workspace
from runner.operations.queries import status, waiting_files
from runner.operations.runtime import foreground as owning
from runner.operations.runtime import leader, tick_rounds
from runner.scheduler import clock, peers
from runner.scheduler.liveness.file_locks import FileLockLiveness
from runner.scheduler.loop import Loop
from runner.store.backends.base import StoreError
from runner.store.backends.sqlite import SqliteDatabase
from runner.store.connect import open_database
from runner.store.retention import delete, protected
from runner.store.writer import Store

START = 1_799_020_800.0 + 7  # just after midnight on Monday 2027-01-04
MAX_TURNS = 20_000


class Crash(BaseException):
    """kill -9"""


class Absent:
    """For the parts that are left out: notices, the pruner's thread and the heartbeat."""

    def __getattr__(self, name):
        return ignore


def ignore(*_, **__):
    return None


class FragileDatabase(SqliteDatabase):
    def __init__(self, path, hazard):
        super().__init__(path, writable=True)
        self._hazard = hazard

    @contextmanager
    def writing(self):
        with super().writing():
            yield
            self._hazard("commit")
        self._hazard("committed")


@cache
def _scratch():
    """A project folder with only settings, and an empty database to copy."""
    folder = tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)
    os.mkdir(root := f"{folder.name}/workflows")
    Path(root, "flowrun.yaml").write_text(dumps({"pools": POOLS}))
    open_database(Layout(folder.name)).close()
    return folder


@lru_cache(maxsize=16)
def _catalog(project):
    catalog = load_project(f"{_scratch().name}/workflows", made=loads(project))
    assert not catalog.broken, catalog.problems
    return catalog


class Owner:
    def __init__(self, world, *, leads):
        self.name = name = f"owner{len(world.machine.supervisors)}"
        layout, self.service, self.tick, self.runs = world.workspace.layout, None, None, []

        def hazard(point):
            world.hazard(self, point)

        store = Store(FragileDatabase(layout.database, hazard))
        self.executor = executor = FakeExecutor(world.machine, name, hazard, outlive_owner=leads)
        settings = EngineSettings(name, world.jobs, environment, is_scheduler=leads)
        others = peers.Peers(store, layout, executor, name, leading=leads)
        self.loop = Loop(settings, store, executor, others, Absent(), layout, clock.Clock(), ignore)
        self.loop._dispatcher.prober = FakeProber(world.folders, self.loop._dispatcher._post_result)

    def turn(self):
        """False once it has done its work."""
        if self.service:
            self.service.turn(0)
            return True
        if self.tick:
            return self.tick.advance(0)
        self.loop.turn(0)
        return not self.loop.engine.runs.keys().isdisjoint(self.runs)


class World:
    """Times are those of `self.time`. `hazard(owner, point)` may raise Crash or StoreError, or change the world.

    With `ticks`, the keywords of a Cron, no `up` ever runs.
    """

    def __init__(self, project, *, jobs=4, behave=lambda: (1, 0), hazard=ignore, ticks=None):
        self.project, self.jobs, self.hazard = project, jobs, hazard
        self.time, self.owners, self.scheduler, self.paused = Time(START), {}, None, set()
        self.folders, self.lead, self.renamed = Folders(self.time), Lead(self.time), set()
        self.time.sleep = self.wait
        self.machine = Machine(self.time, behave, self._started, self.folders.end)
        self.cron = Cron(self.time, **ticks) if ticks else None
        self.disturbed = 0.0  # when the scheduler last had cause to be behind
        self._turns, self._stack, self._up_since = 0, ExitStack(), 0.0
        self._noticed_by = 0.0  # when a scheduler has had its next look at a clock that was set

    def __enter__(self):
        stack, scratch = self._stack, _scratch().name
        state = stack.enter_context(tempfile.TemporaryDirectory(dir=scratch))
        self.workspace = Workspace(f"{scratch}/workflows", state)
        self.workspace.catalog = _catalog(dumps(self.project))
        shutil.copy(f"{scratch}/state.db", self.workspace.layout.database)
        self.oracle = Oracle(self.workspace.layout.database, self.project, self.jobs)
        stack.enter_context(closing(self.oracle.db))
        for module, name, value in (
            *(
                (module, "time", self.time)
                for module in (backfill, clock, leader, control, status, owning, running, serving)
            ),
            *((module, "LAST_RUNS", 1) for module in (protected, delete)),
            (waiting_files, "FileProbes", lambda: self.folders),
            (FileLockLiveness, "last_scheduler", lambda _: self.lead.last_scheduler()),
            (FileLockLiveness, "living", lambda _, names: self.owners.keys() & names),
            (peers, "supervisor_alive", lambda _, name: self.machine.is_alive(name)),
        ):
            stack.enter_context(patch.object(module, name, value))
        return self

    def __exit__(self, *_):
        for owner in list(self.owners.values()):
            self.kill(owner)
        self._stack.close()

    def up(self):
        if self.cron and self.cron.due == inf:
            self.disturbed = self.time.elapsed
            self.cron.turn_on()
        elif not self.cron and not self.scheduler:
            self.scheduler = owner = self._new_owner(leads=True)
            self._up_since = self.disturbed = self.time.elapsed
            with self._mortal(owner):
                scheduler = self._lead(owner, "up", Absent())
                owner.loop.post(scheduler.project())
                owner.service = serving.Daemon(scheduler, self.jobs)

    def stop(self, *, keep_tasks):
        if self.cron:
            self.cron.turn_off()
        for owner in [owner for owner in self.owners.values() if owner.service or owner.tick]:
            with self._mortal(owner):
                owner.executor.really_waits = True
                if owner.service:
                    owner.service.stop(keep_tasks=keep_tasks)
                else:
                    owner.scheduler.stops.append(15)
                    owner.tick.end()
                    owner.scheduler.drain()
                self.kill(owner)

    def kill(self, owner):
        del self.owners[owner.name]
        owner.executor.close()
        owner.loop.store.close()
        self.lead.give_up(owner)
        if owner is self.scheduler:
            self.scheduler = None

    def present(self, name):
        return name + RENAMED * (name in self.renamed)

    def foreground(self, decide, watched=(), workflow=None):
        """A command that lasts as long as the runs that `decide(store)` makes, and those in `watched`."""
        if workflow:
            with closing(Store(open_database(self.workspace.layout))) as store:
                owning.apply_renames(self.workspace.layout, store, workflow, self.workspace.catalog, ignore)
        owner = self._new_owner(leads=False)
        with self._mortal(owner):
            owner.loop.post(Workflows(self.workspace.catalog.workflows))
            changes = owner.loop.turn(decide=lambda: decide(owner.loop.store))
            owner.runs = [*changes.definitions, *watched]

    def order(self, run, task=""):
        """Approve a task, or cancel a run."""
        control.give_order(self.workspace, Order("approve" if task else "cancel", run["id"], task, reason="manual"))
        if not task and run["owner"] not in self.owners:
            self.foreground(lambda _: [], [run["id"]])

    def edit(self, project):
        before, after = periods(self.project), periods(project)
        for job in (job for job in before if before[job] != after[job]):
            self.oracle.debts.doubt(job, self.time.time())
            self.oracle.edited.add(job.partition("/")[0])
        self.project, self.workspace.catalog = project, _catalog(dumps(as_written(project, self.renamed)))
        self.disturbed = self.time.elapsed
        if self.scheduler:
            self.scheduler.service.edited(self.workspace.catalog)

    def rename(self, workflow):
        """Or roll its rename back."""
        self.renamed ^= {workflow}
        self.edit(self.project)

    def prune(self, runs):
        with self.oracle.pruning(), closing(Store(open_database(self.workspace.layout))) as store:
            groups = delete.Selection(store, self.time.time(), age=None, runs=runs).past_limits()
            delete.remove_runs(store, [run for group in groups for run in group])

    def check_health(self):
        slack = 5 + (self.cron.interval + status.TICK_GRACE + 60 if self.cron else 0)
        if self.time.elapsed > self.disturbed + slack and status.status(self.workspace)["healthy"]:
            self.oracle.check_nothing_waits(self.folders, self.paused, self.time.time(), slack)

    def pause(self, workflow, paused):
        self.disturbed = self.time.elapsed
        for job in control.set_paused(self.workspace, self.present(workflow), paused, observer=ignore):
            job = job.replace(RENAMED, "")
            self.oracle.debts.doubt(job, self.time.time())
            (self.paused.add if paused else self.paused.discard)(job)

    def set_clock(self, by):
        """Forward, this is also what a suspend looks like."""
        self.time.skew += by
        self.disturbed = self.time.elapsed + max(0, min(-by, WAITED_OUT))
        self._noticed_by = self.time.elapsed + serving.CHECK_INTERVAL
        if by < 0:
            self.oracle.note_stand_ins()
            self.oracle.debts.set_back(self.time.time() - by, self.time.time())

    def wait(self, seconds):
        time = self.time
        until = time.elapsed + seconds
        while True:
            for owner in list(self.owners.values()) * min(2, len(self.owners)):
                self._turn(owner)
            self._tick_if_due()
            if time.elapsed >= until:
                return
            cron = self.cron.due if self.cron else inf
            due = min([until, cron, self.machine.next_exit(), *map(self._next_turn, self.owners.values())])
            self.machine.advance(min(until, max(due, time.elapsed + 1 / 64)))

    def _next_turn(self, owner):
        now = self.time.elapsed
        if owner.service and (stalled := owner.service._stalled_until) is not None:
            return stalled
        behind = owner.loop.store.counters().revision != owner.loop._revision if len(self.owners) > 1 else False
        if behind or owner.executor.news() or owner.loop._inbox or owner.loop.peers.someone_left():
            return now
        due = min(owner.loop.engine.next_due() - self.time.skew, self._noticed_by if now < self._noticed_by else inf)
        if not owner.tick:
            return due
        if owner.tick._follow_up_until or not owner.loop.engine.has_work(self.time.time() + tick_rounds.TICK_INTERVAL):
            return now
        return min(due, now + (tick_rounds.MISSED_TICK_DELAY - self.time.time()) % 60 + 1 / 64)

    def _tick_if_due(self):
        cron = self.cron
        if not cron or self.time.elapsed < cron.due:
            self.lead.is_wanted = False
            return
        if cron.one_at_a_time and any(owner.tick for owner in self.owners.values()):
            cron.fired()
            return
        self.lead.is_wanted = self.lead.holder is not None
        if not self.lead.is_wanted:
            cron.fired()
            owner, began = self._new_owner(leads=True), self.time.time()
            with self._mortal(owner):
                lock = TickLock(self.lead, owner)
                owner.scheduler = self._lead(owner, "tick", lock, tick_rounds.first_seen_at(began))
                owner.tick = tick_rounds.Tick(owner.scheduler, began, jobs=self.jobs, read_files=self._read_files)
                owner.tick.begin()
                if self.time.elapsed >= self._noticed_by:
                    self._confirm_debts()

    def _lead(self, owner, command, lock, first_seen=None):
        require(self.lead.take(owner, command), "two schedulers lead")
        workspace = Workspace(self.workspace.root, self.workspace.state_dir)
        self._read_files(workspace)
        scheduler = leader.Leader(workspace, owner.loop, lock, Absent(), [], ignore)
        scheduler.check_clock()
        scheduler.load(first_seen)
        return scheduler

    def _read_files(self, workspace):
        workspace.catalog = self.workspace.catalog

    def _started(self, process):
        self.oracle.check_start(process, self.machine.live)
        self.folders.begin(process, batch(self.project[process.workflow], process.task))

    def _turn(self, owner):
        if owner.name not in self.owners:
            return
        self._turns += 1
        require(self._turns < MAX_TURNS, "it spins")
        with self._mortal(owner):
            if not owner.turn():
                self.kill(owner)
            elif owner.service and owner.service._stalled_until is None and self.time.elapsed >= self._noticed_by:
                self._confirm_debts()

    def _confirm_debts(self):
        jobs = {
            job.name.replace(RENAMED, "") for flow in self.workspace.catalog.workflows.values() for job in flow.jobs
        }
        for job, period in periods(self.project).items():
            # A pause made while the clock was ahead holds from the scheduler's second look at the clock.
            if job in jobs and (job not in self.paused or self.time.elapsed >= self._up_since + serving.CHECK_INTERVAL):
                owed = None if job in self.paused else period
                self.oracle.debts.confirm(job, owed, self.time.time(), self.oracle.next_run)

    def _new_owner(self, *, leads):
        owner = Owner(self, leads=leads)
        self.owners[owner.name] = owner
        return owner

    @contextmanager
    def _mortal(self, owner):
        try:
            yield
        except (Crash, StoreError):
            self.kill(owner)
