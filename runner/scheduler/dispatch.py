"""Carry out a step's instructions, once they have been committed."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from runner.conditions.facts import ProbeResult
from runner.engine import (
    Engine,
    Event,
    LiveTask,
    Probed,
    Start,
    StartProbe,
    Step,
)
from runner.execution.executor import CLUSTER, Executor
from runner.execution.launch.launcher import Launcher
from runner.execution.scratch import Scratch
from runner.model.launch import Ended, LaunchRefused, NeverBegan, Printed
from runner.model.records import Run
from runner.model.state_paths import Layout
from runner.scheduler.clock import Clock

if TYPE_CHECKING:
    from runner.cluster.executor import ClusterExecutor
    from runner.scheduler.probes import Prober

HEAD_START = 8  # orders that go out while the rest of a large step are being prepared


class Dispatcher:
    def __init__(self, executor: Executor, layout: Layout, clock: Clock, post: Callable[[Event], None]) -> None:
        self._executor, self._clock, self._post = executor, clock, post
        self.cluster = cast("ClusterExecutor", executor) if layout.database_url else None
        self._launcher = Launcher(layout)
        self._scratch = Scratch(layout)
        self.prober: Prober | None = None  # imported for the first probe

    def offer_to_prober(self, item: Ended | NeverBegan | Printed) -> bool:
        """True if it was a probe's."""
        return self.prober is not None and self.prober.absorb(item)

    def stage(self, step: Step, exits: Sequence[str]) -> None:
        """Inside the transaction."""
        step.changes.lost_scratch += filter(self._scratch.will_lose_files, _ended_runs(step))
        if self.cluster:
            self.cluster.stage(step, exits)

    def release(self, step: Step, engine: Engine) -> None:
        for count, order in enumerate(step.instructions):
            if count == HEAD_START:
                self._executor.release()
            if isinstance(order, Start):
                if order.task.supervisor != CLUSTER:
                    self._start(order.task, engine)
            elif isinstance(order, StartProbe):
                self._start_probe(order)
            else:
                self._executor.stop(order.attempt, order.why)
        self._executor.release()
        for run in _ended_runs(step):
            self._scratch.clear(run)

    def _start(self, task: LiveTask, engine: Engine) -> None:
        run = task.live_run
        self._scratch.provide(run)
        secrets = [json.loads(holder.secret) for holder in run.secret_holders if holder.secret and not holder.instances]
        try:
            facts = engine.facts(task)
            self._executor.start(self._launcher.launch(run.workflow_def, run, task.definition, task, facts, secrets))
        except LaunchRefused as refusal:
            self._post(Ended(task.attempt_id, self._clock.now(), error=str(refusal)))

    def _start_probe(self, order: StartProbe) -> None:
        try:
            process_context = self._launcher.process_context(order.workflow, order.task, order.facts, order.probe)
        except LaunchRefused as refusal:
            self._post_result(order.id, ProbeResult(error=str(refusal)))
            return
        if self.prober is None:
            from runner.scheduler.probes import Prober

            self.prober = Prober(self._executor, self._post_result)
        self.prober.start(order.id, order.probe, process_context)

    def _post_result(self, request: int, result: ProbeResult) -> None:
        if offset := self._clock.offset:
            files = {path: match._replace(arrived=match.arrived + offset) for path, match in result.files.items()}
            result = result._replace(files=files)
        self._post(Probed(request, result))


def _ended_runs(step: Step) -> list[Run]:
    records = step.changes.records
    return [run for run in records if isinstance(run, Run) and run.ended is not None and run.started is not None]
