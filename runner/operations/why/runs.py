"""What a run and its tasks wait for or came to grief on, followed down to the root cause."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from runner.conditions import Clause
from runner.engine import BEGAN_BECAUSE, ConditionFacts, NeedStatus, waits_outside
from runner.model.definitions import Job, Task, Workflow
from runner.model.records import Run, TaskRun
from runner.model.states import RUN_UNFINISHED
from runner.model.text import counted, ended_so, listed
from runner.operations.queries.remote_tasks import RemoteTask, awaits_worker
from runner.operations.views.build import awaited_approval, task_name
from runner.operations.why.conditions import ConditionExplainer
from runner.operations.why.context import WhyContext
from runner.operations.why.types import Reason, WhyAnswer, first_few, reason, remedy
from runner.scheduler.liveness.lookup import owner_alive

DEEPEST = 12
LONGEST_ITEM = 60
MAX_FOLLOWED = 60
URGENCY = ("failed", "running", "waiting", "cancelled", "blocked", "skipped", "pending", "success")


class RunExplainer:
    """One for each answer, which then explains nothing twice. `about_job` tells why a job has no run to follow."""

    def __init__(self, context: WhyContext, about_job: Callable[[Workflow, Job], list[Reason]]) -> None:
        self.context, self.about_job = context, about_job
        self._followed: set[tuple[int | str, str]] = set()
        self._depth = 0

    def follow(self, key: tuple[int | str, str], explain: Callable[[], list[Reason]]) -> list[Reason]:
        if key in self._followed or self._depth >= DEEPEST or len(self._followed) >= MAX_FOLLOWED:
            return []
        self._followed.add(key)
        self._depth += 1
        parts = explain()
        self._depth -= 1
        return parts

    def account(self, run: Run, focus: str = "") -> WhyAnswer:
        """Of an unfinished run, or of one task in it."""
        tasks = self.context.tasks(run)
        busy = [task for task in tasks.values() if task.state in ("running", "waiting")]
        running = [task.name for task in busy if task.state == "running"]
        if run.state == "queued":
            verdict = f"is queued as run {run.id}, {run.reason}"
        elif (task := tasks.get(focus)) and task.state == "pending":
            names = [cause.name for cause in self._upstream(run, task)]
            verdict = f"is pending in run {run.id}" + (f", held up by {listed(names)}" if names else "")
        elif task and awaits_worker(task):
            verdict = f"is held up in run {run.id}: {task.reason}"
        elif task:
            verdict = f"{ended_so(task.state)} in run {run.id}" + _because(task)
        elif running:
            verdict = f"is running: run {run.id} is at {listed(running)}"
        elif busy:
            verdict = f"is held up in run {run.id}, where '{busy[0].name}' is waiting{_because(busy[0])}"
        else:
            verdict = f"is running as run {run.id}"
        if self._is_stranded(run):
            verdict = f"has run {run.id} unfinished, with no scheduler to go on with it"
        return WhyAnswer(verdict.replace("waiting: waiting", "waiting"), [], "running" if running else "waiting")

    def run(self, run: Run, focus: str = "", lead: str = "run") -> Reason:
        is_idle = self._is_idle(run)
        text = f"{lead} {run.id} {'is unfinished' if is_idle else ended_so(run.state)}"
        parts = self.follow((run.id, ""), lambda: list(self._inside(run, focus)))
        if run.state in RUN_UNFINISHED:
            text, moment = f"{text}, since", run.started or run.created
        elif run.started is None and run.slot is not None:
            text, moment = f"{text}, slot", run.slot
        else:
            moment = run.ended or run.created
        is_told_below = run.state == "failed" and any(run.reason.endswith(part["note"] or "\0") for part in parts)
        note = "" if is_told_below or run.reason == BEGAN_BECAUSE["schedule"] else run.reason
        return self.context.dated("run", "waiting" if is_idle else run.state, text, moment, run.timezone, note, parts)

    def task(self, run: Run, task: TaskRun) -> Reason:
        parts = self.follow((run.id, task.name), lambda: list(self._behind(run, task)))
        item = "" if task.item is None else f" ({task.item[:LONGEST_ITEM]})"
        text = f"'{task.name}'{item} {ended_so(task.state)}"
        if task.state == "running" and task.started is not None:
            where = task.reason if isinstance(task, RemoteTask) else ""
            note = ", ".join(filter(None, [f"attempt {task.attempts}" if task.attempts > 1 else "", where]))
            return self.context.dated("task", "running", f"{text}, since", task.started, run.timezone, note, parts)
        is_told_below = task.state == "pending" or (task.state == "waiting" and not task.tries and not task.cleared)
        return reason("task", task.state, text, "" if parts and is_told_below else task.reason, parts)

    def _inside(self, run: Run, focus: str) -> Iterator[Reason]:
        context = self.context
        if run.state in RUN_UNFINISHED and self._is_stranded(run):
            yield reason("scheduler", "problem", "its scheduler has stopped", "the next `flowrun up` goes on with it")
        if run.state == "queued":
            yield from self._in_queue(run)
            return
        stand_in = context.run(run.stand_in)
        if run.stand_in_slot is not None:
            stand_in = context.view.run_at(run.job, run.stand_in_slot)
        if stand_in and stand_in.id != run.id:
            yield self.run(stand_in, focus, "in its place, run")
        tasks = context.tasks(run)
        if focus in tasks:
            yield self.task(run, tasks[focus])
            return
        shown = [task for task in tasks.values() if task.state not in ("success", "pending")]
        shown.sort(key=lambda task: URGENCY.index(task.state))
        yield from first_few(shown, lambda task: self.task(run, task), "tasks")
        if pending := [task.name for task in tasks.values() if task.state == "pending"]:
            yield reason("note", "pending", f"{counted(len(pending), 'task')} to follow", listed(pending))

    def _in_queue(self, run: Run) -> Iterator[Reason]:
        context, workflow = self.context, self.context.definition(run)
        job = workflow.job(run.job)
        if run.deadline is not None and (job.when or job.if_):
            yield from self._conditions(run, job, partial(context.view.facts, workflow, job, run, None))
            yield context.dated("note", None, "the wait expires", run.deadline, run.timezone)
            return
        if (run.behind, "") not in self._followed and (ahead := context.run(run.behind)):
            yield self.run(ahead)

    def _behind(self, run: Run, task: TaskRun) -> Iterator[Reason]:
        context, workflow = self.context, self.context.definition(run)
        definition, tasks = workflow.tasks[task_name(task)], context.tasks(run)
        job = workflow.job(run.job) if run.only is None else workflow.job_of(definition.name)
        facts = partial(context.view.facts, workflow, job, run, task)
        if task.state in ("pending", "blocked"):
            causes = [each for each in self._upstream(run, task) if (run.id, each.name) not in self._followed]
            yield from first_few(causes, lambda cause: self.task(run, cause), "tasks")
        is_held = task.state == "waiting" and task.deadline is not None and not task.cleared
        if is_held or task.blocked_by is not None:
            names = (name for name in definition.needs if name not in tasks)
            outside = (name for name in names if waits_outside(run, workflow, task.name, name))
            needs = {name: context.view.external_need(run, name) for name in outside}
            unmet = [(name, standing) for name, standing in needs.items() if standing.outcome != "success"]
            yield from first_few(unmet, lambda pair: self._need(run, *pair), "needs")
            asks_previous = definition.needs_previous and not run.forced
            previous = context.view.previous_slot(run, workflow, task.name) if asks_previous else None
            if previous and previous.outcome != "success":
                yield self._need(run, task.name, previous, "its previous slot")
            elif is_held and all(standing.outcome for standing in needs.values()):
                yield from self._conditions(run, definition, facts)
        if is_held and task.deadline is not None:
            yield context.dated("note", None, "the wait expires", task.deadline, run.timezone)
        if task.state == "waiting" and task.not_before is not None:
            yield context.dated("next", None, "next attempt:", task.not_before, run.timezone)
        yield from self._under_way(run, task, definition)
        if task.state == "running" and definition.stop_when and not context.items(run, task):
            watched = self._is_attended(run)
            yield ConditionExplainer(context, definition.stop_when, facts("stop_when"), watched=watched).reason(
                "stop_when"
            )

    def _under_way(self, run: Run, task: TaskRun, definition: Task) -> Iterator[Reason]:
        """For a task that its needs and conditions have let go."""
        context = self.context
        if awaited_approval(task, definition) is not None:
            yield remedy("approval", "it goes on once someone approves it", "approve", str(run.id), task.name)
        elif isinstance(task, RemoteTask):
            if task.place == "unserved":
                yield reason("note", None, "it goes on once a `flowrun worker` serves that queue")
        elif task.state == "waiting" and task.not_before is None and (task.cleared or task.item is not None):
            yield from self._pool(definition.pool)
        elif task.state != "success" and (child := context.run(task.child)):
            yield self.run(child, lead=f"'{child.workflow}', run")
        elif task.state in ("running", "failed") and (items := context.items(run, task)):
            yield from self._items(run, items, definition)

    def _items(self, run: Run, items: Sequence[TaskRun], definition: Task) -> Iterator[Reason]:
        counts = Counter(item.state for item in items)
        tally = ", ".join(f"{count:,} {state}" for state, count in counts.items())
        yield reason("note", None, counted(len(items), "item"), tally)
        shown = [
            item
            for item in items
            if item.state in ("failed", "running") or item.not_before is not None or awaits_worker(item)
        ]
        shown.sort(key=lambda item: URGENCY.index(item.state))
        yield from first_few(shown, lambda item: self.task(run, item), "items")
        if counts["waiting"]:
            yield from self._pool(definition.pool)

    def _pool(self, name: str | None) -> Iterator[Reason]:
        pool = self.context.pools.get(name or "")
        if pool and sum(holder["places"] for holder in pool["holders"]) >= pool["size"]:
            holders = first_few(
                pool["holders"],
                lambda each: reason(
                    "run",
                    "running",
                    f"run {each['run']} of '{each['job']}' holds {each['places']:,}",
                    ", ".join(each["tasks"]),
                ),
                "runs",
            )
            yield reason("pool", "waiting", f"the pool '{name}' is full", counted(pool["size"], "place"), holders)

    def _conditions(self, run: Run, held: Job | Task, facts: Callable[[Clause], ConditionFacts]) -> Iterator[Reason]:
        """Its `when`, and then its `if`, which can wait for a file to settle."""
        conditions: list[tuple[Clause, str | None]] = [("when", held.when), ("if", held.if_)]
        for clause, text in conditions:
            if text:
                judgement = ConditionExplainer(self.context, text, facts(clause), watched=self._is_attended(run))
                yield judgement.reason(clause)
                if not judgement.answer.value:
                    yield judgement.next_chance()
                    return

    def _need(self, run: Run, name: str, standing: NeedStatus, label: str = "") -> Reason:
        home, _, task = name.partition("/") if "/" in name else (run.workflow, "", name)
        workflow, parts = self.context.view.workflows.get(home), []
        if source := self.context.run(standing.run):
            record = self.context.tasks(source).get(task)
            parts = [self.task(source, record) if record else self.run(source)]
        elif standing.outcome is None and workflow and not label:
            jobs = [workflow.job_of(task)] if task else workflow.jobs
            parts = [part for job in jobs for part in self.about_job(workflow, job)]
        text = f"needs {label or repr(name)}, {standing.words}"
        return reason("need", "waiting" if standing.outcome is None else "false", text, parts=parts)

    def _upstream(self, run: Run, task: TaskRun) -> list[TaskRun]:
        """The tasks of the same run that hold this one up, past those that only pass the wait or the failure on."""
        tasks, definitions = self.context.tasks(run), self.context.definition(run).tasks
        culprits = ("running", "waiting") if task.state == "pending" else ("failed", "cancelled", "blocked")
        found, seen, queue = [], {task.name}, [task]
        for follower in queue:
            for name in definitions[follower.name].needs:
                if name not in seen and (need := tasks.get(name)):
                    seen.add(name)
                    if need.state == task.state and need.blocked_by is None:
                        queue.append(need)
                    elif need.state in culprits:
                        found.append(need)
        return found

    def _is_idle(self, run: Run) -> bool:
        """It is stored as running, but has neither an owner nor a process."""
        if run.state != "running" or self._is_attended(run):
            return False
        return all(task.state != "running" for task in self.context.tasks(run).values())

    def _is_stranded(self, run: Run) -> bool:
        """Between ticks no process has the run, but the next one goes on with it."""
        return not (self._is_attended(run) or (run.detached and self.context.scheduler))

    def _is_attended(self, run: Run) -> bool:
        return owner_alive(self.context.workspace.layout, self.context.store, run.owner)


def _because(task: TaskRun) -> str:
    return "" if task.state in ("running", "success") else f": {task.reason}"
