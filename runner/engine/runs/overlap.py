"""Whether a run may begin beside an earlier one with a task in common: `overlap`, and `grace` in a queue."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from runner.engine.runs.advance import RunAdvancer
from runner.engine.state.live import LiveRun
from runner.engine.state.messages import ForeignRun, ForeignWork
from runner.engine.state.state import EngineState
from runner.engine.state.work_queue import Rank
from runner.model.definitions import Job
from runner.model.reasons import STOPPING, Reason, mention
from runner.model.records import Order
from runner.model.states import RUN_UNFINISHED, TaskState
from runner.timing import format_duration

UnfinishedRun = LiveRun | ForeignRun
MIN_GRACE = 1.0  # no slot starts at its very instant


def grace_of(job: Job) -> float | None:
    return None if job.grace is None else max(job.grace, MIN_GRACE)


def past_grace(job: Job) -> Reason:
    return Reason(f"could not start within its grace of {format_duration(job.grace or 0)}", "grace")


class OverlapPolicy:
    def __init__(self, state: EngineState, advancer: RunAdvancer) -> None:
        self.state, self.advancer = state, advancer
        self._unfinished: defaultdict[str, dict[int, UnfinishedRun]] = defaultdict(dict)  # by workflow
        self._foreign: dict[int, ForeignRun] = {}
        self._behind: defaultdict[int, dict[Callable[[], None], None]] = defaultdict(dict)

    def arrive(self, run: LiveRun) -> None:
        """Decide about a new run."""
        self._enter(run)
        overlap = run.job_def.overlap
        displacing = (other for other in self._runs_ahead(run) if not other.is_rerun)
        if run.cause == "schedule" and overlap == "skip" and (other := next(displacing, None)):
            run.stand_in = other.id
            reason = Reason.of("overlap", mention(other.id), f" was still {other.state} (overlap: skip)")
            self.state.set_run(run, "skipped", reason)
            return
        if run.cause in ("schedule", "needs") and overlap == "replace":
            for other in list(displacing):
                self._replace(other, run)
        self._take_turn(run)

    def resume(self, run: LiveRun) -> None:
        """Continue an adopted run, behind whatever began while it had no owner."""
        self._foreign.pop(run.id, None)
        self._enter(run)
        self.state.pending.append(partial(self._take_turn, run))

    def see(self, event: ForeignWork) -> None:
        before, self._foreign = self._foreign, {run.id: run for run in event.runs}
        for run in event.runs:
            self._enter(run)
        for earlier in before.values():
            if earlier.id not in self._foreign or self._foreign[earlier.id].workflow != earlier.workflow:
                self._leave(earlier)

    def first_overlapping_run(self, workflow: str, tasks: Sequence[str]) -> UnfinishedRun | None:
        return next((run for run in self._unfinished[workflow].values() if not run.names.isdisjoint(tasks)), None)

    def when_gone(self, other: UnfinishedRun, action: Callable[[], None]) -> None:
        self._behind[other.id][action] = None

    def _enter(self, run: UnfinishedRun) -> None:
        if run.cause != "child" and run.state in RUN_UNFINISHED:  # A child run takes no part in overlap.
            self._unfinished[run.workflow][run.id] = run

    def _take_turn(self, run: LiveRun) -> None:
        if run.ended is not None or run.ending:  # not by id, since a retry brings the id back
            return
        grace = None if run.reopened else grace_of(run.job_def)
        if grace is not None and run.slot is not None and run.started is None and run.cause in ("schedule", "catchup"):
            miss = partial(self.state.set_run, run, "missed", past_grace(run.job_def))
            deadline = run.job_def.due(run.slot) + grace
            if self.state.now > deadline:
                miss()
                return
            run.timer = run.timer or self.state.timers.set(deadline, Rank.SLOT, miss)
        if self._waits_behind(run, self._runs_ahead(run)):
            return
        if run.started is None and (run.job_def.when or run.job_def.if_):
            self.advancer.gates.open_run(run, partial(self._conditions_passed, run), partial(self._refuse, run))
        else:
            self._begin(run)

    def _conditions_passed(self, run: LiveRun) -> None:
        """An older run may have been retried or adopted while this one waited for them."""
        if not self._waits_behind(run, (other for other in self._runs_ahead(run) if other.state == "running")):
            self._begin(run)

    def _waits_behind(self, run: LiveRun, ahead: Iterator[UnfinishedRun]) -> bool:
        if run.job_def.overlap == "allow" or run.cause == "child" or (other := next(ahead, None)) is None:
            if run.behind is not None:
                run.behind = None
                self.state.touch(run)
            return False
        run.behind = other.id
        self.when_gone(other, partial(self._take_turn, run))
        self.state.set_run(run, run.state, Reason.of("overlap", "waiting for ", mention(other.id), " to end"))
        return True

    def _begin(self, run: LiveRun) -> None:
        if self.state.stopping:
            self.state.set_run(run, run.state, STOPPING)
        else:
            self.advancer.begin(run)

    def _refuse(self, run: LiveRun, state: TaskState, reason: Reason) -> None:
        self.state.set_run(run, "skipped" if state == "skipped" else "failed", reason)

    def _runs_ahead(self, run: LiveRun) -> Iterator[UnfinishedRun]:
        """The runs that go before this one, nearest first, so that each in a queue waits for just one."""
        for other in reversed(self._unfinished[run.workflow].values()):
            if run.state == "queued":
                ahead = other.id < run.id or other.state == "running"
            else:
                is_ending = isinstance(other, LiveRun) and bool(other.ending)
                ahead = other.state == "running" and (other.active or is_ending)
            if ahead and not run.names.isdisjoint(other.names):
                yield other

    def _replace(self, other: UnfinishedRun, run: LiveRun) -> None:
        reason = Reason.of("replaced", "replaced by ", mention(run.id), " (overlap: replace)")
        if isinstance(other, ForeignRun):
            self.state.changes.orders.append(Order("cancel", other.id, reason=reason))
        else:
            other.stand_in = run.id
            self.advancer.end_early(other, "cancelled", reason)

    def run_changed(self, run: LiveRun) -> None:
        if run.state not in RUN_UNFINISHED:
            self._leave(run)

    def _leave(self, run: UnfinishedRun) -> None:
        self._unfinished[run.workflow].pop(run.id, None)
        self.state.pending.extend(self._behind.pop(run.id, ()))
