"""What `run`, `retry` and `backfill` show: each outcome, progress, and a closing summary."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from runner.cli.ansi import one_line, paint
from runner.cli.live import event_lines
from runner.cli.live.console import Console
from runner.cli.live.event_lines import ForeachThrottle
from runner.cli.live.progress import Progress
from runner.cli.render import formatting
from runner.cli.render.problems import problem_lines
from runner.cli.render.runs import headline, log_commands, tally
from runner.cli.render.task_output import TaskOutput
from runner.model.states import RUN_UNFINISHED, TASK_UNFINISHED
from runner.model.text import counted
from runner.operations.project.workspace import Workspace
from runner.operations.runtime.events import Event, Notice, ProblemsFound, RunChanged, TaskChanged, TaskPrinted
from runner.operations.views import RunView

MAX_FAILURES = 10
MANY_TASKS = 500  # beyond this, a line for each end is enough


class RunReport:
    """The observer for `run` and `retry`. Tasks' output and the summary go to `results`, and all else to `messages`.

    A task's label starts with its run's id, except in the first run.
    """

    def __init__(self, console: Console, workspace: Workspace, flags: Sequence[str]) -> None:
        results, messages = console.results, console.messages
        self._results, self._messages, self._workspace, self._flags = results, messages, workspace, flags
        self._output, self._progress, self._throttle = TaskOutput(results.terminal), Progress(), ForeachThrottle()
        self._first = ""
        self._ended: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by run, for those that no other called
        self._failures: defaultdict[str, list[TaskChanged]] = defaultdict(list)
        # Piped output may reach the same terminal through another program, and garble the footer.
        self._is_live = messages.terminal.is_capable and results.writer is messages.writer

    def __call__(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, RunChanged) and event.parent is None and event.run not in self._ended:
                self._track(event)
        for event, is_shown in self._throttle.mark(events):
            if isinstance(event, TaskChanged):
                self._task_changed(event, is_shown)
            elif isinstance(event, TaskPrinted):
                self._results.writer.put(self._output.feed(self._prefix(event.run) + event.task, event.data))
            elif isinstance(event, RunChanged):
                if not self._first:  # A child run is being retried on its own.
                    self._track(event)
                if is_shown:
                    self._run_changed(event)
            elif isinstance(event, Notice):
                self._messages.show([event_lines.describe_notice(event)])
            elif isinstance(event, ProblemsFound):
                self._messages.show(problem_lines(self._messages.terminal, event.problems))

    def _track(self, run: RunChanged) -> None:
        self._first = self._first or run.run
        self._ended[run.run] = Counter()
        self._progress.total += run.task_count
        if self._is_live:
            self._messages.writer.set_footer(lambda: self._progress.footer(self._messages.terminal, of_tasks=True))

    def _prefix(self, run: str) -> str:
        return "" if run == self._first else f"#{run} "

    def _task_changed(self, change: TaskChanged, is_shown: bool) -> None:
        is_first_start = change.state == "running" and change.attempts == 1
        if is_first_start and not self._is_live and self._progress.total > MANY_TASKS:
            return
        prefix = self._prefix(change.run)
        name = prefix + change.task
        label = self._output.label(name) if is_shown else ""
        if not event_lines.is_news(change):
            return
        self._progress.record(prefix, change)
        if change.state not in TASK_UNFINISHED and change.run in self._ended:
            self._count(change)
        if change.state != "running":
            self._results.writer.put(self._output.finish(name))
        elif self._is_live:
            return
        if is_shown:
            lines = self._messages.terminal.wrap(event_lines.describe_task(change), f"{label} ")
            self._messages.show(lines + event_lines.approval_command(change, self._flags))

    def _count(self, change: TaskChanged) -> None:
        if change.state == "failed":
            self._failures[change.run].append(change)
        if change.item_of is None:
            self._ended[change.run][change.state] += 1
            self._progress.done += 1
            self._progress.failed += change.state == "failed"

    def _run_changed(self, change: RunChanged) -> None:
        if change.state == "running":
            what = formatting.dotted(
                counted(change.task_count, "task"), f"called by #{change.parent}" if change.parent else ""
            )
        elif change.state in RUN_UNFINISHED or change.run not in self._ended:
            what = event_lines.describe_run(change)
        else:
            return
        self._messages.show([f"{paint(one_line(change.job), 'bold')} #{change.run}  {what}"])

    def conclude(self, runs: Sequence[RunView]) -> None:
        self._messages.writer.set_footer(None)
        self._results.writer.put(self._output.finish_all())
        self._results.show([line for run in runs for line in self._summary(run)], essential=True)

    def _summary(self, run: RunView) -> Iterator[str]:
        terminal, all_failures = self._results.terminal, self._failures[run["id"]]
        failures = [failure for failure in all_failures if failure.item_of is None]
        yield ""
        yield from terminal.wrap(formatting.dotted(headline(run), tally(self._ended[run["id"]])))
        if run["state"] != "success" and (run["state"] != "failed" or not failures):
            yield from terminal.wrap(one_line(run["reason"]), "  ")
        rows = [
            (f"{formatting.SIGNS['failed']} {one_line(f.task)}", one_line(f.reason)) for f in failures[:MAX_FAILURES]
        ]
        yield from terminal.table(rows, indent="  ")
        if len(failures) > MAX_FAILURES:
            show = formatting.command_line("show", run["id"], options=self._flags)
            yield f"  … and {len(failures) - MAX_FAILURES:,} more: {show}"
        if all_failures:
            from runner.operations.queries.logs import with_logs

            logged = with_logs(self._workspace, run["id"], (failure.task for failure in all_failures))
            yield from log_commands(run["id"], logged, self._flags)


class BackfillReport:
    """The observer for `backfill`: a line for each slot. What tasks print is left to their logs."""

    def __init__(self, console: Console, slots: int, flags: Sequence[str]) -> None:
        results, messages = console.results, console.messages
        self._results, self._messages, self._flags = results, messages, flags
        self._progress = progress = Progress(slots)
        # A file cannot garble the footer, but a pipe may lead back to the terminal.
        is_safe = results.writer is messages.writer or results.terminal.stream.seekable()
        if slots and messages.terminal.is_capable and is_safe:
            messages.writer.set_footer(lambda: progress.footer(messages.terminal, of_tasks=False))

    def __call__(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, TaskChanged):
                self._task_changed(event)
            elif isinstance(event, RunChanged) and event.parent is None and event.state != "running":
                self._run_changed(event)
            elif isinstance(event, Notice):
                self._messages.show([event_lines.describe_notice(event)])

    def _task_changed(self, change: TaskChanged) -> None:
        self._progress.record(f"#{change.run} ", change)
        if change.approval is not None or change.held:
            line = f"{one_line(change.job)} #{change.run} {one_line(change.task)}  {event_lines.describe_task(change)}"
            self._messages.show([line, *event_lines.approval_command(change, self._flags)])

    def _run_changed(self, change: RunChanged) -> None:
        channel = self._messages if change.state == "queued" else self._results
        self._progress.done += change.state != "queued"
        self._progress.failed += change.state == "failed"
        lead = f"{formatting.timestamp(change.slot)}  {paint(one_line(change.job), 'bold')} #{change.run}  "
        channel.show(channel.terminal.wrap(event_lines.describe_run(change), lead))

    def conclude(self, runs: Sequence[RunView]) -> None:
        self._messages.writer.set_footer(None)
        if not runs:
            return
        left = self._progress.total - len(runs)
        states = tally(Counter(run["state"] for run in runs))
        lines = ["", formatting.dotted(counted(len(runs), "slot"), states, f"{left:,} not run" if left else "")]
        if failed := next((run for run in runs if run["state"] == "failed"), None):
            show = formatting.command_line("show", failed["id"], options=self._flags)
            lines.append(f"{paint('First failure:', 'dim')} {show}")
        self._results.show(lines, essential=True)
