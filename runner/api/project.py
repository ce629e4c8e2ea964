"""`Project`: the operations of the command line, as methods."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypedDict

from runner.api.callables import plain_definition, require_guarded_call
from runner.api.convert import Duration, Path, Time, absolute, optional_count, optional_time, plain, seconds, time_text
from runner.api.events import hints_in_errors, tell
from runner.model.errors import FlowrunError, InvalidProjectError, NotFoundError
from runner.model.text import nearest
from runner.operations.commands import control
from runner.operations.commands.backfill import backfill, plan_backfill
from runner.operations.commands.retry import retry
from runner.operations.commands.run import RunOptions, queue_run, run
from runner.operations.commands.tick import tick
from runner.operations.commands.up import up
from runner.operations.plan.request import PlanRequest
from runner.operations.project.open_files import SchedulerWorkspace
from runner.operations.project.workspace import Workspace
from runner.operations.queries import runs
from runner.operations.queries.logs import read_logs
from runner.operations.queries.status import list_jobs, status
from runner.operations.queries.validate import ValidationView, validate
from runner.operations.runtime.events import Event
from runner.operations.runtime.foreground import warner
from runner.operations.views import JobView, PlanView, RunView, StatusView

if TYPE_CHECKING:
    from runner.operations.why.explain import WhyView


class LogView(TypedDict):
    run: str
    task: str
    attempt: int
    text: str


class Project:
    """A folder of workflow files, and any workflows added in code. Threads may share one.

    Each call reads the files afresh, returns what the command of its name gives with `--json`, and raises
    FlowrunError for bad input. `path` and `state` have the defaults of `-d` and `--state`. `on_event` is called from
    the loop that runs the tasks, so it must be quick.
    """

    def __init__(
        self, path: Path | None = None, state: Path | None = None, *, on_event: Callable[[Event], object] | None = None
    ) -> None:
        typed = None if path is None else os.path.expanduser(path)
        with hints_in_errors():
            root = Workspace(typed).root
        self.path = root if not typed or os.path.samefile(typed, root) else absolute(typed)
        self._state = absolute(state) if state else None
        self._observer = partial(tell, on_event)
        self._made: dict[str, dict[str, Any]] = {}  # replaced, never changed, so that a call keeps what it began with
        self._calling_script: frozenset[str] = frozenset()
        self._editing = threading.Lock()

    def __repr__(self) -> str:
        return f"Project({self.path!r}, state={self._state!r})"

    @property
    def state(self) -> str:
        """The folder that holds the history and the logs."""
        with self._open(kind=SchedulerWorkspace) as workspace:  # The middleware gives it to its ticks.
            return workspace.state_dir

    @property
    def added(self) -> dict[str, dict[str, Any]]:
        """A copy of the workflows added in code, as plain data."""
        return deepcopy(self._made)

    def __contains__(self, name: object) -> bool:
        """Whether a workflow has this name, in a file or in code, and with or without errors."""
        with self._open() as workspace:
            known = [*self._made, *workspace.catalog.workflows, *filter(None, workspace.catalog.broken.values())]
        return name in known

    def add(self, name: str, definition: Mapping[str, Any]) -> None:
        """Add a workflow with the keys of a file, or replace one that was added. A `call` may be a function.

        Raises InvalidProjectError, and changes nothing, if it has errors. It may name a workflow that is added later.
        """
        with self._editing, hints_in_errors():
            if not isinstance(name, str) or not name or "/" in name:
                raise FlowrunError(f"{name!r} cannot be a workflow's name", "a name is any text without '/'")
            data, calls_script = plain_definition(name, definition)
            made = {**self._made, name: data}
            catalog = Workspace(self.path, self._state, made=made).catalog
            own = [problem for problem in catalog.problems if catalog.broken.get(problem.file) == name]
            if errors := [p for p in own if p.severity == "error" and p.code != "unknown_workflow"]:
                raise InvalidProjectError(errors)
            self._made = made
            self._calling_script = self._calling_script | {name} if calls_script else self._calling_script - {name}

    def remove(self, name: str) -> None:
        """Remove a workflow that was added. Its history stays, and its unfinished runs continue."""
        with self._editing, hints_in_errors():
            if name in self._made:
                self._made = {other: data for other, data in self._made.items() if other != name}
                self._calling_script -= {name}
            elif name in self:
                raise FlowrunError(f"'{name}' comes from a file", "delete the file, or pause the workflow")
            else:
                hint = nearest(name, list(self._made), "workflow") if self._made else ""
                raise NotFoundError(f"no workflow '{name}' has been added", hint)

    def validate(self) -> ValidationView:
        """Every error and warning. They are returned, not raised."""
        with self._open() as workspace:
            return validate([workspace]).view()

    def plan(
        self,
        start: Time | None = None,
        end: Time | None = None,
        *,
        duration: Duration | None = None,
        takes: Mapping[str, Duration] | None = None,
        fail: str | Sequence[str] = (),
        assume: Mapping[str, bool] | None = None,
    ) -> PlanView:
        """The dry run for slots after `start` up to `end`, by default the next 24 hours.

        `takes` and `fail` name tasks as `workflow/task`; `assume` names external checks.
        """
        from runner.operations.plan.plan import plan

        with self._open() as workspace:
            if end is not None and duration is not None:
                raise FlowrunError("give either end or duration, not both")
            request = PlanRequest(
                optional_time(start, "start"),
                optional_time(end, "end"),
                None if duration is None else seconds(duration, "duration"),
                [f"{task}={seconds(length, 'takes'):f}" for task, length in (takes or {}).items()],
                _names(fail),
                [f"{check}={value}" for check, value in (assume or {}).items()],
            )
            return plan(workspace, request, with_tasks=True)

    def jobs(self) -> list[JobView]:
        """Each job with its rule, its last run and its next."""
        with self._open() as workspace:
            return list_jobs(workspace)

    def status(self) -> StatusView:
        """Whether all is well, what is running, what is failing and what comes next."""
        with self._open() as workspace:
            return status(workspace)

    def run(
        self,
        name: str,
        params: Mapping[str, Any] | None = None,
        *,
        tasks: str | Sequence[str] = (),
        slot: Time | None = None,
        all_jobs: bool = False,
        force: bool = False,
        detach: bool = False,
        jobs: int | None = None,
    ) -> RunView:
        """Run a workflow or a job now, and return the run however it ends. Ctrl-C cancels it, and is then raised.

        With `detach` it is left to the scheduler, and returned while still queued.
        """
        with self._open(to_run=True) as workspace:
            if not isinstance(params, Mapping | None):
                raise FlowrunError(f"params: {params!r} is not a mapping", "write it like {'region': 'eu'}")
            values, jobs = plain(params or {}, "params"), optional_count(jobs, "jobs")
            options = RunOptions(values, _names(tasks), optional_time(slot, "slot"), all_jobs, force)
            if detach:
                return queue_run(workspace, str(name), options, observer=self._observer)
            result = run(workspace, str(name), options, jobs=jobs, observer=self._observer, with_tasks=True)
        _raise_if(result.interrupted)
        return result.run

    def tick(self, now: Time | None = None, limit: int | None = None, *, jobs: int | None = None) -> list[RunView]:
        """Start what is due, wait for it and return those runs; none if `up` is running.

        At most `limit` tasks start. `now` sets the clock, and needs a project that was given a `state`.
        """
        with self._open(to_run=True, kind=SchedulerWorkspace) as workspace:
            now, limit = optional_time(now, "now"), optional_count(limit, "limit", minimum=0)
            jobs = optional_count(jobs, "jobs")
            result = tick(workspace, now=now, limit=limit, jobs=jobs, observer=self._observer, with_tasks=True)
        _raise_if(result.interrupted)
        return result.runs

    def up(
        self, duration: Duration | None = None, *, stop: threading.Event | None = None, jobs: int | None = None
    ) -> None:
        """Be the scheduler until `duration` has passed, `stop` is set or a signal comes. Running tasks get 30 s."""
        with self._open(to_run=True, kind=SchedulerWorkspace) as workspace:
            jobs, duration = optional_count(jobs, "jobs"), None if duration is None else seconds(duration, "duration")
            is_stopped = (stop or threading.Event()).is_set
            interrupted = up(workspace, jobs=jobs, duration=duration, observer=self._observer, stop=is_stopped)
        _raise_if(interrupted)

    def history(self, name: str | None = None, limit: int = 20) -> list[RunView]:
        """Past runs, newest first."""
        with self._open() as workspace:
            return runs.history(workspace, name, optional_count(limit, "limit") or 20, with_tasks=True)

    def show(self, run: str | int) -> RunView:
        """A run by its id, or the latest by the name of its workflow or job. Any `run` argument may be either."""
        with self._open() as workspace:
            return runs.show(workspace, str(run))

    def logs(self, run: str | int, task: str | None = None, *, attempt: int | None = None) -> list[LogView]:
        """What has been printed so far: one item for each attempt that printed anything."""
        with self._open() as workspace:
            attempt = optional_count(attempt, "attempt")
            chunks = read_logs(workspace, str(run), task, attempt=attempt, follow=False, warn=warner(self._observer))
            grouped = groupby(chunks, key=lambda chunk: (chunk.run, chunk.task, chunk.attempt))
            whole = ((source, b"".join(chunk.data for chunk in group)) for source, group in grouped)
            return [
                {"run": run_id, "task": name, "attempt": number, "text": data.decode(errors="replace")}
                for (run_id, name, number), data in whole
            ]

    def why(self, name: str, at: Time | None = None) -> "WhyView":
        """Why a workflow or task is not running now, or what happened to its slot at or before `at`."""
        from runner.operations.why.explain import why

        with self._open() as workspace:
            return why(workspace, name, optional_time(at, "at"))

    def cancel(self, run: str | int) -> RunView:
        """Stop a run, whichever process or thread owns it, and wait a while for it to end."""
        with self._open() as workspace:
            return control.cancel(workspace, str(run), observer=self._observer)

    def approve(self, run: str | int, task: str) -> RunView:
        """Release a task that needs approval."""
        with self._open() as workspace:
            return control.approve(workspace, str(run), task)

    def pause(self, name: str) -> list[str]:
        """Start no more runs of a workflow or job. Returns the jobs that this paused."""
        with self._open() as workspace:
            return control.set_paused(workspace, name, True, observer=self._observer)

    def resume(self, name: str) -> list[str]:
        """Undo `pause`. Returns the jobs that this resumed."""
        with self._open() as workspace:
            return control.set_paused(workspace, name, False, observer=self._observer)

    def retry(
        self, run: str | int, *, from_task: str | None = None, latest: bool = False, jobs: int | None = None
    ) -> RunView:
        """Run again what did not succeed and all that follows it. `latest` uses today's definition."""
        with self._open(to_run=True) as workspace:
            jobs = optional_count(jobs, "jobs")
            result = retry(
                workspace, str(run), start=from_task, latest=latest, jobs=jobs, observer=self._observer, with_tasks=True
            )
        _raise_if(result.interrupted)
        return result.run

    def backfill(
        self, name: str, start: Time, end: Time, *, rerun: bool = False, force: bool = False, jobs: int | None = None
    ) -> list[RunView]:
        """Run the slots from `start` to `end`, inclusive, that have not succeeded (with `rerun`, all), oldest first."""
        with self._open(to_run=True) as workspace:
            first, last, jobs = time_text(start, "start"), time_text(end, "end"), optional_count(jobs, "jobs")
            slots = plan_backfill(workspace, name, first, last, rerun=rerun, force=force)
            result = backfill(workspace, slots, jobs=jobs, observer=self._observer, with_tasks=True)
        _raise_if(result.interrupted)
        return result.runs

    @contextmanager
    def _open(self, *, to_run: bool = False, kind: type[Workspace] = Workspace) -> Iterator[Workspace]:
        with hints_in_errors():
            if to_run and self._calling_script:
                require_guarded_call()
            yield kind(self.path, self._state, made=self._made)


def _names(value: str | Sequence[str]) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def _raise_if(interrupted: bool) -> None:
    if interrupted:
        raise KeyboardInterrupt
