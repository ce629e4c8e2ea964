"""The real loader and engine on a simulated clock."""

from support import epoch

from runner.conditions.facts import ProbeResult
from runner.engine import Engine, EngineSettings, RunRequest, Workflows
from runner.loading import load_project
from runner.model.history import NoHistory
from runner.scheduler.simulation import SimulatedExit, Simulation

START = epoch("2027-01-04T00:00")  # a Monday
MINUTE, HOUR, DAY = 60, 3600, 86400


class Rig:
    """`takes` gives tasks' seconds and `codes` their exit code on each attempt. Times are seconds from START."""

    def __init__(self, box, text=None, *, takes=None, codes=None, jobs=32, has_workers=False, **files):
        self.box, self.takes, self.codes, self.jobs = box, takes or {}, codes or {}, jobs
        self.settings, self.history = EngineSettings("test", jobs, lambda *_: {}, has_workers=has_workers), NoHistory()
        self.world = {}
        self.simulation = self._simulation(START)
        self.edit(text, **files)

    def edit(self, text=None, **files):
        for name, content in (files if text is None else {"w": text, **files}).items():
            self.box.write(f"{name}.yaml", content)
        self.catalog = load_project(str(self.box.folder))
        assert not self.catalog.broken, self.catalog.problems
        self.send(Workflows(self.catalog.workflows, list(self.catalog.workflows)))

    def send(self, *events):
        self.simulation.step(events)
        return self

    def until(self, seconds):
        self.simulation.run_until(START + seconds)
        return self

    def restart_at(self, seconds):
        """A new engine, which knows only what the old one had stored of its jobs."""
        self.history = NoHistory()
        self.history.job_state = {name: job.state for name, job in self.simulation.engine.jobs.items()}.get
        self.simulation = self._simulation(START + seconds)
        return self.send(Workflows(self.catalog.workflows, list(self.catalog.workflows)))

    def run_manually(self, name="w", seconds=DAY):
        workflow = self.catalog.workflows[name]
        run_id = self.simulation.counters.next_run
        self.send(RunRequest(workflow, workflow.as_one_job(), workflow.beyond_one_job()))
        self.simulation.run_until(self.simulation.now + seconds)
        return self.simulation.runs[run_id]

    def runs(self, job=None):
        return [run for _, run in sorted(self.simulation.runs.items()) if job in (None, run.job)]

    def slots(self, job=None, unit=1):
        return [((run.slot - START) / unit, run.state) for run in self.runs(job)]

    def _simulation(self, start):
        engine = Engine(self.settings, self.history)
        return Simulation(engine, start, self._fate, lambda ask: self.world.get(ask.probe.target, ProbeResult()))

    def _fate(self, workflow, task):
        codes = self.codes.get(f"{workflow}/{task.name}", self.codes.get(task.name, 0))
        code = codes if isinstance(codes, int) else codes[min(task.attempts, len(codes)) - 1]
        return SimulatedExit(self.takes.get(f"{workflow}/{task.name}", self.takes.get(task.name, 0)), code)


def states(run):
    return {name: task.state for name, task in run.tasks.items()}


def starts(run):
    return {name: task.started - START for name, task in run.tasks.items() if task.started is not None}
