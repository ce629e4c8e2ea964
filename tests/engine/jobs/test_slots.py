import pytest
from fake_time import DAY, HOUR, MINUTE, START, Rig

from runner.engine import Downtime, ForeignRun, ForeignWork, Workflows

HOURLY = 'schedule: "0 * * * *"\ntasks: {t: x}\n'


@pytest.mark.parametrize(
    ("overlap", "expected", "started"),
    [
        ("skip", ["success", "skipped", "running"], [60, None, 180]),
        ("queue", ["success", "running", "queued"], [60, 150, None]),
        ("allow", ["success", "running", "running"], [60, 120, 180]),
        ("replace", ["cancelled", "cancelled", "running"], [60, 120, 180]),
    ],
)
def test_overlap(box, overlap, expected, started):
    runs = Rig(box, HOURLY + f"overlap: {overlap}", takes={"t": 90 * MINUTE}).until(3 * HOUR + 1).runs()
    assert [run.state for run in runs] == expected
    assert [run.started and (run.started - START) / MINUTE for run in runs] == started
    assert all(run.reason for run in runs)


def test_a_run_that_ends_as_the_next_is_due_does_not_overlap(box):
    assert Rig(box, HOURLY, takes={"t": HOUR}).until(2 * HOUR).slots(unit=HOUR) == [(1, "success"), (2, "running")]


def test_a_manual_run_waits_its_turn(box):
    rig = Rig(box, HOURLY, takes={"t": 10 * MINUTE}).until(HOUR + 1)
    assert rig.run_manually(seconds=30 * MINUTE).started == START + 70 * MINUTE


def test_overlap_holds_against_another_owners_run(box):
    rig = Rig(box, HOURLY + "overlap: queue")
    rig.send(ForeignWork([ForeignRun(0, "w", frozenset("t"), "running")])).until(HOUR + 5)
    assert rig.runs()[0].reason == "waiting for run 0 to end"
    assert rig.send(ForeignWork([])).until(HOUR + 6).slots(unit=HOUR) == [(1, "success")]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("", [(1, 3, "missed"), (4, 1, "success")]),
        ("catchup: none", [(1, 4, "missed")]),
        ("catchup: all", [(hour, 1, "success") for hour in (1, 2, 3, 4)]),
        ("catchup: all\ngrace: 2h", [(1, 2, "missed"), (3, 1, "success"), (4, 1, "success")]),
        ("grace: 10m", [(1, 3, "missed"), (4, 1, "missed")]),
    ],
)
def test_slots_that_passed_while_no_scheduler_ran(box, keys, expected):
    rig = Rig(box, HOURLY + keys, takes={"t": 1}).restart_at(4.5 * HOUR).until(4.9 * HOUR)
    assert [((run.slot - START) / HOUR, run.slots, run.state) for run in rig.runs()] == expected


def test_a_slot_under_a_minute_old_is_on_time(box):
    rig = Rig(box, HOURLY + "catchup: none").restart_at(2 * HOUR + 59).until(2.5 * HOUR)
    assert rig.slots(unit=HOUR) == [(1, "missed"), (2, "success")]


def test_a_year_of_missed_seconds_is_one_record(box):
    rig = Rig(box, 'schedule: "* * * * * *"\ntasks: {t: x}').restart_at(365 * DAY)
    assert sum(run.slots for run in rig.runs()) == 365 * DAY
    assert rig.runs()[0].slots == 365 * DAY - 60


def test_catching_up_makes_runs_as_they_are_needed(box):
    rig = Rig(box, HOURLY + "catchup: all", takes={"t": 1}).restart_at(365 * DAY)
    assert rig.slots(unit=HOUR) == [(1, "running"), (2, "queued")]


def test_a_queued_run_is_missed_when_its_grace_runs_out(box):
    rig = Rig(box, HOURLY + "overlap: queue\ngrace: 10m", takes={"t": 90 * MINUTE}).until(2.9 * HOUR)
    assert rig.slots(unit=HOUR) == [(1, "success"), (2, "missed")]


@pytest.mark.parametrize(("events", "state"), [([], "success"), ([Downtime()], "missed")])
def test_a_held_up_scheduler_starts_a_late_slot_but_a_suspend_is_downtime(box, events, state):
    rig = Rig(box, HOURLY + "catchup: none")
    rig.simulation.now = START + 1.5 * HOUR
    assert rig.send(*events).until(1.6 * HOUR).slots(unit=HOUR) == [(1, state)]


def test_an_edit_applies_from_when_it_is_seen_and_the_old_rule_keeps_what_it_due(box):
    rig = Rig(box, HOURLY + "catchup: all")
    rig.catalog = Rig(box, 'schedule: "30 * * * *"\ntasks: {t: x}\ncatchup: all').catalog
    rig.restart_at(2.75 * HOUR).until(4 * HOUR)
    assert [slot for slot, _ in rig.slots(unit=HOUR)] == [1, 2, 3.5]


def test_nothing_is_due_while_disabled(box):
    rig = Rig(box, HOURLY + "catchup: all\nenabled: false").until(2.5 * HOUR)
    rig.edit(HOURLY + "catchup: all")
    assert rig.until(3 * HOUR).slots(unit=HOUR) == [(3, "success")]


def test_setting_the_clock_back_repeats_no_slot(box):
    rig = Rig(box, HOURLY).until(2.5 * HOUR).restart_at(0.5 * HOUR).until(3 * HOUR)
    assert rig.slots(unit=HOUR) == [(3, "success")]


def test_each_task_with_a_schedule_heads_a_job(box):
    text = """
        schedule: hourly
        tasks:
          main: x
          own: {schedule: "30 * * * *", run: x}
          follower: {needs: own, run: x}
    """
    runs = Rig(box, text).until(HOUR).runs()
    assert [(run.job, list(run.tasks)) for run in runs] == [("w/own", ["own", "follower"]), ("w", ["main"])]


def test_jitter_delays_each_start_by_a_fixed_amount_and_misses_nothing(box):
    text = "schedule: {every: 1h, jitter: 30m}\ncatchup: none\ngrace: 1m\ntasks: {t: x}"
    first, second = ([run.started - run.slot for run in Rig(box, text).until(DAY - 1).runs()] for _ in range(2))
    assert first == second and len(first) == 23 and len(set(first)) > 15
    assert all(0 <= delay <= 30 * MINUTE for delay in first)


def test_immediately_runs_once_and_a_limit_counts_across_restarts(box):
    rig = Rig(box, "schedule: {every: 1h, limit: 3, immediately: true}\ntasks: {t: x}").until(1.5 * HOUR)
    assert [slot for slot, _ in rig.slots(unit=HOUR)] == [0, 1]
    assert [slot for slot, _ in rig.restart_at(1.5 * HOUR).until(DAY).slots(unit=HOUR)] == [2, 3]


def test_reboot_runs_once_for_each_boot(box):
    rig = Rig(box, 'schedule: "@reboot"\ntasks: {t: x}').until(1)
    assert len(rig.runs()) == 1
    assert rig.restart_at(5).runs() == []
    assert (
        len(
            rig.send(Workflows(rig.catalog.workflows, []))
            .send(Workflows(rig.catalog.workflows, ["w"], "new boot"))
            .runs()
        )
        == 1
    )


def test_of_slots_that_are_due_together_the_newest_runs(box):
    rig = Rig(box, "schedule: every 10s\ntasks: {t: x}").restart_at(35).until(36)
    assert rig.slots() == [(10, "skipped"), (30, "success")]
    assert (rig.runs()[0].slots, rig.runs()[0].last_slot - START) == (2, 20)
