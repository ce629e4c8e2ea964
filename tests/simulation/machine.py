"""A machine's clocks, supervisors and processes, and an executor for them with the contract of the local one."""

from dataclasses import dataclass, field
from math import inf

from simulation.projects import RENAMED

from runner.model.launch import Ended, NeverBegan

DYING_TAKES = 2.0


class Time:
    """Stands in for the `time` module."""

    def __init__(self, wall):
        self.elapsed, self.skew = 0.0, wall

    def time(self):
        return self.elapsed + self.skew

    def monotonic(self):
        return self.elapsed


@dataclass(eq=False)
class Process:
    attempt: str
    run: int
    workflow: str
    task: str
    owner: str
    ends: float
    code: int
    stopped: str | None = None
    fate: Ended | None = None


@dataclass(eq=False)
class Supervisor:
    name: str
    outlives_owner: bool
    owners: set = field(default_factory=set)
    journal: dict = field(default_factory=dict)
    killed: bool = False


class Machine:
    """`behave` gives a new process its seconds and exit code, and `on_start` sees it before it counts as live."""

    def __init__(self, time, behave, on_start, on_end):
        self.time, self.behave, self.on_start, self.on_end = time, behave, on_start, on_end
        self.supervisors, self.live = {}, []

    def new_supervisor(self, owner, outlives_owner):
        name = f"s{len(self.supervisors)}"
        self.supervisors[name] = Supervisor(name, outlives_owner, {owner})
        return self.supervisors[name]

    def is_alive(self, name):
        supervisor = self.supervisors[name]
        busy = supervisor.owners or any(process.fate is None for process in supervisor.journal.values())
        return bool(busy) and not supervisor.killed

    def spawn(self, supervisor, owner, launch):
        if supervisor.killed or launch.attempt in supervisor.journal:
            return
        env, (seconds, code) = launch.env, self.behave()
        place = int(env["FLOWRUN_RUN_ID"]), env["FLOWRUN_WORKFLOW"].removesuffix(RENAMED), env["FLOWRUN_TASK"]
        process = Process(launch.attempt, *place, owner, self.time.elapsed + seconds, code)
        if launch.timeout is not None and launch.timeout < seconds:
            process.ends, process.code, process.stopped = self.time.elapsed + launch.timeout, -15, "timeout"
        self.on_start(process)
        supervisor.journal[launch.attempt] = process
        self.live.append(process)

    def stop(self, process, why):
        if process.fate is None and process.ends > (soon := self.time.elapsed + DYING_TAKES):
            process.ends, process.code, process.stopped = soon, -15, why

    def kill(self, supervisor):
        supervisor.killed = True
        for process in supervisor.journal.values():
            if process.fate is None:
                self._end(process, Ended(process.attempt, self.time.time(), error="lost"))

    def next_exit(self):
        return min((process.ends for process in self.live), default=inf)

    def advance(self, elapsed):
        while self.next_exit() <= elapsed:
            process = min(self.live, key=lambda each: each.ends)
            self.time.elapsed = process.ends
            self._end(process, Ended(process.attempt, self.time.time(), process.code, process.stopped))
        self.time.elapsed = elapsed

    def _end(self, process, fate):
        process.fate = fate
        self.live.remove(process)
        self.on_end(process)


class FakeExecutor:
    """`hazard` is called at each point where the owner may die."""

    def __init__(self, machine, owner, hazard, *, outlive_owner):
        self.machine, self.owner, self.hazard = machine, owner, hazard
        self.own = machine.new_supervisor(owner, outlive_owner)
        self.really_waits = False
        self._orders, self._awaited, self._uncommitted = [], {}, {}

    @property
    def name(self):
        return self.own.name

    def start(self, launch):
        if launch.attempt not in self._awaited:
            self._awaited[launch.attempt] = self.own
            self._orders.append(lambda: self.machine.spawn(self.own, self.owner, launch))

    def stop(self, attempt, why):
        if (supervisor := self._awaited.get(attempt)) is not None:
            journal = supervisor.journal
            self._orders.append(lambda: attempt in journal and self.machine.stop(journal[attempt], why))

    def acknowledge(self, attempts):
        for attempt in attempts:
            if supervisor := self._uncommitted.pop(attempt, None):
                self._orders.append(lambda journal=supervisor.journal, attempt=attempt: journal.pop(attempt, None))

    def adopt(self, supervisor, attempts):
        self._awaited.update(dict.fromkeys(attempts, self.machine.supervisors[supervisor]))

    def release(self):
        orders, self._orders = self._orders, []
        for order in orders:
            self.hazard("release")
            order()
        self.hazard("release")

    def poll(self, timeout):
        if self.really_waits and timeout:
            self.machine.advance(min(self.machine.next_exit(), self.machine.time.elapsed + 5))
        self.hazard("poll")
        if self.own.killed:
            self.own = self.machine.new_supervisor(self.owner, self.own.outlives_owner)
        fates = self.news()
        for fate in fates:
            self._uncommitted[fate.attempt] = self._awaited.pop(fate.attempt)
        return fates

    def news(self):
        found = ((attempt, supervisor.journal.get(attempt)) for attempt, supervisor in self._awaited.items())
        return [each.fate if each else NeverBegan(attempt) for attempt, each in found if not each or each.fate]

    def wake(self):
        pass

    def close(self):
        self.own.owners.discard(self.owner)
        for process in () if self.own.outlives_owner else self.own.journal.values():
            self.machine.stop(process, "interrupt")
