"""foreach, child workflows, pools, priority, approval and retrying."""

import json

from fake_time import HOUR, MINUTE, START, Rig, starts, states

from runner.engine import Approval, Cancellation, Committed, ForeignWork, Orphan, Reopening, RunRequest
from runner.model.records import Run, TaskRun, stored_fields


def stored(run):
    """The run and its tasks as the store would give them back."""
    record = Run(*stored_fields(run)[: len(Run.__slots__)])
    return record, [TaskRun(*stored_fields(task)[: len(TaskRun.__slots__)]) for task in run.all_tasks()]


def retried(rig, run, start=None):
    record, tasks = stored(run)
    rig.send(Committed())
    rig.send(Reopening(record, run.workflow_def, tasks, start))
    rig.simulation.run_until(rig.simulation.now + HOUR)
    return rig.simulation.runs[run.id]


def attempts(run):
    return {task.name: task.attempts for task in run.all_tasks()}


def test_one_failing_item_stops_no_other_and_a_retry_repeats_only_it(box):
    text = "tasks: {each: {foreach: [a, b, c], max_parallel: 2, run: x}, after: {needs: each, run: x}}"
    rig = Rig(box, text, codes={"each/0": [1, 0]}, takes={f"each/{n}": 10 for n in range(3)})
    run = rig.run_manually()
    items = run.tasks["each"].instances
    assert [(item.state, item.started - START) for item in items] == [("failed", 0), ("success", 0), ("success", 10)]
    assert states(run) == {"each": "failed", "after": "blocked"}
    again = retried(rig, run)
    assert again.state == "success"
    assert attempts(again) == {"each": 0, "each/0": 2, "each/1": 1, "each/2": 1, "after": 1}


def test_an_empty_foreach_succeeds_and_what_is_no_list_fails(box):
    text = "params: {n: 3}\ntasks: {none: {foreach: [], call: a:b}, odd: {foreach: '${{ params.n }}', run: x}}"
    run = Rig(box, text).run_manually()
    assert states(run) == {"none": "success", "odd": "failed"} and run.tasks["none"].output == "[]"
    assert "list" in run.tasks["odd"].reason


def test_retry_repeats_what_follows_even_if_it_succeeded(box):
    text = "tasks: {a: x, b: {needs: a, run: x}, tidy: {needs: b, upon: all_done, run: x}, other: x}"
    rig = Rig(box, text, codes={"b": [1, 0]})
    again = retried(rig, rig.run_manually())
    assert attempts(again) == {"a": 1, "b": 2, "tidy": 2, "other": 1}
    assert attempts(retried(rig, again, start="a")) == {"a": 2, "b": 3, "tidy": 3, "other": 1}


def test_a_child_takes_its_parameters_and_its_parents_slot_and_holds_no_place(box):
    parent = "schedule: hourly\ntasks: {each: {foreach: [1, 2], workflow: child, params: {n: '${{ item }}'}}}"
    rig = Rig(box, parent, child="params: {n: 0}\ntasks: {t: x}", takes={"t": 10}, jobs=1).until(1.5 * HOUR)
    assert [(run.params, run.nominal_slot - START) for run in rig.runs("child")] == [({"n": 1}, HOUR), ({"n": 2}, HOUR)]
    assert rig.runs("w")[0].ended - START == HOUR + 20


def test_a_failing_child_is_retried_and_a_slow_one_times_out(box):
    text = "tasks: {a: {workflow: bad, retry: 1}, b: {workflow: slow, timeout: 1m}}"
    rig = Rig(box, text, bad="tasks: {t: x}", slow="tasks: {u: x}", codes={"t": 1}, takes={"u": HOUR})
    assert states(rig.run_manually()) == {"a": "failed", "b": "failed"}
    assert [run.state for run in rig.runs("bad") + rig.runs("slow")] == ["failed", "failed", "cancelled"]


def test_cancelling_reaches_a_child_also_after_a_restart(box):
    rig = Rig(box, "tasks: {each: {foreach: [1], workflow: child}}", child="tasks: {t: {approval: ok, run: x}}")
    rig.run_manually(seconds=1)
    orphans = [Orphan(record, run.workflow_def, tasks) for run in rig.runs() for record, tasks in [stored(run)]]
    rig.restart_at(5).send(*orphans).send(Cancellation(1, "enough")).until(6)
    assert [run.state for run in rig.runs()] == ["cancelled", "cancelled"]


def test_a_pool_is_shared_with_other_owners_and_priority_goes_first(box):
    box.write("flowrun.yaml", "pools: {db: 2}")
    text = "defaults: {pool: db}\ntasks: {a: x, b: x, urgent: {run: x, priority: 5}}"
    rig = Rig(box, text, takes=dict.fromkeys(["a", "b", "urgent"], MINUTE))
    run = rig.send(ForeignWork([], pools={"db": 1})).run_manually(seconds=10)
    assert run.tasks["a"].reason == "waiting: 2 tasks are already running (pool db: 2)"
    rig.send(ForeignWork([])).until(HOUR)
    assert starts(run) == {"urgent": 0, "a": 10, "b": 60}


def test_an_approval_waits_as_long_as_it_takes(box):
    rig = Rig(box, "tasks: {t: {approval: Send it?, run: x}}")
    run = rig.run_manually(seconds=999 * HOUR)
    assert run.tasks["t"].reason == "waiting for approval: Send it?"
    rig.send(Approval(run.id, "t")).until(1000 * HOUR)
    assert run.state == "success"


def test_a_slot_waits_for_a_backfill_rather_than_being_skipped(box):
    rig = Rig(box, "schedule: hourly\ntasks: {t: x}", takes={"t": 70 * MINUTE})
    workflow = rig.catalog.workflows["w"]
    rig.send(RunRequest(workflow, workflow.jobs[0], slot=START - HOUR, cause="backfill")).until(1.5 * HOUR)
    assert rig.slots(unit=HOUR) == [(-1, "success"), (1, "running")]


def test_a_rule_gives_its_runs_their_parameters(box):
    rules = "[{at: '02:00', params: {full: true}}, {cron: '@hourly', except: {at: '02:00'}}]"
    text = f"params: {{full: false}}\nschedule: {rules}\ntasks: {{t: x}}"
    assert json.dumps([run.params["full"] for run in Rig(box, text).until(3 * HOUR).runs()]) == "[false, true, false]"
