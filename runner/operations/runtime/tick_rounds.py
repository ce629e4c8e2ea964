"""When a tick starts what is due, when it hands the lead over, and when it ends. Only the loop's turn sleeps.

A round loads the files and starts what is due. Most ticks have one. A tick whose tasks take long gives the lead to
whoever asks for it and keeps its own runs. It has another round if a minute begins without a tick, or if something may
follow from a task of its own.
"""

from collections.abc import Callable
from math import inf

from runner.engine import Downtime, LimitsChanged, LiveRun, TickStarted
from runner.model.job_state import MOMENT
from runner.model.records import Run
from runner.open_files import WARN_IF_OPEN_FOR, is_open_for_writing, still_open
from runner.operations.project.open_files import read_again
from runner.operations.project.workspace import Workspace
from runner.operations.runtime.leader import Leader
from runner.scheduler.liveness.lookup import liveness

TICK_INTERVAL = 60.0  # It also waits this long for a retry.
MISSED_TICK_DELAY = 5.0  # a minute with no tick by then counts as missed
PROBE_TIMEOUT = 30.0  # before a handover, or frequent ticks would never let a slow probe answer
LEAD_TIMEOUT = 1.0  # after a task has ended. A scheduler that leads for longer has seen that itself.
POLL_INTERVAL = 0.05


def first_seen_at(now: float) -> float:
    """For a job that a tick finds for the first time, a slot in the current minute is due."""
    return _minute(now) - MOMENT


