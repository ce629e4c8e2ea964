"""What became of a slot."""

from bisect import bisect_left

from runner.model.definitions import Job, Workflow
from runner.model.job_state import JobState
from runner.model.records import Run
from runner.model.text import ended_so
from runner.operations.views.build import schedule_of
from runner.operations.why.context import WhyContext
from runner.operations.why.runs import RunExplainer
from runner.operations.why.types import Mark, Reason, WhyAnswer, first_few, reason

RUNS_BY_HAND_SEARCHED = 1000


class SlotExplainer:
    def __init__(self, context: WhyContext, runs: RunExplainer) -> None:
        self.context, self.runs = context, runs

    def account(self, workflow: Workflow, job: Job, focus: str, at: float) -> WhyAnswer:
        context, now = self.context, self.context.now
        if not job.rule:
            return self._nearest(job, focus, at)
        known = context.view.job_state(job.name)
        state = known or JobState(job.name, now, now, [])
        state.see(job.rule, workflow.enabled and not state.paused, now)  # as a scheduler would, on this copy alone
        schedule = schedule_of(job, state, now)
        assert schedule
        slot = state.filled(schedule.to_json()).last_slot(at)
        partial_runs, found = context.view.runs_of_slot(job, at, slot)
        if own := next((run for run in partial_runs if focus in (run.only or ())), None):
            partial_runs, found = [], own
        later = first_few(partial_runs, lambda run: self.runs.run(run, focus, "of some tasks only: run"), "runs")
        if found and found.slot is not None and (slot is None or (found.last_slot or found.slot) >= slot):
            account = self._recorded(found, found.slot if slot is None else max(slot, found.slot), focus)
            return account._replace(reasons=[*account.reasons, *later])
        rule = reason("note", None, "its rule", schedule.describe())
        if slot is None:
            first = schedule.after(at)
            ahead = [] if first is None else [context.dated("next", None, "first slot:", first, job.timezone)]
            return WhyAnswer(f"has no slot at or before {context.when(at, job.timezone)}", [rule, *ahead])
        mark, words, reasons = self._without_run(job, state, slot, is_known=known is not None)
        return WhyAnswer(
            words.format(f"its slot of {context.when(slot, job.timezone)}"), [*reasons, *later, rule], mark
        )

    def _recorded(self, run: Run, slot: float, focus: str) -> WhyAnswer:
        name = f"its slot of {self.context.when(slot, run.timezone)}"
        task = self.context.tasks(run).get(focus)
        if run.state == "missed":
            words = f"missed {name}" + (f", in a gap of {run.slots:,} slots" if run.slots > 1 else f": {run.reason}")
        elif run.state == "skipped":
            words = f"skipped {name}: {run.reason}"
        else:
            subject = task if task and run.state != "queued" else run
            words = f"{ended_so(subject.state)} in {name} (run {run.id})"
            words += "" if subject.state in ("success", "running") else f": {subject.reason}"
        return WhyAnswer(words, [self.runs.run(run, focus)], run.state)

    def _without_run(
        self, job: Job, state: JobState, slot: float, *, is_known: bool
    ) -> tuple[Mark | None, str, list[Reason]]:
        context, zone = self.context, job.timezone
        is_owed = state.last_slot(slot) == slot
        if slot > context.now:
            if not is_owed:
                return "problem", "will not run {} while it is " + ("paused" if state.paused else "disabled"), []
            return None, "has {} still to come", [context.dated("next", None, "due", job.due(slot), zone)]
        if slot <= state.first_seen:
            seen = context.dated("note", None, "first seen", state.first_seen, zone)
            never = reason("note", None, "no scheduler has seen it yet")
            return (
                None,
                "did not owe {}, which came before a scheduler first saw it",
                [seen if is_known else never],
            )
        eras = [era for era in state.eras if era.since < slot]
        if eras and not is_owed:
            since = context.dated("note", None, "no schedule in force from", eras[-1].since, zone)
            until = [context.dated("note", None, "until", era.since, zone) for era in state.eras[len(eras) :][:1]]
            # Only a pause that still lasts can be told from the other reasons.
            cause = "paused" if state.paused and not until else "paused or disabled, or had no schedule"
            return None, "did not owe {}, when it was " + cause, [since, *until]
        if slot <= state.cursor:
            return None, "no longer has {} on record", []
        if (due := job.due(slot)) > context.now:
            return "waiting", "starts {} after its jitter", [context.dated("next", None, "due", due, zone)]
        ahead = [self.runs.run(run) for run in context.unfinished(job)[:1]]
        policy = reason("note", None, f"what becomes of it follows `catchup: {job.catchup}`")
        return "waiting", "owes {}, which no scheduler has handled yet", [*ahead, policy]

    def _nearest(self, job: Job, focus: str, at: float) -> WhyAnswer:
        context, run_at = self.context, self.context.view.run_at

        def is_later(second: int) -> bool:
            return (run := run_at(job.name, second)) is not None and run.nominal_slot > at

        seconds = range(int(at), int(context.now) + 1)
        runs = [run_at(job.name, at), run_at(job.name, int(at) + bisect_left(seconds, True, key=is_later))]
        if context.store:
            recent = context.store.runs(job.workflow, RUNS_BY_HAND_SEARCHED)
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
            return WhyAnswer("has no schedule, and no run on record", [])
        run = min(before + after, key=lambda run: abs(run.nominal_slot - at))
        return WhyAnswer(f"has no schedule; nearest to {when} is run {run.id}, which {ended_so(run.state)}", reasons)
