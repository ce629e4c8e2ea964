"""What happened at a scheduled time."""

from bisect import bisect_left

from runner.model.definitions import Job, Workflow
from runner.model.job_state import JobState
from runner.model.records import Run
from runner.model.text import ended_so
from runner.operations.views.build import schedule_of
from runner.operations.why.context import WhyContext
from runner.operations.why.runs import RunExplainer, because
from runner.operations.why.types import WhyAnswer, first_few, reason, remedy
from runner.timing import iso

MAX_MANUAL_RUNS_SEARCHED = 1000


class SlotExplainer:
    def __init__(self, context: WhyContext, runs: RunExplainer) -> None:
        self.context, self.runs = context, runs

    def answer(self, workflow: Workflow, job: Job, focus: str, at: float) -> WhyAnswer:
        context, now = self.context, self.context.now
        if not job.rule:
            return self._nearest(job, focus, at)
        known = context.view.job_state(job.name)
        view = context.view.scheduling(job, known)
        state = view.job_states[job.name]
        state.see(job.rule, workflow.enabled and not state.paused, now)  # as a scheduler would
        schedule = schedule_of(job, state, now)
        assert schedule
        slot, partial_runs, found = view.slot_at(job, at)
        if own := next((run for run in partial_runs if focus in (run.only or ())), None):
            partial_runs, found = [], own
        later = first_few(partial_runs, lambda run: self.runs.run(run, focus, "partial run"), "runs")
        if found and found.slot is not None:
            answer = self._recorded(found, found.slot if slot is None else max(slot, found.slot), focus)
            return answer._replace(reasons=[*answer.reasons, *later])
        rule = reason("note", None, "its schedule", schedule.describe())
        if slot is None:
            first = schedule.after(at)
            ahead = [] if first is None else [context.dated("next", None, "first scheduled:", first, job.timezone)]
            return WhyAnswer(f"was not scheduled at or before {context.when(at, job.timezone)}", [rule, *ahead])
        answer = self._without_run(job, state, slot, is_loaded=known is not None)
        return answer._replace(reasons=[*answer.reasons, *later, rule])

    def _recorded(self, run: Run, slot: float, focus: str) -> WhyAnswer:
        when, task = self.context.when(slot, run.timezone), self.context.tasks(run).get(focus)
        if run.state in ("missed", "skipped"):
            verdict = f"{run.state} its run of {when}: {run.reason}"
        else:
            subject = task if task and run.state != "queued" else run
            verdict = f"{ended_so(subject.state)} in run {run.id}, scheduled for {when}{because(subject)}"
        return WhyAnswer(verdict, [self.runs.run(run, focus)], run.state)

    def _without_run(self, job: Job, state: JobState, slot: float, *, is_loaded: bool) -> WhyAnswer:
        context, zone = self.context, job.timezone
        when, time, is_scheduled = context.when(slot, zone), iso(slot, zone), state.last_slot(slot) == slot
        due = context.dated("next", None, "due", job.due(slot), zone)
        backfill = remedy("next", "to run it for that time", "backfill", job.name, "--from", time, "--to", time)
        if slot > context.now:
            if is_scheduled:
                return WhyAnswer(f"is scheduled for {when}, which is still to come", [due])
            return WhyAnswer(
                f"will not run {when} while it is {'paused' if state.paused else 'disabled'}", [], "problem"
            )
        if slot <= state.first_seen:
            loaded = [context.dated("note", None, "first loaded", state.first_seen, zone)] if is_loaded else []
            return WhyAnswer(f"did not run {when}, because the scheduler had not loaded it yet", [*loaded, backfill])
        eras = [era for era in state.eras if era.since < slot]
        if eras and not is_scheduled:
            since = context.dated("note", None, "not scheduled from", eras[-1].since, zone)
            until = [context.dated("note", None, "until", era.since, zone) for era in state.eras[len(eras) :][:1]]
            # The cause is on record only for a pause that still lasts.
            cause = "paused" if state.paused and not until else "paused or disabled, or had no schedule"
            return WhyAnswer(f"did not run {when}, because it was {cause}", [since, *until, backfill])
        if slot <= state.cursor:
            return WhyAnswer(f"was scheduled for {when}, but that run is no longer in the history", [])
        if job.due(slot) > context.now:
            return WhyAnswer(f"starts its run of {when} after a random delay (`jitter`)", [due], "waiting")
        ahead = [self.runs.run(run) for run in context.unfinished(job)[:1]]
        policy = reason("note", None, f"`catchup: {job.catchup}` decides whether it still runs")
        return WhyAnswer(f"was due {when}, but no scheduler has started it yet", [*ahead, policy], "waiting")

    def _nearest(self, job: Job, focus: str, at: float) -> WhyAnswer:
        context, run_at = self.context, self.context.view.run_at

        def is_later(second: int) -> bool:
            return (run := run_at(job.name, second)) is not None and run.nominal_slot > at

        seconds = range(int(at), int(context.now) + 1)
        runs = [run_at(job.name, at), run_at(job.name, int(at) + bisect_left(seconds, True, key=is_later))]
        if context.store:
            recent = context.store.runs(job.workflow, MAX_MANUAL_RUNS_SEARCHED)
            runs += [run for run in recent if run.slot is None and job.tasks[0] in (run.only or job.tasks)]
        ordered = sorted(filter(None, runs), key=lambda run: (run.nominal_slot, run.id))
        before = [run for run in ordered if run.nominal_slot <= at][-1:]
        after = [run for run in ordered if run.nominal_slot > at][:1]
        reasons = [
            self.runs.run(context.run(run.id) or run, focus, f"{side}: run")
            for side, found in (("before", before), ("after", after))
            for run in found
        ]
        when = context.when(at, job.timezone)
        if not reasons:
            return WhyAnswer("has no schedule, and no runs in the history", [])
        run = min(before + after, key=lambda run: abs(run.nominal_slot - at))
        return WhyAnswer(
            f"has no schedule; the run nearest to {when} is run {run.id}, which {ended_so(run.state)}", reasons
        )
