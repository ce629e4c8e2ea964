"""What `run` shows: tasks' output, each task's outcome, progress, and a closing summary."""

from collections.abc import Iterator, Sequence

from runner.cli.live import changes
from runner.cli.live.console import Channel
from runner.cli.live.progress import Progress
from runner.cli.render import words
from runner.cli.render.output import TaskOutput
from runner.cli.render.problems import problem_lines
from runner.cli.render.runs import headline, log_commands, tally
from runner.cli.text import one_line, paint
from runner.model.states import RUN_UNFINISHED
from runner.model.words import counted
from runner.operations.events import Event, Notice, ProblemsFound, RunChanged, TaskChanged, TaskPrinted
from runner.operations.views import RunView

MOST_FAILURES = 10


class RunReport:
    """An observer. Tasks' output and the summary go to `results`, and all else to `messages`."""

    def __init__(self, results: Channel, messages: Channel) -> None:
        self._results, self._messages = results, messages
        self._output = TaskOutput(results.screen)
        self._progress = Progress()
        # Output that is piped on may reach the same terminal behind our back, and tear the footer.
        self._is_live = messages.screen.is_capable and results.writer is messages.writer

    def __call__(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, TaskChanged):
                self._task_changed(event)
            elif isinstance(event, TaskPrinted):
                self._results.writer.put(self._output.feed(event.task, event.data))
            elif isinstance(event, RunChanged):
                self._run_changed(event)
            elif isinstance(event, Notice):
                self._messages.show([changes.describe_notice(event)])
            elif isinstance(event, ProblemsFound):
                self._messages.show(problem_lines(self._messages.screen, event.problems))

    def _task_changed(self, change: TaskChanged) -> None:
        label = self._output.label(change.task)
        if not changes.is_news(change):
            return
        self._progress.record(change)
        if change.state != "running":
            self._results.writer.put(self._output.finish(change.task))
        elif self._is_live:
            return
        self._messages.show(self._messages.screen.wrap(changes.describe_task(change), f"{label} "))

    def _run_changed(self, change: RunChanged) -> None:
        if change.state not in RUN_UNFINISHED:
            return
        self._progress.total = change.task_count
        what = changes.describe_run(change) if change.state == "queued" else counted(change.task_count, "task")
        self._messages.show([f"{paint(one_line(change.job), 'bold')} #{change.run}  {what}"])
        if self._is_live:
            self._messages.writer.set_footer(lambda: self._progress.footer(self._messages.screen))

    def conclude(self, run: RunView, flags: Sequence[str]) -> None:
        self._messages.writer.set_footer(None)
        self._results.writer.put(self._output.finish_all())
        self._results.show(self._summary(run, flags), essential=True)

    def _summary(self, run: RunView, flags: Sequence[str]) -> Iterator[str]:
        screen, failures = self._results.screen, self._progress.failures
        yield ""
        yield from screen.wrap(words.dotted(headline(run), tally(self._progress.ended)))
        if run["state"] != "success" and (run["state"] != "failed" or not failures):
            yield from screen.wrap(one_line(run["reason"]), "  ")
        rows = [(f"{words.SIGNS['failed']} {one_line(f.task)}", one_line(f.reason)) for f in failures[:MOST_FAILURES]]
        yield from screen.table(rows, indent="  ")
        if len(failures) > MOST_FAILURES:
            show = words.command_line("show", run["id"], options=flags)
            yield f"  … and {len(failures) - MOST_FAILURES:,} more: {show}"
        yield from log_commands(run["id"], [failure.task for failure in failures], flags)
