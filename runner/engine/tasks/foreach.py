"""`foreach`: one task that opens into an instance for each item, and gathers their ends."""

import json
from collections.abc import Callable
from typing import Any

from runner.actions import has_output
from runner.conditions import EvaluationError
from runner.engine.state.live import Limit, LiveTask, Phase
from runner.engine.state.state import EngineState
from runner.engine.tasks.attempts import Attempts
from runner.engine.waiting.gates import Gates
from runner.model.errors import FlowrunError
from runner.model.outputs import not_kept, not_kept_note
from runner.model.reasons import Reason
from runner.model.records import MAX_OUTPUT_BYTES
from runner.model.states import TASK_UNFINISHED, TaskState
from runner.model.templates import render
from runner.model.text import counted

MAX_ITEMS = 200_000


class ForeachTasks:
    def __init__(
        self,
        state: EngineState,
        gates: Gates,
        attempts: Attempts,
        finish: Callable[[LiveTask, TaskState, Reason], None],
    ) -> None:
        self.state, self.gates, self.attempts, self.finish = state, gates, attempts, finish

    def open(self, group: LiveTask) -> None:
        group.enter(Phase.RUNNING)
        group.started = self.state.now
        self.gates.history.task_started(group)
        facts = self.gates.facts(group)
        try:
            items = _checked(render(group.definition.foreach, facts))
            self.gates.history.refuse_secrets(items, "an item", group.live_run.workflow_def)
        except (EvaluationError, FlowrunError) as error:
            if not facts.guessed:
                self.finish(group, "failed", Reason(f"foreach: {error.message}", "error"))
                return
            items = [None]
        self.state.set_task(group, "running", Reason(counted(len(items), "item"), "items"))
        earlier, group.instances = group.instances, []
        for surplus in earlier[len(items) :]:
            self.state.drop(surplus)
        for index, item in enumerate(map(json.dumps, items)):
            # A retried run keeps the instances that succeeded, as long as their item is the same.
            instance = earlier[index] if index < len(earlier) else self._new_instance(group, index)
            group.instances.append(instance)
            if instance.state != "success" or instance.item != item or group.definition.output == "secret":
                instance.child = instance.child if instance.item == item else None
                if attempt := instance.reset():
                    self.state.changes.attempts.append(attempt)
                instance.item, instance.state = item, "waiting"
        self.link(group)
        for instance in group.instances:
            if instance.state == "waiting":
                self.attempts.queue(instance)
        self.gather(group)

    def link(self, group: LiveTask) -> None:
        size = group.definition.max_parallel
        limits = group.limits if size is None else (*group.limits, Limit(size, "max_parallel"))
        for instance in group.instances:
            instance.group, instance.limits = group, limits
        group.unfinished = sum(instance.state in TASK_UNFINISHED for instance in group.instances)

    def gather(self, group: LiveTask) -> None:
        """End the task if all its instances have ended."""
        if group.unfinished:
            return
        instances, run = group.instances, group.live_run
        failed = [instance for instance in instances if instance.state not in ("success", "skipped")]
        if failed and run.ending:
            self.finish(group, "cancelled" if run.ending == "cancelled" else "failed", run.reason)
            return
        self._keep_outputs(group)
        if failed:
            first = failed[0]
            count = f"{len(failed):,} of {counted(len(instances), 'item')} failed"
            self.finish(group, "failed", Reason.of("items_failed", f"{count}, first '{first.name}': ", first.reason))
        else:
            reason = Reason(f"{counted(len(instances), 'item')} succeeded", "succeeded")
            self.finish(group, "success", reason.with_remark(not_kept_note(group.output)))

    def _keep_outputs(self, group: LiveTask) -> None:
        """The list of its items' outputs, with null for one that failed."""
        instances = group.instances
        if group.definition.output == "secret":
            group.secret = f"[{','.join(instance.secret or 'null' for instance in instances)}]"
            group.live_run.secret_holders.append(group)
        elif sum(len(instance.output or "") for instance in instances) > MAX_OUTPUT_BYTES:
            group.output = not_kept("together, the outputs of its items are over the limit of 4 MiB")
        elif has_output(group.definition):
            group.output = f"[{','.join(instance.output or 'null' for instance in instances)}]"

    def _new_instance(self, group: LiveTask, index: int) -> LiveTask:
        run = group.live_run
        run.numbers += 1
        return LiveTask(run.id, f"{group.name}/{index}", run.numbers - 1, live_run=run, definition=group.definition)


def _checked(items: Any) -> list[Any]:
    if not isinstance(items, list):
        kind = {dict: "a mapping", str: "text", type(None): "nothing"}.get(type(items), "a single value")
        raise EvaluationError(f"it needs a list, but got {kind}; a command gives one with `output: lines` or `json`")
    if len(items) > MAX_ITEMS:
        raise EvaluationError(f"{len(items):,} items are more than the limit of {MAX_ITEMS:,}")
    return items
