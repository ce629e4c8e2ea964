"""Tell an observer what each pass of the loop did."""

from collections.abc import Sequence

from runner.engine.live import LiveRun, LiveTask
from runner.model.records import Changes, TaskRun
from runner.operations.describing import seconds_taken
from runner.operations.events import Event, Observer, RunChanged, TaskChanged, TaskPrinted


class Reporter:
    def __init__(self, observer: Observer, *, adopted_too: bool) -> None:
        self._observer, self._adopted_too = observer, adopted_too
        self.own: dict[int, LiveRun] = {}  # kept only for a process with few runs

    def __call__(self, now: float, printed: Sequence[tuple[TaskRun, bytes]], changes: Changes) -> None:
        if not self._adopted_too:
            for record in changes.records if changes.definitions else ():
                if isinstance(record, LiveRun) and record.id in changes.definitions:
                    self.own[record.id] = record
        everything, own = self._adopted_too, self.own
        events: list[Event] = [TaskPrinted(str(task.run), task.name, data) for task, data in printed]
        for record in changes.records:
            if isinstance(record, LiveTask):
                if record.state != "pending" and (everything or record.run in own):
                    events.append(_task_changed(now, record))
            elif isinstance(record, LiveRun) and (everything or record.id in own):
                events.append(_run_changed(now, record))
        if events:
            self._observer(events)


def _task_changed(now: float, task: LiveTask) -> TaskChanged:
    run, job = str(task.run), task.parent.job
    return TaskChanged(now, run, job, task.name, task.state, task.reason, task.attempts, seconds_taken(task))


def _run_changed(now: float, run: LiveRun) -> RunChanged:
    return RunChanged(now, str(run.id), run.job, run.state, run.reason, len(run.names), seconds_taken(run))
