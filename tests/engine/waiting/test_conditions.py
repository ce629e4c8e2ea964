from dataclasses import fields

import pytest
from fake_time import DAY, HOUR, MINUTE, START, Rig, starts, states

from runner.conditions.facts import ProbeResult
from runner.engine import Committed, EngineCounters, Reopening
from runner.model.records import Run, TaskRun, stored_fields


def begun(rig, job="w"):
    return [(run.started - START) / HOUR for run in rig.runs(job) if run.started is not None]


@pytest.mark.parametrize(
    ("condition", "hours"),
    [
        ("daily(after='06:00')", [6, 30]),
        ("time_between('10:00', '11:00')", [10, 34]),
        ("every('20h')", [0, 20, 40]),
        ("every('20h', since='end')", [0, 20.25, 40.5]),
        ("after_success('up/') and not during(weekdays='mon')", [24, 27]),
        ("daily(after='02:00') and not running('up/')", [3, 27]),
        ("after_failure('up/t')", []),
    ],
)
def test_a_condition_starts_runs(box, condition, hours):
    upstream = "schedule: daily at 2:00\ntasks: {t: x}"
    rig = Rig(box, f'when: "{condition}"\ntasks: {{t: x}}', up=upstream, takes={"w/t": 15 * MINUTE, "up/t": HOUR})
    assert begun(rig.until(2 * DAY - 1)) == hours


def test_nothing_from_before_a_job_was_first_seen_is_new(box):
    rig = Rig(box, up="schedule: hourly\ntasks: {t: x}").until(1.5 * HOUR)
    rig.edit("when: after_success('up/')\ntasks: {t: x}")
    assert begun(rig.until(2.5 * HOUR)) == [2]


@pytest.mark.parametrize(("back", "runs"), [(10.75 * HOUR, 0), (DAY + 10.5 * HOUR, 1)])
def test_a_restart_tells_whether_the_condition_has_been_false_meanwhile(box, back, runs):
    rig = Rig(box, "when: time_between('10:00', '11:00')\ntasks: {t: x}").until(10.5 * HOUR)
    assert len(rig.restart_at(back).runs()) == runs


def test_a_skipped_run_uses_up_its_period(box):
    rig = Rig(box, "when: daily()\nif: during(weekdays='tue')\ntasks: {t: x}").until(2 * DAY - 1)
    assert rig.slots(unit=DAY) == [(0, "skipped"), (1, "success")]


def test_two_conditions_that_exclude_each_other_never_run_together(box):
    text = """
        schedule: hourly
        tasks:
          a: {when: not running('b'), run: x}
          b: {when: not running('a'), run: x}
    """
    assert starts(Rig(box, text, takes={"a": 60, "b": 60}).until(1.5 * HOUR).runs()[0]) == {"a": HOUR, "b": HOUR + 60}


def test_a_scheduled_run_waits_for_its_when_and_expires_at_the_next_slot(box):
    rig = Rig(box, "schedule: hourly\nwhen: time_between('02:30', '02:45')\ntasks: {t: x}").until(3 * HOUR)
    assert rig.slots(unit=HOUR) == [(1, "failed"), (2, "success"), (3, "queued")]
    assert "time_between" in rig.runs()[2].reason


def test_stop_when_counts_as_success(box):
    text = "tasks: {t: {run: x, stop_when: \"time_between('06:00', '07:00')\"}}"
    run = Rig(box, text, takes={"t": 9 * DAY}).run_manually()
    assert (run.state, run.ended - START) == ("success", 6 * HOUR)


def test_if_reads_states_and_fails_when_unknown(box):
    text = """
        tasks:
          a: {run: x, allow_failure: true}
          fallback: {needs: a, if: "states.a == 'failed'", run: x}
          unneeded: {needs: a, if: "states.a == 'success'", run: x}
          broken: {if: "not command('probe')", run: x}
    """
    rig = Rig(box, text, codes={"a": 1})
    rig.world["probe"] = ProbeResult(error="it timed out")
    run = rig.run_manually()
    assert states(run) == {"a": "failed", "fallback": "success", "unneeded": "skipped", "broken": "failed"}
    assert "it timed out" in run.tasks["broken"].reason


def test_probes_run_only_while_it_matters(box):
    engine = Rig(box, "when: time_between('01:00', '02:00') and file_exists('*.csv')\ntasks: {t: x}").simulation.engine
    assert engine.next_due() == START + HOUR
    assert [ask.probe.target for ask in engine.step(START + HOUR, [], EngineCounters()).instructions] == ["*.csv"]


def test_a_task_that_waited_for_room_is_asked_again(box):
    text = """
        schedule: daily at 1:00
        tasks:
          long: x
          held: {when: "time_between('01:00', '02:00') or time_between('05:00', '06:00')", run: x}
          skipped: {if: "time_between('01:00', '02:00')", run: x}
          still: {if: "time_between('01:00', '05:00')", run: x}
    """
    run = Rig(box, text, takes={"long": 3 * HOUR}, jobs=1).until(DAY).runs()[0]
    assert starts(run) == {"long": HOUR, "still": 4 * HOUR, "held": 5 * HOUR} and run.state == "success"


def test_a_condition_that_failure_leaves_true_backs_off(box):
    rig = Rig(box, "when: every('10m', since='success')\ntasks: {t: x}", codes={"t": 1}).until(HOUR)
    assert [slot for slot, _ in rig.slots()][:5] == [0, 1, 3, 7, 15] and len(rig.runs()) < 25


def test_a_run_that_expires_before_it_begins_counts_as_its_tasks_failure(box):
    upstream = "schedule: hourly\nwhen: file_exists('never')\ntasks: {t: x}"
    rig = Rig(box, "when: after_failure('up/t')\ntasks: {ring: x}", up=upstream)
    assert begun(rig.until(2.5 * HOUR)) == [2]


def test_a_failure_is_not_hidden_by_a_success_that_comes_before_anyone_looks(box):
    text = "tasks: {ring: {needs: up/t, upon: any_failure, run: x}}"
    rig = Rig(box, text, up="schedule: hourly\ntasks: {t: x}", codes={"t": 1}, takes={"ring": 2.5 * HOUR})
    rig.until(2.5 * HOUR).codes["t"] = 0
    assert begun(rig.until(9 * HOUR), "w/ring") == [1, 3.5]


def test_a_run_that_waited_for_its_when_does_not_begin_beside_a_retry(box):
    rig = Rig(box, "schedule: hourly\nwhen: during(minutes='30-40')\ntasks: {t: x}", codes={"t": [1, 0]})
    first, second = rig.until(2.25 * HOUR).runs()
    rig.takes["t"] = 20 * MINUTE
    rig.send(Committed())
    stored = [TaskRun(first.id, "t", 0, "failed", attempts=1)]
    rig.send(Reopening(Run(*stored_fields(first)[: len(fields(Run))]), first.workflow_def, stored))
    assert rig.until(2.9 * HOUR) and second.started - START == 2 * HOUR + 35 * MINUTE
