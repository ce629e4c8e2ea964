"""Why a job is not running now."""

from collections.abc import Iterator
from math import inf

from runner.conditions import parse_condition
from runner.engine import ConditionFacts, grounds_to_start, new_outcomes, not_before
from runner.model.definitions import Job, Workflow
from runner.model.job_state import JobState
from runner.model.outcomes import verdict
from runner.model.records import job_key, task_key
from runner.model.states import RUN_UNFINISHED, Outcome
from runner.model.text import counted, listed
from runner.operations.queries.runs import last_run
from runner.operations.views.build import schedule_of
from runner.operations.why.conditions import ConditionExplainer
from runner.operations.why.context import WhyContext
from runner.operations.why.runs import RunExplainer
from runner.operations.why.types import Mark, Reason, WhyAnswer, first_few, reason, remedy

NEWS: dict[Outcome | None, tuple[Mark, str]] = {
    None: ("waiting", "has no new outcome"),
    "success": ("success", "has succeeded"),
    "failure": ("failed", "has failed"),
    "neither": ("skipped", "was skipped"),
}
CATCHUP = {"latest": "the latest will run", "all": "each will run", "none": "any over a minute old will be missed"}


class JobExplainer:
    def __init__(self, inquiry: WhyContext) -> None:
        self.inquiry = inquiry
        self.holdups = RunExplainer(inquiry, self._upstream_job)

    def account(self, workflow: Workflow, job: Job, focus: str = "") -> WhyAnswer:
        runs = self.inquiry.unfinished(job)
        reasons = first_few(runs, lambda run: self.holdups.run(run, focus), "runs")
        start = self._start(workflow, job, is_busy=bool(runs))
        reasons += [each for each in start.reasons if each["kind"] != "next"]
        reasons += self._last_runs(job, focus)
        reasons += [each for each in start.reasons if each["kind"] == "next"]
        runs = [run for run in runs if not focus or run.only is None or focus in run.only]
        return (self.holdups.account(runs[0], focus) if runs else start)._replace(reasons=reasons)

    def _upstream_job(self, workflow: Workflow, job: Job) -> list[Reason]:
        def explain() -> list[Reason]:
            account = self.account(workflow, job)
            return [reason("job", account.mark, f"'{job.name}' {account.verdict}", parts=account.reasons)]

        return self.holdups.follow((job.name, ""), explain)

    def _start(self, workflow: Workflow, job: Job, *, is_busy: bool) -> WhyAnswer:
        """What stands between the job and its next run."""
        inquiry = self.inquiry
        if not workflow.enabled:
            return WhyAnswer("is disabled, so it runs only by hand", [], "problem")
        if not starts_itself(job):
            return WhyAnswer("runs only by hand: it has no `schedule` and no `when`", [])
        if inquiry.is_paused(job):
            resume = remedy("next", "nothing starts it until it is resumed", "resume", job.name)
            return WhyAnswer("is paused", [resume], "problem")
        known = inquiry.view.job_state(job.name)
        # To a scheduler that saw it now for the first time, nothing so far would be new.
        state = known or JobState(job.name, inquiry.now, inquiry.now, [], first_serial=inquiry.serial)
        view = inquiry.view.assuming(state)
        if job.rule:
            account = self._by_schedule(job, state)
        elif job.trigger:
            account = self._by_condition(view.facts(workflow, job), state, is_busy=is_busy)
        else:
            account = self._by_needs(view.facts(workflow, job))
        if inquiry.scheduler is None:
            return WhyAnswer("will not start, because no scheduler is running", account.reasons, "problem")
        if known is None:
            return WhyAnswer(
                "will not start, because the running scheduler has not loaded it", account.reasons, "problem"
            )
        return account

    def _by_schedule(self, job: Job, state: JobState) -> WhyAnswer:
        inquiry, zone, now = self.inquiry, job.timezone, self.inquiry.now
        schedule = schedule_of(job, state, now)
        assert schedule
        reasons, said = [], ""
        if state.eras and state.written != job.rule:
            reasons.append(reason("scheduler", "problem", "no scheduler has seen the edit to its schedule yet"))
        if (owed := state.slot_after(state.cursor)) is not None and owed <= now:
            if (due := job.due(owed)) > now:
                said = f"starts {inquiry.when(due, zone)}, after its jitter"
                reasons.append(inquiry.dated("next", None, "next run:", due, zone, "its slot has come; this is jitter"))
            else:
                slots = counted(state.count(state.cursor, now), "slot")
                said, note = f"owes {slots}", f"{CATCHUP[job.catchup]} (catchup: {job.catchup})"
                reasons.append(inquiry.dated("slot", "waiting", f"{slots} owed, since", owed, zone, note))
        if (slot := schedule.after(now)) is None:
            reasons.append(reason("next", None, "next slot: none", schedule.describe()))
            return WhyAnswer(said or ("runs at the next boot" if schedule.at_boot else "has no more slots"), reasons)
        reasons.append(inquiry.dated("next", None, "next slot:", slot, zone, schedule.describe()))
        return WhyAnswer(said or f"is not due until {inquiry.when(slot, zone)}", reasons)

    def _by_condition(self, facts: ConditionFacts, state: JobState, *, is_busy: bool) -> WhyAnswer:
        inquiry, job, text = self.inquiry, facts.job, facts.job.trigger or ""
        judgement = ConditionExplainer(
            inquiry, text, facts, watched=bool(inquiry.scheduler and inquiry.scheduler.alive and state.eras)
        )
        answer, reasons = judgement.answer, [judgement.reason("when")]
        if not answer.value:
            reasons.append(judgement.next_chance())
            if answer.error:
                return WhyAnswer(f"is waiting for {answer.holdup}, which cannot be answered", reasons, "problem")
            return WhyAnswer(f"is waiting for {answer.holdup}", reasons, "waiting")
        grounds = grounds_to_start(facts, parse_condition(text).branches(facts), state)
        if not grounds:
            has_files = any(probe.is_about_files for probe in answer.probes)
            again = "a file is new or has changed" if has_files else "it has been false and is true again"
            reasons.append(reason("next", None, f"next chance: once {again}"))
            if has_files:
                return WhyAnswer("has already run for the files that match", reasons)
            return WhyAnswer("has already run, and runs again once its `when` has been false", reasons)
        if not is_busy and (due := not_before(facts, grounds, state)) > inquiry.now:
            reasons.append(
                inquiry.dated("next", None, "next try:", due, job.timezone, "the wait grows with each failure")
            )
            return WhyAnswer("is waiting before it tries again", reasons, "waiting")
        if is_busy or not inquiry.scheduler:
            blocker = "the unfinished run has ended" if is_busy else "a scheduler runs"
            reasons.append(reason("next", None, f"next chance: as soon as {blocker}"))
        return WhyAnswer("is about to start: its `when` is true", reasons, "waiting")

    def _by_needs(self, facts: ConditionFacts) -> WhyAnswer:
        workflow, job = facts.workflow, facts.job
        found = {need: result for need, (result, _) in new_outcomes(facts).items()}
        upon, results = workflow.tasks[job.head].upon, list(found.values())
        counts = (results.count(kind) for kind in ("success", "failure", "neither"))
        holds = verdict(upon, len(results), *counts) == "run"
        wanted = "failure" if upon.endswith("failure") else "success"
        lacking = [need for need in found if found[need] is None] or [need for need in found if found[need] != wanted]
        ordered = sorted(found, key=lambda need: found[need] is not None)
        parts = first_few(ordered, lambda need: self._need(workflow, need, found[need]), "needs")
        top = reason(
            "term", "true" if holds else "false", f"upon: {upon}", "over what is new since it last started", parts
        )
        if holds:
            return WhyAnswer("is about to start: its needs have new outcomes", [top], "waiting")
        return WhyAnswer(f"is waiting for a new outcome of {listed(lacking)}", [top], "waiting")

    def _need(self, workflow: Workflow, need: str, result: Outcome | None) -> Reason:
        home, _, task = need.partition("/") if "/" in need else (workflow.name, "", need)
        other, (mark, words) = self.inquiry.view.workflows.get(home), NEWS[result]
        if other is None or (task and task not in other.tasks):
            return reason("need", "problem", f"'{need}' is not loaded", "`flowrun validate` shows what is wrong")
        jobs = [] if result == "success" else [other.job_of(task)] if task else other.jobs
        parts = [part for job in jobs for part in self._upstream_job(other, job)]
        return reason("need", mark, f"'{need}' {words}", parts=parts)

    def _last_runs(self, job: Job, focus: str) -> Iterator[Reason]:
        inquiry, view = self.inquiry, self.inquiry.view
        ids = [view.summary(job_key(job.name)).ended_run, view.summary(task_key(job.workflow, focus)).ended_run]
        if inquiry.store and (started := inquiry.store.last_started(job.name, job_only=True)):
            ids += [started.id] if not focus or focus in inquiry.tasks(started) else []
        ended = [run for run in map(inquiry.run, ids) if run and run.state not in RUN_UNFINISHED]
        last = max(ended, key=lambda run: run.id, default=None)
        latest = view.run_at(job.name, inf)
        if last:
            yield self.holdups.run(last, focus, "last: run")
        standing = last_run(inquiry.store, job) if inquiry.store and not focus else None
        if last and standing and standing.id < last.id and standing.state == "failed" and last.is_partial(job):
            yield self.holdups.run(standing, focus, "before that: run")
        if latest and latest.state in ("skipped", "missed") and (last is None or latest.id > last.id):
            yield self.holdups.run(latest, focus, "latest slot: run")
        elif last is None and not inquiry.unfinished(job):
            yield reason("note", None, "it has never run")


def starts_itself(job: Job) -> bool:
    return bool(job.rule or job.trigger or job.follows_needs)
