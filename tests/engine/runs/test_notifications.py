"""Who is told what, and when."""

import pytest
from fake_time import HOUR, MINUTE, START, Rig

from runner.engine import Cancellation
from runner.engine.state.state import EngineState

HOURLY = "schedule: '30 * * * *'\ntimezone: UTC\n"
TEAM, OWNER = "json://localhost/team", "json://localhost/owner"


@pytest.fixture
def told(monkeypatch):
    notices, take_step = [], EngineState.take_step

    def listening(state):
        notices.extend(state.changes.notifications)
        return take_step(state)

    monkeypatch.setattr(EngineState, "take_step", listening)
    return notices


def hourly(box, tasks="t: work", notify="", extra="", **fates):
    return Rig(box, f"{HOURLY}{extra}\nnotify: {{to: '{TEAM}', {notify}}}\ntasks: {{{tasks}}}", **fates)


def minutes(notices):
    return [(notice.event, (notice.at - START) / MINUTE) for notice in notices]


@pytest.mark.parametrize(
    ("events", "runs", "expected"),
    [
        pytest.param("", "ok ok", [], id="success-is-quiet"),
        pytest.param("", "bad bad ok ok", ["failure", "failure", "recovery"], id="recovers-once"),
        pytest.param("events: success", "bad ok", ["success"], id="a-recovery-is-a-success-too"),
        pytest.param("events: [success, recovery]", "bad ok ok", ["recovery", "success"], id="but-not-both"),
        pytest.param("", "ok cancel ok", [], id="a-cancel-is-no-failure"),
        pytest.param("", "bad cancel ok", ["failure", "recovery"], id="nor-does-it-hide-one"),
    ],
)
def test_outcomes(box, told, events, runs, expected):
    rig = hourly(box, notify=events, takes={"t": 10 * MINUTE})
    for hour, fate in enumerate(runs.split()):
        rig.codes["t"] = int(fate == "bad")
        rig.until(hour * HOUR + 35 * MINUTE)
        if fate == "cancel":
            rig.send(Cancellation(rig.runs()[-1].id, "cancelled manually"))
        rig.until((hour + 1) * HOUR)
    assert [notice.event for notice in told] == expected


def test_failure_comes_after_the_last_retry(box, told):
    hourly(box, "t: {run: work, retry: {times: 2, delay: 1m}}", codes={"t": 1}).until(HOUR)
    assert minutes(told) == [("failure", 32)]
    assert (list(told[0].to), told[0].tasks) == ([TEAM], ["t"])


def test_an_alldue_failure_is_quiet(box, told):
    hourly(box, "t: {run: work, allow_failure: true}", codes={"t": 1}).until(HOUR)
    assert told == []


@pytest.mark.parametrize("late", ["", "late: 1m"])
def test_a_long_run_tells_of_failures_early_and_once(box, told, late):
    takes = {"a": 2 * MINUTE, "b": 2.5 * MINUTE, "slow": 20 * MINUTE}
    hourly(box, "a: work, b: work, slow: work", late, codes={"a": 1, "b": 1}, takes=takes).until(HOUR)
    assert [(n.at - START, n.tasks) for n in told if n.event == "failure"] == [(33 * MINUTE, ["a", "b"])]


def test_a_cancel_does_not_hush_a_failure(box, told):
    rig = hourly(box, "a: work, slow: work", codes={"a": 1}, takes={"slow": HOUR}).until(30.5 * MINUTE)
    rig.send(Cancellation(1, "cancelled manually")).until(HOUR)
    assert [(notice.event, notice.tasks) for notice in told] == [("failure", ["a"])]


def test_a_tasks_own_notify_wins(box, told):
    rig = hourly(box, f"t: {{run: work, notify: {{to: '{OWNER}'}}}}", codes={"t": 1}).until(HOUR)
    rig.codes["t"] = 0
    rig.until(2 * HOUR)
    assert [(n.event, *n.to) for n in told if n.event == "failure" or OWNER in n.to] == [
        ("failure", OWNER),
        ("recovery", OWNER),
    ]


def test_a_gap_is_one_missed_notification(box, told):
    rig = hourly(box, extra="catchup: none").until(HOUR).restart_at(4 * HOUR).until(5 * HOUR)
    assert minutes(told) == [("missed", 240)]
    assert rig.simulation.runs[told[0].run].slots == 3


@pytest.mark.parametrize(("takes", "expected"), [(9, []), (25, [("late", 40)])])
def test_late_after_its_slot(box, told, takes, expected):
    hourly(box, notify="late: 10m", takes={"t": takes * MINUTE}).until(HOUR)
    assert minutes(told) == expected


@pytest.mark.parametrize(("takes", "expected"), [(9, []), (15, [("late", 40)])])
def test_a_task_has_its_own_late(box, told, takes, expected):
    tasks = f"slow: work, t: {{run: work, notify: {{to: '{OWNER}', late: 10m}}}}"
    hourly(box, tasks, takes={"t": takes * MINUTE, "slow": 20 * MINUTE}).until(HOUR)
    assert minutes(told) == expected


@pytest.mark.parametrize(("hours", "expected"), [(1.5, []), (4.5, [("late", 150)])])
def test_late_at_the_second_skipped_slot_only(box, told, hours, expected):
    hourly(box, extra="overlap: skip", takes={"t": hours * HOUR}).until(5 * HOUR - 1)
    assert minutes(told) == expected
