"""What `up` and `tick` show: what it loaded, then a line an event, in words or in JSON."""

import json
import time
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from runner.cli.ansi import one_line, paint
from runner.cli.live import event_lines
from runner.cli.live.console import Console, OutputStream
from runner.cli.live.event_lines import ForeachThrottle
from runner.cli.render import formatting
from runner.cli.render.problems import problem_lines
from runner.cli.render.status import fact, upcoming_lines
from runner.model.states import RUN_UNFINISHED
from runner.model.text import counted
from runner.operations.runtime.events import Event, Notice, ProblemsFound, RunChanged, SchedulerStarted, TaskChanged
from runner.timing import find_zone, iso

MAX_JOBS = 12

_EVENT_NAMES: dict[type, str] = {
    SchedulerStarted: "started",
    ProblemsFound: "problems",
    Notice: "notice",
    RunChanged: "run",
    TaskChanged: "task",
}


class UpReport:
    """An observer for people."""

    def __init__(self, console: Console, timezone: str, flags: Sequence[str]) -> None:
        self._results, self._messages, self._flags = console.results, console.messages, flags
        self._throttle = ForeachThrottle()
        self._zone: tzinfo = find_zone(timezone)
        self._second, self._stamp = 0, ""
        self._day = datetime.now(self._zone).date()
        self._single_task_runs: set[str] = set()

    def __call__(self, events: Sequence[Event]) -> None:
        for event, is_shown in self._throttle.mark(events):
            if not is_shown:
                continue
            if isinstance(event, TaskChanged):
                if event_lines.is_news(event) and not self._repeats_its_run(event):
                    name = f"{one_line(event.job)} #{event.run}"
                    text = event_lines.describe_task(event)
                    self._log(event.at, f"{paint(name, 'dim')} {one_line(event.task)}  {text}")
                    if event.approval is not None:
                        self._results.show(event_lines.approval_command(event, self._flags))
            elif isinstance(event, RunChanged):
                self._run_changed(event)
            elif isinstance(event, Notice):
                self._log(event.at, event_lines.describe_notice(event), self._messages)
            elif isinstance(event, ProblemsFound):
                self._messages.show(problem_lines(self._messages.terminal, event.problems))
            elif isinstance(event, SchedulerStarted):
                self._results.show(self._banner(event))

    def _repeats_its_run(self, change: TaskChanged) -> bool:
        is_routine = change.state in ("running", "success") and change.attempts <= 1 and not change.items
        return is_routine and change.run in self._single_task_runs

    def _run_changed(self, change: RunChanged) -> None:
        if change.task_count == 1 and change.state in RUN_UNFINISHED:
            self._single_task_runs.add(change.run)
        else:
            self._single_task_runs.discard(change.run)
        self._log(change.at, f"{paint(one_line(change.job), 'bold')} #{change.run}  {event_lines.describe_run(change)}")

    def _log(self, at: float, text: str, channel: OutputStream | None = None) -> None:
        if int(at) != self._second:
            self._set_clock(int(at))
        channel = channel or self._results
        channel.show(channel.terminal.wrap(text, f"{self._stamp} "))

    def _set_clock(self, second: int) -> None:
        """A terminal shows the date only when it changes; a log file needs it on every line."""
        moment = datetime.fromtimestamp(second, self._zone)
        is_terminal = self._results.terminal.is_terminal
        if is_terminal and moment.date() != self._day:
            self._results.show([paint(formatting.day(moment), "accent")])
        self._second, self._day = second, moment.date()
        self._stamp = paint(f"{moment:%H:%M:%S}", "dim") if is_terminal else moment.isoformat()

    def _banner(self, started: SchedulerStarted) -> Iterator[str]:
        jobs = started.jobs
        size = counted(len(jobs), "job"), counted(sum(job["task_count"] for job in jobs), "task")
        yield fact("Project", formatting.dotted(one_line(started.project), *size))
        yield fact("State", one_line(started.state))
        yield ""
        if jobs:
            soonest = sorted(jobs, key=lambda job: datetime.fromisoformat(job["next"] or "9999-01-01T00:00Z"))
            yield paint("Next", "bold")
            yield from upcoming_lines(self._results.terminal, soonest[:MAX_JOBS], time.time())
            if len(jobs) > MAX_JOBS:
                yield paint(f"  … and {len(jobs) - MAX_JOBS:,} more; flowrun list has them all", "dim")
            yield ""
        if self._results.terminal.is_terminal:
            yield paint(f"Times are in {started.timezone}. Ctrl-C stops.", "dim")


class JsonReport:
    """An observer for programs: one object a line, with the event's fields and its kind as `event`."""

    def __init__(self, console: Console, timezone: str) -> None:
        self._writer = console.out.writer
        self._zone = timezone

    def __call__(self, events: Sequence[Event]) -> None:
        for event in events:
            if type(event) not in _EVENT_NAMES:
                continue
            fields = {"event": _EVENT_NAMES[type(event)], **event._asdict()}
            if isinstance(event, Notice | RunChanged | TaskChanged):
                fields["at"] = iso(event.at, self._zone)
            elif isinstance(event, ProblemsFound):
                fields["problems"] = [problem._asdict() for problem in event.problems]
            self._writer.put(json.dumps(fields).encode() + b"\n")
