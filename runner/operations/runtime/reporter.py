"""Tell an observer what each pass of the loop did."""

from collections.abc import Iterator, Sequence

from runner.engine import LiveRun, LiveTask
from runner.execution.executor import CLUSTER
from runner.model.records import Changes, TaskRun
from runner.model.states import UNCLAIMED
from runner.operations.runtime.events import Event, Notice, Observer, RunChanged, TaskChanged, TaskPrinted
from runner.operations.views.build import awaited_approval, seconds_taken, task_name, time_view

WARNING_INTERVAL = 60.0


class Reporter:
    def __init__(self, observer: Observer, *, adopted_too: bool) -> None:
        self._observer, self._adopted_too = observer, adopted_too
        self._followed: set[int] = set()  # unfinished runs
        self._reported: dict[int, tuple[str, str]] = {}  # the last state and reason of each of those
        self._reported_no_workers = False
        self._warned: dict[str, float] = {}  # when each problem with workers was last reported
        self._starts: dict[
            TaskRun, TaskChanged
        ] = {}  # of queued tasks, to be reported once a worker is known to have them

    def __call__(self, now: float, printed: Sequence[tuple[TaskRun, bytes]], changes: Changes) -> None:
        followed, ended = self._followed, []
        followed.update(changes.definitions)
        events: list[Event] = []
        for task, data in printed:
            events += (*self._start_of(now, task), TaskPrinted(str(task.run), task.name, data))
        for record in changes.records:
            if isinstance(record, LiveTask):
                if record in self._starts and record.state != "running":
                    start = self._start_of(now, record)
                    events += start if record.exit_code is not None else ()
                if (self._adopted_too or record.run in followed) and _should_report(record, changes):
                    if record.definition.queue and record.state == "running":
                        events += self._about_queued(now, record)
                    else:
                        events.append(_task_changed(now, record))
            elif isinstance(record, LiveRun) and (self._adopted_too or record.id in followed):
                if self._reported.get(record.id) != (status := (record.state, record.reason)) and not record.ending:
                    self._reported[record.id] = status
                    events.append(_run_changed(now, record, adopted=record.id not in followed))
                followed.add(record.id)
                if record.ended is not None:
                    ended.append(record.id)
                    self._reported.pop(record.id, None)
        followed.difference_update(ended)
        if events:
            self._observer(events)

    def _about_queued(self, now: float, task: LiveTask) -> Iterator[Event]:
        change, queue = _task_changed(now, task), task.definition.queue
        if task.supervisor != CLUSTER:
            if task.supervisor is not None and not self._reported_no_workers:
                self._reported_no_workers = True
                yield Notice(now, f"there are no workers, so tasks with a queue ('{queue}') run locally")
            yield change
        elif task.place is None:
            self._starts[task] = change
            yield change._replace(state="waiting", reason=f"handed to the queue '{queue}'")
        elif task.place not in UNCLAIMED:
            yield from self._start_of(now, task)
        elif task in self._starts:
            yield change._replace(state="waiting", queue=queue)
        if task.place in ("unserved", "silent") and now >= self._warned.get(task.reason, 0) + WARNING_INTERVAL:
            self._warned = {reason: at for reason, at in self._warned.items() if now < at + WARNING_INTERVAL}
            self._warned[task.reason] = now
            yield Notice(now, f"'{task.name}' of run {task.run} is held up: {task.reason}", warning=True)

    def _start_of(self, now: float, task: TaskRun) -> list[Event]:
        return [start._replace(at=now)] if (start := self._starts.pop(task, None)) else []


def _should_report(task: LiveTask, changes: Changes) -> bool:
    # Waiting for capacity is not reported.
    if task.state == "waiting" and (task.item is not None or task.waits_for_capacity):
        return task.not_before is not None
    # Nor is erasing its secret output at the end of its run.
    return task.state != "pending" and not _is_kept(task) and changes.erased_secrets.get(task, True)


def _task_changed(now: float, task: LiveTask) -> TaskChanged:
    group = task.group or task
    return TaskChanged(
        now,
        str(task.run),
        task.live_run.job,
        task.name,
        task.state,
        str(task.reason),
        task.attempts,
        seconds_taken(task),
        task.state == "waiting" and task.not_before is not None,
        awaited_approval(task, task.definition),
        None if task.item is None else task_name(task),
        len(group.instances),
        group.unfinished,
        task.state == "waiting" and not task.cleared and task.item is None,
        remark=task.reason.remark,
    )


def _run_changed(now: float, run: LiveRun, *, adopted: bool) -> RunChanged:
    count = len(run.names) - (sum(map(_is_kept, run.tasks.values())) if run.reopened else 0)
    slot, parent = time_view(run.slot, run.timezone), None if run.parent_run is None else str(run.parent_run)
    return RunChanged(
        now, str(run.id), run.job, run.state, str(run.reason), count, seconds_taken(run), slot, parent, adopted
    )


def _is_kept(task: LiveTask) -> bool:
    """It had ended before its run was retried."""
    return task.ended is not None and task.ended < (task.live_run.reopened or 0)
