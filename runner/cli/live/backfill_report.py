"""What `backfill` shows: a line for each slot, a progress bar, and a closing summary."""

from collections import Counter
from collections.abc import Sequence

from runner.cli.ansi import one_line, paint
from runner.cli.live import event_lines
from runner.cli.live.console import Console
from runner.cli.live.progress import Progress
from runner.cli.render import formatting
from runner.cli.render.runs import tally
from runner.model.text import counted
from runner.operations.runtime.events import Event, Notice, RunChanged, TaskChanged
from runner.operations.views import RunView


class BackfillReport:
    """An observer. What tasks print is left to their logs."""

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
