"""What a run and its tasks wait for, or why they failed, followed down to the root cause."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from runner.conditions.facts import Clause
from runner.engine import NeedStatus
from runner.model.definitions import Job, Task, Workflow
from runner.model.records import Run, TaskRun
from runner.model.states import RUN_UNFINISHED
from runner.model.text import counted, ended_so, listed
from runner.operations.queries.remote_tasks import RemoteTask, awaits_worker
from runner.operations.views.build import awaited_approval, task_name
from runner.operations.why.conditions import ConditionExplainer
from runner.operations.why.context import WhyContext
from runner.operations.why.types import WhyAnswer, WhyReason, first_few, reason, remedy
from runner.scheduler.liveness.lookup import owner_alive

MAX_DEPTH = 12
MAX_ITEM_LENGTH = 60
MAX_FOLLOWED = 60
STATE_ORDER = ("failed", "running", "waiting", "cancelled", "blocked", "skipped", "pending", "success")
EXPLAINED_WAITS = ("need", "previous_slot", "condition")


class RunExplainer:
    """Explains each run and task only once, so make one for each answer. `about_job` says why a job has no run."""

    def __init__(self, context: WhyContext, about_job: Callable[[Workflow, Job], list[WhyReason]]) -> None:
        self.context, self.about_job = context, about_job
        self._followed: set[tuple[int | str, str]] = set()
        self._depth = 0

    def follow(self, key: tuple[int | str, str], explain: Callable[[], list[WhyReason]]) -> list[WhyReason]:
        if key in self._followed or self._depth >= MAX_DEPTH or len(self._followed) >= MAX_FOLLOWED:
            return []
        self._followed.add(key)
        self._depth += 1
        parts = explain()
        self._depth -= 1
        return parts

    def answer(self, run: Run, focus: str = "") -> WhyAnswer:
        """Of an unfinished run, or of one task in it."""
        tasks = self.context.tasks(run)
        task = tasks.get(focus)
        running = [each.name for each in tasks.values() if each.state == "running"]
        if self._lacks_scheduler(run):
            verdict = f"has an unfinished run {run.id}, but no scheduler to continue it"
        elif run.state == "queued":
            verdict = f"is queued as run {run.id}, {run.reason}"
        elif task and task.state == "pending":
            names = [cause.name for cause in self._upstream(run, task)]
            verdict = f"is pending in run {run.id}" + (f", held up by {listed(names)}" if names else "")
        elif task:
            verdict = f"{'is held up' if task.state == 'waiting' else ended_so(task.state)} in run {run.id}"
            verdict += because(task)
        elif running:
            verdict = f"is running {listed(running)} in run {run.id}"
        elif waiting := next((each for each in tasks.values() if each.state == "waiting"), None):
            verdict = f"is held up at '{waiting.name}' in run {run.id}{because(waiting)}"
        else:
            verdict = f"is running as run {run.id}"
        return WhyAnswer(verdict, [], "running" if running else "waiting")

    def run(self, run: Run, focus: str = "", lead: str = "run") -> WhyReason:
        is_idle = self._is_idle(run)
        text = f"{lead} {run.id} {'is unfinished' if is_idle else ended_so(run.state)}"
        parts = self.follow((run.id, ""), lambda: list(self._inside(run, focus)))
        if run.state in RUN_UNFINISHED:
            text, moment = f"{text}, since", run.started or run.created
        elif run.started is None and run.slot is not None:
            text, moment = f"{text}, scheduled for", run.slot
        else:
            moment = run.ended or run.created
        is_shown_below = run.reason.code == "task_failed" and parts and focus in ("", run.reason.values["task"])
        note = "" if is_shown_below or run.reason.code == "due" else run.reason
        return self.context.dated("run", "waiting" if is_idle else run.state, text, moment, run.timezone, note, parts)

    def task(self, run: Run, task: TaskRun) -> WhyReason:
        parts = self.follow((run.id, task.name), lambda: list(self._causes(run, task)))
        item = "" if task.item is None else f" ({task.item[:MAX_ITEM_LENGTH]})"
        text = f"'{task.name}'{item} {ended_so(task.state)}"
        if task.state == "running" and task.started is not None:
            where = task.reason if isinstance(task, RemoteTask) else ""
            note = ", ".join(filter(None, [f"attempt {task.attempts}" if task.attempts > 1 else "", where]))
            return self.context.dated("task", "running", f"{text}, since", task.started, run.timezone, note, parts)
        is_shown_below = task.state == "pending" or (task.state == "waiting" and task.reason.code in EXPLAINED_WAITS)
        return reason("task", task.state, text, "" if parts and is_shown_below else task.reason, parts)

    def _inside(self, run: Run, focus: str) -> Iterator[WhyReason]:
        context = self.context
        if run.state in RUN_UNFINISHED and self._lacks_scheduler(run):
            yield reason("scheduler", "problem", "its scheduler has stopped", "`flowrun up` continues the run")
        if run.state == "queued":
            yield from self._in_queue(run)
            return
        replacement = context.run(run.stand_in)
        if run.stand_in_slot is not None:
            replacement = context.view.run_at(run.job, run.stand_in_slot)
        if replacement and replacement.id != run.id:
            yield self.run(replacement, focus, "in its place, run")
        tasks = context.tasks(run)
        if focus in tasks:
            yield self.task(run, tasks[focus])
            return
        shown = [task for task in tasks.values() if task.state not in ("success", "pending")]
        shown.sort(key=lambda task: STATE_ORDER.index(task.state))
        yield from first_few(shown, lambda task: self.task(run, task), "tasks")
        if pending := [task.name for task in tasks.values() if task.state == "pending"]:
            yield reason("note", "pending", f"{counted(len(pending), 'task')} still to run", listed(pending))

    def _in_queue(self, run: Run) -> Iterator[WhyReason]:
        context, workflow = self.context, self.context.definition(run)
        if run.reason.code in ("condition", None) and run.deadline is not None:
            yield from self._condition(run, None, workflow.job(run.job))
            yield context.dated("note", None, "the wait expires", run.deadline, run.timezone)
        elif (run.behind, "") not in self._followed and (ahead := context.run(run.behind)):
            yield self.run(ahead)

    def _causes(self, run: Run, task: TaskRun) -> Iterator[WhyReason]:
        context, workflow = self.context, self.context.definition(run)
        definition, tasks = workflow.tasks[task_name(task)], context.tasks(run)
        if task.state in ("pending", "blocked"):
            causes = [each for each in self._upstream(run, task) if (run.id, each.name) not in self._followed]
            yield from first_few(causes, lambda cause: self.task(run, cause), "tasks")
        is_held = task.state == "waiting" and task.deadline is not None and not task.cleared
        if is_held or task.blocked_by is not None:
            absent = (name for name in definition.needs if name not in tasks)
            needs = context.view.external_needs(run, workflow, task.name, absent)
            unmet = [(name, status) for name, status in needs.items() if status.outcome != "success"]
            yield from first_few(unmet, lambda pair: self._need(run, *pair), "needs")
            code = task.reason.code
            is_unknown = code is None and not unmet  # An older flowrun stored no code, so the gates are asked in turn.
            asks_previous = code == "previous_slot" or (is_unknown and definition.needs_previous)
            previous = context.view.previous_slot(run, workflow, task.name) if asks_previous else None
            if previous and (code or previous.outcome != "success"):
                yield self._need(run, task.name, previous, "its previous scheduled run")
            elif code == "condition" or (is_unknown and is_held):
                yield from self._condition(run, task, definition)
        if is_held and task.deadline is not None:
            yield context.dated("note", None, "the wait expires", task.deadline, run.timezone)
        if task.state == "waiting" and task.not_before is not None:
            yield context.dated("next", None, "next attempt:", task.not_before, run.timezone)
        yield from self._under_way(run, task, definition)
        if task.state == "running" and definition.stop_when and not context.items(run, task):
            yield self._explainer(run, task, "stop_when", definition.stop_when).reason()

    def _under_way(self, run: Run, task: TaskRun, definition: Task) -> Iterator[WhyReason]:
        """For a task whose needs and conditions are met."""
        context = self.context
        if awaited_approval(task, definition) is not None:
            yield remedy("approval", "it continues once someone approves it", "approve", str(run.id), task.name)
        elif isinstance(task, RemoteTask):
            if task.place == "unserved":
                yield reason("note", None, "it continues once a `flowrun worker` serves that queue")
        elif task.state == "waiting" and task.cleared and task.reason.code in ("capacity", None):
            yield from self._pool(definition.pool)
        elif task.state != "success" and (child := context.run(task.child)):
            yield self.run(child, lead=f"'{child.workflow}', run")
        elif task.state in ("running", "failed") and (items := context.items(run, task)):
            yield from self._items(run, items, definition)

    def _items(self, run: Run, items: Sequence[TaskRun], definition: Task) -> Iterator[WhyReason]:
        counts = Counter(item.state for item in items)
        tally = ", ".join(f"{count:,} {state}" for state, count in counts.items())
        yield reason("note", None, counted(len(items), "item"), tally)
        shown = [
            item
            for item in items
            if item.state in ("failed", "running") or item.not_before is not None or awaits_worker(item)
        ]
        shown.sort(key=lambda item: STATE_ORDER.index(item.state))
        yield from first_few(shown, lambda item: self.task(run, item), "items")
        if counts["waiting"]:
            yield from self._pool(definition.pool)

    def _pool(self, name: str | None) -> Iterator[WhyReason]:
        pool = self.context.pools.get(name or "")
        if pool and sum(holder["places"] for holder in pool["holders"]) >= pool["size"]:
            holders = first_few(
                pool["holders"],
                lambda each: reason(
                    "run",
                    "running",
                    f"run {each['run']} of '{each['job']}' uses {each['places']:,}",
                    ", ".join(each["tasks"]),
                ),
                "runs",
            )
            yield reason("pool", "waiting", f"the pool '{name}' is full", f"capacity: {pool['size']:,}", holders)

    def _condition(self, run: Run, task: TaskRun | None, definition: Job | Task) -> Iterator[WhyReason]:
        """The one that it waits for: its `when`, or its `if` while a file is being written."""
        clause = (task or run).reason.values.get("clause", "when")
        if text := definition.when if clause == "when" else definition.if_:
            condition = self._explainer(run, task, clause, text)
            yield condition.reason()
            if not condition.answer.value:
                yield condition.next_chance()

    def _explainer(self, run: Run, task: TaskRun | None, clause: Clause, text: str) -> ConditionExplainer:
        workflow = self.context.definition(run)
        job = workflow.job_of(task_name(task)) if task and run.only is not None else workflow.job(run.job)
        facts = self.context.view.facts(workflow, job, run, task, clause)
        return ConditionExplainer(self.context, text, facts, watched=self._has_live_owner(run))

    def _need(self, run: Run, name: str, status: NeedStatus, label: str = "") -> WhyReason:
        home, _, task = name.partition("/") if "/" in name else (run.workflow, "", name)
        workflow, parts = self.context.view.workflows.get(home), []
        if source := self.context.run(status.run):
            record = self.context.tasks(source).get(task)
            parts = [self.task(source, record) if record else self.run(source)]
        elif status.outcome is None and workflow and not label:
            jobs = [workflow.job_of(task)] if task else workflow.jobs
            parts = [part for job in jobs for part in self.about_job(workflow, job)]
        text = f"needs {label or repr(name)}, {status.words}"
        return reason("need", "waiting" if status.outcome is None else "false", text, parts=parts)

    def _upstream(self, run: Run, task: TaskRun) -> list[TaskRun]:
        """The tasks of the same run that hold this one up, leaving out those that are only held up themselves."""
        tasks, definitions = self.context.tasks(run), self.context.definition(run).tasks
        states = ("running", "waiting") if task.state == "pending" else ("failed", "cancelled", "blocked")
        found, seen, queue = [], {task.name}, [task]
        for follower in queue:
            for name in definitions[follower.name].needs:
                if name not in seen and (need := tasks.get(name)):
                    seen.add(name)
                    if need.state == task.state and need.blocked_by is None:
                        queue.append(need)
                    elif need.state in states:
                        found.append(need)
        return found

    def _is_idle(self, run: Run) -> bool:
        """It is stored as running, but has neither an owner nor a process."""
        if run.state != "running" or self._has_live_owner(run):
            return False
        return all(task.state != "running" for task in self.context.tasks(run).values())

    def _lacks_scheduler(self, run: Run) -> bool:
        """A detached run has no owner between ticks, but the next tick continues it."""
        return not (self._has_live_owner(run) or (run.detached and self.context.scheduler))

    def _has_live_owner(self, run: Run) -> bool:
        return owner_alive(self.context.workspace.layout, self.context.store, run.owner)


def because(record: Run | TaskRun) -> str:
    return "" if record.state in ("running", "success") else f": {record.reason}"