class Tick:
    """Call `begin`, then `advance` for as long as it returns True, then `end`."""

    def __init__(
        self,
        scheduler: Leader,
        began: float,
        *,
        limit: int | None = None,
        jobs: int | None = None,
        read_files: Callable[[Workspace], None] = read_again,
    ) -> None:
        """`scheduler` has the lead, and has loaded the files."""
        self._scheduler, self._loop, self._began = scheduler, scheduler.loop, began
        self._limit, self._jobs, self._read_files = inf if limit is None else limit, jobs, read_files
        self.runs: dict[int, LiveRun] = {}  # those that it made or continued
        self.is_leading, self._has_handed_over = True, False
        self._minute = _minute(began)  # the latest that has had a tick
        self._budget_since = began
        self._next_poll = self._probes_until = -inf
        self._follow_up_until: float | None = None  # set while a task that has ended calls for a round
        self._followed: set[int] = set()  # runs whose ends call for a round
        self._jobs_run: set[str] = set()
        self._warned: set[str] = set()

    def begin(self) -> None:
        self._loop.post(LimitsChanged(budget=self._limit))
        self._start_round(self._began)

    def advance(self, at_most: float = inf) -> bool:
        """Take one step, which waits for events for at most that long. False if there is nothing left to do."""
        now = self._loop.clock.now()
        has_work = self._loop.engine.has_work(now + TICK_INTERVAL) or self._awaits_files(now)
        if not has_work or not now < self._next_poll <= now + POLL_INTERVAL:
            self._next_poll = now + POLL_INTERVAL
            if has_work and self._must_hand_over(now):
                self._hand_over()
                return True
            is_missing = self._is_tick_missing(now, is_ending=not has_work)
            if (is_missing or self._follow_up_until or self._has_closed_files()) and self._take_lead():
                self._another_round(now, in_place_of_a_tick=is_missing)
                return True
            if self._follow_up_until and now >= self._follow_up_until:
                self._follow_up_until = None
        if has_work or self._follow_up_until:
            self._turn(at_most)
            return True
        return False

    def end(self) -> None:
        """The next tick need not wait for this one's notifications, or for tasks that are being stopped."""
        if self.is_leading:
            if self._scheduler.stops:
                self._stop_scheduling()
            self._give_up_lead()

    def _start_round(self, now: float) -> None:
        scheduler, loop = self._scheduler, self._loop
        self._minute, self._follow_up_until = _minute(now), None
        # If another tick is waiting already, the probes are left to it.
        self._probes_until = -inf if scheduler.lock.is_wanted(loop.store) else now + PROBE_TIMEOUT
        loop.post(TickStarted(now))
        loop.post(scheduler.project()._replace(first_seen=first_seen_at(now)))
        self._turn(0)

    def _another_round(self, now: float, *, in_place_of_a_tick: bool) -> None:
        scheduler, loop = self._scheduler, self._loop
        self._stop_scheduling()
        self._read_files(scheduler.workspace)
        # Under --now each tick has a clock of its own, and an earlier one is not to undo the work of a later one.
        is_stale = not loop.clock.offset and scheduler.check_clock()
        if scheduler.load(first_seen_at(now)) or is_stale:
            self._loop.start_afresh()
        settings = scheduler.versions.settings or scheduler.workspace.catalog.settings
        loop.post(LimitsChanged(jobs=self._jobs or settings.jobs))
        if in_place_of_a_tick and abs(now - self._budget_since) >= TICK_INTERVAL - MISSED_TICK_DELAY:
            loop.post(LimitsChanged(budget=self._limit))
            self._budget_since = now
        loop.set_leading(True)
        loop.post(Downtime())  # Slots that passed since the last round are caught up as by a new tick.
        self._start_round(now)
        if in_place_of_a_tick and scheduler.versions.settings:  # Its end, when a tick prunes, may be far off.
            scheduler.pruner.poll(scheduler.versions.settings)

    def _turn(self, at_most: float) -> None:
        was_full = self._loop.engine.capacity.is_full  # so a later tick may have left runs that wait for capacity
        changes = self._scheduler.turn(at_most)
        for run in sorted((each for each in changes.records if isinstance(each, LiveRun)), key=lambda run: run.id):
            self._note(run)
        if not self._loop.peers.leading and self._loop.engine.capacity.budget:
            ended = {
                each.id if isinstance(each, Run) else each.run for each in changes.records if each.ended is not None
            }
            if ended and (was_full or not ended.isdisjoint(self._followed)):
                self._follow_up_until = self._loop.clock.now() + LEAD_TIMEOUT

    def _note(self, run: LiveRun) -> None:
        # After a handover only the first run of each job is followed up, or a queue could keep a tick going for ever.
        if run.id not in self.runs and not (self._has_handed_over and run.job in self._jobs_run):
            self._followed.add(run.id)
            self._jobs_run.add(run.job)
        self.runs[run.id] = run

    def _is_tick_missing(self, now: float, *, is_ending: bool) -> bool:
        """systemd, flock and Kubernetes start no tick while this one lives."""
        minute = _minute(now)
        if minute == self._minute or abs(now - (self._began if is_ending else minute)) < MISSED_TICK_DELAY:
            return False
        if not self.is_leading:
            last = liveness(self._scheduler.workspace.layout, self._loop.store).last_scheduler()
            if last and last.since + self._loop.clock.offset >= minute:
                self._minute = minute
        return minute != self._minute

    def _awaits_files(self, now: float) -> bool:
        """A file that is open for writing gets a moment to be closed, and then a warning."""
        scheduler = self._scheduler
        if not (self.is_leading and (files := scheduler.workspace.snapshot.open_files - self._warned)):
            return False
        if now < scheduler.waits.began + WARN_IF_OPEN_FOR:
            return True
        for path in sorted(filter(is_open_for_writing, files)):
            scheduler.say(still_open(path), warning=True)
            self._warned.add(path)
        return False

    def _has_closed_files(self) -> bool:
        return self.is_leading and not all(map(is_open_for_writing, self._scheduler.workspace.snapshot.open_files))

    def _must_hand_over(self, now: float) -> bool:
        is_probing = self._loop.engine.is_probing and now < self._probes_until
        return self.is_leading and not is_probing and self._scheduler.lock.is_wanted(self._loop.store)

    def _hand_over(self) -> None:
        self._has_handed_over = True
        self._stop_scheduling()
        if held_up := self._runs_without_capacity():
            with self._loop.store.database.writing():
                self._loop.store.disown(held_up)
            self._loop.start_afresh()
            self._stop_scheduling()
        self._give_up_lead()

    def _runs_without_capacity(self) -> list[int]:
        """Those that wait for `--limit`, or for capacity that another tick has, and so are the next tick's."""
        capacity = self._loop.engine.capacity
        if capacity.budget and not (capacity.running_elsewhere and capacity.is_full):
            return []
        return [
            run.id
            for run in self._loop.engine.runs.values()
            if run.parent_run is None
            and any(task.waits_for_capacity for task in run.all_tasks())
            and not any(task.state == "running" for task in run.all_tasks())
        ]

    def _stop_scheduling(self) -> None:
        self._loop.set_leading(False)
        self._loop.post(self._scheduler.project()._replace(scheduled=()))
        self._turn(0)

    def _give_up_lead(self) -> None:
        self._scheduler.lock.give_up(self._loop.store)
        self.is_leading = False

    def _take_lead(self) -> bool:
        self.is_leading = self.is_leading or self._scheduler.lock.take_again(self._loop.store)
        return self.is_leading


def _minute(now: float) -> float:
    return now // TICK_INTERVAL * TICK_INTERVAL
