"""Why a job is not running now."""

from collections.abc import Iterator
from math import inf

from runner.engine import EngineView, ForeignRun, LiveRun
from runner.model.definitions import Job, Workflow
from runner.model.job_state import JobState
from runner.model.records import job_key, task_key
from runner.model.states import RUN_UNFINISHED, Outcome
from runner.model.text import counted, listed
from runner.operations.queries.runs import last_run
from runner.operations.views.build import schedule_of
from runner.operations.why.conditions import ConditionExplainer
from runner.operations.why.context import WhyContext
from runner.operations.why.runs import RunExplainer
from runner.operations.why.types import Mark, WhyAnswer, WhyReason, first_few, reason, remedy

OUTCOMES: dict[Outcome | None, tuple[Mark, str]] = {
    None: ("waiting", "has no new result"),
    "success": ("success", "has succeeded"),
    "failure": ("failed", "has failed"),
    "neither": ("skipped", "was skipped"),
}
CATCHUP = {"latest": "the latest will run", "all": "all will run", "none": "any over a minute late will not run"}


class JobExplainer:
    def __init__(self, context: WhyContext) -> None:
        self.context = context
        self.runs = RunExplainer(context, self._upstream_job)

    def answer(self, workflow: Workflow, job: Job, focus: str = "") -> WhyAnswer:
        unfinished = self.context.unfinished(job)
        reasons = first_few(unfinished, lambda run: self.runs.run(run, focus), "runs")
        start = self._start(workflow, job)
        reasons += [each for each in start.reasons if each["kind"] != "next"]
        reasons += self._last_runs(job, focus)
        reasons += [each for each in start.reasons if each["kind"] == "next"]
        current = next((run for run in unfinished if not focus or run.only is None or focus in run.only), None)
        return (self.runs.answer(current, focus) if current else start)._replace(reasons=reasons)

    def _upstream_job(self, workflow: Workflow, job: Job) -> list[WhyReason]:
        def explain() -> list[WhyReason]:
            return [self.answer(workflow, job).about(job.name)]

        return self.runs.follow((job.name, ""), explain)

    def _start(self, workflow: Workflow, job: Job) -> WhyAnswer:
        """What the job's next run waits for."""
        context = self.context
        if not workflow.enabled:
            return WhyAnswer("is disabled: manual runs only", [], "problem")
        if not starts_itself(job):
            return WhyAnswer("has no `schedule` and no `when`: manual runs only", [])
        if context.is_paused(job):
            resume = remedy("next", "it will not start until you resume it", "resume", job.name)
            return WhyAnswer("is paused", [resume], "problem")
        known = context.view.job_state(job.name)
        view = context.view.scheduling(job, known, context.serial)
        if job.rule:
            answer = self._by_schedule(job, view.job_states[job.name])
        elif job.trigger:
            answer = self._by_condition(view, workflow, job, is_loaded=known is not None)
        else:
            answer = self._by_needs(view, workflow, job)
        if context.scheduler and known:
            return answer
        cause = "the scheduler has not loaded it" if context.scheduler else "no scheduler is running"
        return WhyAnswer(f"will not start, because {cause}", answer.reasons, "problem")

    def _by_schedule(self, job: Job, state: JobState) -> WhyAnswer:
        context, zone, now = self.context, job.timezone, self.context.now
        schedule = schedule_of(job, state, now)
        assert schedule
        reasons, verdict = [], ""
        if state.eras and state.written != job.rule:
            reasons.append(reason("scheduler", "problem", "the scheduler has not loaded its new schedule yet"))
        if (oldest := state.slot_after(state.cursor)) is not None and oldest <= now:
            if (due := job.due(oldest)) > now:
                verdict = f"starts {context.when(due, zone)}, after a random delay (`jitter`)"
                reasons.append(context.dated("next", None, "next run:", due, zone, "delayed by `jitter`"))
            else:
                runs = counted(state.count(state.cursor, now), "run")
                verdict, note = f"has {runs} due", f"{CATCHUP[job.catchup]} (catchup: {job.catchup})"
                reasons.append(context.dated("slot", "waiting", f"{runs} due, since", oldest, zone, note))
        if (slot := schedule.after(now)) is None:
            reasons.append(reason("next", None, "next scheduled: never", schedule.describe()))
            later = "runs at the next boot" if schedule.at_boot else "has no more scheduled runs"
        else:
            reasons.append(context.dated("next", None, "next scheduled:", slot, zone, schedule.describe()))
            later = f"is not due until {context.when(slot, zone)}"
        return WhyAnswer(verdict or later, reasons)

    def _by_condition(self, view: EngineView, workflow: Workflow, job: Job, *, is_loaded: bool) -> WhyAnswer:
        context, facts = self.context, view.facts(workflow, job)
        watched = bool(context.scheduler and context.scheduler.alive and is_loaded)
        condition = ConditionExplainer(context, job.trigger or "", facts, watched=watched)
        answer, when, decision = condition.answer, condition.reason(), view.condition_decision(facts)
        if decision.verdict == "not_true":
            verdict = f"is waiting for {answer.holdup}" + (", which could not be checked" if answer.error else "")
            return WhyAnswer(verdict, [when, condition.next_chance()], "problem" if answer.error else "waiting")
        if decision.verdict == "already_ran":
            has_files = any(probe.is_about_files for probe in answer.probes)
            again = "a file is new or has changed" if has_files else "`when` has been false"
            chance = reason("next", None, f"next chance: once {again}")
            return WhyAnswer(f"already ran; it runs again once {again}", [when, chance])
        if decision.verdict == "too_soon":
            note = "the delay doubles after each failed run"
            retry = context.dated("next", None, "next try:", decision.not_before, job.timezone, note)
            return WhyAnswer("is waiting before it tries again", [when, retry], "waiting")
        return self._ready("its `when` is true", when, decision.waits_for)

    def _by_needs(self, view: EngineView, workflow: Workflow, job: Job) -> WhyAnswer:
        decision, upon = view.needs_decision(workflow, job), workflow.tasks[job.head].upon
        found, is_met = decision.outcomes, decision.verdict != "not_met"
        ordered = sorted(found, key=lambda need: found[need] is not None)
        parts = first_few(ordered, lambda need: self._need(workflow, need, found[need]), "needs")
        note = "only results since its last start count"
        top = reason("term", "true" if is_met else "false", f"upon: {upon}", note, parts)
        if is_met:
            return self._ready("its needs are met", top, decision.waits_for)
        wanted = "failure" if upon.endswith("failure") else "success"
        lacking = [need for need in found if found[need] is None] or [need for need in found if found[need] != wanted]
        return WhyAnswer(f"is waiting for a new result from {listed(lacking)}", [top], "waiting")

    def _ready(self, cause: str, detail: WhyReason, other: ForeignRun | LiveRun | None) -> WhyAnswer:
        if self.context.scheduler and not other:
            return WhyAnswer(f"is about to start: {cause}", [detail], "waiting")
        event = f"run {other.id} has ended" if other else "a scheduler is running"
        chance = reason("next", None, f"next chance: as soon as {event}")
        return WhyAnswer(f"starts as soon as {event}: {cause}", [detail, chance], "waiting")

    def _need(self, workflow: Workflow, need: str, result: Outcome | None) -> WhyReason:
        home, _, task = need.partition("/") if "/" in need else (workflow.name, "", need)
        other, (mark, words) = self.context.view.workflows.get(home), OUTCOMES[result]
        if other is None or (task and task not in other.tasks):
            return reason("need", "problem", f"'{need}' is not loaded", "`flowrun validate` shows what is wrong")
        jobs = [] if result == "success" else [other.job_of(task)] if task else other.jobs
        parts = [part for job in jobs for part in self._upstream_job(other, job)]
        return reason("need", mark, f"'{need}' {words}", parts=parts)

    def _last_runs(self, job: Job, focus: str) -> Iterator[WhyReason]:
        context, view = self.context, self.context.view
        ids = [view.summary(job_key(job.name)).ended_run, view.summary(task_key(job.workflow, focus)).ended_run]
        if context.store and (started := context.store.last_started(job.name, job_only=True)):
            ids += [started.id] if not focus or focus in context.tasks(started) else []
        ended = [run for run in map(context.run, ids) if run and run.state not in RUN_UNFINISHED]
        last = max(ended, key=lambda run: run.id, default=None)
        latest = view.run_at(job.name, inf)
        if last:
            yield self.runs.run(last, focus, "last: run")
        earlier = last_run(context.store, job) if context.store and not focus else None
        if last and earlier and earlier.id < last.id and earlier.state == "failed" and last.is_partial(job):
            yield self.runs.run(earlier, focus, "before that: run")
        if latest and latest.state in ("skipped", "missed") and (last is None or latest.id > last.id):
            yield self.runs.run(latest, focus, "last scheduled: run")
        elif last is None and not context.unfinished(job):
            yield reason("note", None, "it has never run")


def starts_itself(job: Job) -> bool:
    return bool(job.rule or job.trigger or job.follows_needs)
