"""Needs that lie outside the run."""

import pytest
from fake_time import DAY, HOUR, MINUTE, START, Rig, starts, states

UPSTREAM = 'schedule: "0 2 * * *"\ntasks: {load: x, slow: {needs: load, run: x}}\n'


def follower(keys="", at="0 8 * * *", need="up/load"):
    return f'schedule: "{at}"\ntasks: {{t: {{needs: {need}, run: x, {keys}}}}}\n'


@pytest.mark.parametrize(
    ("need", "takes", "start"),
    [
        pytest.param("up/load", {}, 8, id="already-met"),
        pytest.param("up/load", {"load": 7 * HOUR, "slow": HOUR}, 9, id="the-task-not-its-run"),
        pytest.param("up/", {"load": 7 * HOUR, "slow": HOUR}, 10, id="the-whole-workflow"),
    ],
)
def test_it_starts_once_the_need_is_met(box, need, takes, start):
    rig = Rig(box, follower(need=need), up=UPSTREAM, takes=takes).until(12 * HOUR)
    assert starts(rig.runs("w")[0]) == {"t": start * HOUR}


def test_a_need_whose_run_does_not_exist_yet_is_waited_for(box):
    upstream = "schedule: {at: '08:00', jitter: 50m}\ntasks: {load: x}"
    rig = Rig(box, follower(), up=upstream).until(12 * HOUR)
    assert starts(rig.runs("w")[0])["t"] == starts(rig.runs("up")[0])["load"] > 8 * HOUR


def test_yesterdays_success_never_passes_for_todays(box):
    rig = Rig(box, follower(), up=UPSTREAM).until(DAY)
    rig.codes["load"] = 1
    first, second = rig.until(2 * DAY).runs("w")
    assert (first.state, second.state, states(second)) == ("success", "failed", {"t": "blocked"})
    assert "'up/load', which failed in run" in second.reason


def test_a_slot_that_was_never_due_or_disabled_has_failed(box):
    rig = Rig(box, follower(at="0 1 * * *"), up=UPSTREAM).until(12 * HOUR)
    rig.edit(up=UPSTREAM + "enabled: false")
    reasons = [run.reason for run in rig.until(2 * DAY + 2 * HOUR).runs("w")]
    assert "had not loaded it yet" in reasons[0] and "succeeded" in reasons[1] and "disabled" in reasons[2]


def test_the_run_that_displaced_a_slot_stands_in_for_it(box):
    rig = Rig(box, follower(at="15 2 * * *"), up="schedule: hourly\ntasks: {load: x}", takes={"load": 90 * MINUTE})
    assert starts(rig.until(3 * HOUR).runs("w")[0]) == {"t": 2.5 * HOUR}


def test_the_catch_up_run_stands_in_for_missed_slots(box):
    rig = Rig(box, follower() + "catchup: all", up=UPSTREAM).restart_at(2.5 * DAY).until(2.6 * DAY)
    assert [run.state for run in rig.runs("w")] == ["success"] * 3


@pytest.mark.parametrize(("keys", "expires"), [("wait: 30m", 8.5 * HOUR), ("", DAY + 8 * HOUR)])
def test_waiting_expires_and_makes_way_for_the_next_slot(box, keys, expires):
    first, second = Rig(box, follower(keys), up=UPSTREAM, takes={"load": 9 * DAY}).until(DAY + 8 * HOUR).runs("w")
    assert (first.state, first.ended - START, second.state) == ("failed", expires, "running")
    assert "expired" in first.reason and "up/load" in first.reason


def test_needs_previous_holds_a_chain_of_slots(box):
    text = "schedule: hourly\noverlap: allow\ntasks: {t: {needs_previous: true, wait: 1d, run: x}}"
    rig = Rig(box, text, takes={"t": 90 * MINUTE}).until(3 * HOUR)
    rig.codes["t"] = 1
    runs = rig.until(6 * HOUR).runs()
    assert [starts(run).get("t") for run in runs[:4]] == [HOUR, 2.5 * HOUR, 4 * HOUR, None]
    assert [run.state for run in runs[:4]] == ["success", "success", "failed", "failed"]


def test_a_job_that_starts_from_its_needs_takes_their_latest_slot(box):
    rig = Rig(box, "tasks: {t: {needs: [up/load, b/], run: x}}", up=UPSTREAM, b="schedule: hourly\ntasks: {t: x}")
    rig.takes["load"] = 10 * MINUTE
    runs = rig.until(2 * DAY - 1).runs("w/t")
    assert [(run.slot - START, run.started - START) for run in runs] == [
        (day + 2 * HOUR, day + 2 * HOUR + 10 * MINUTE) for day in (0, DAY)
    ]


def test_outcomes_that_arrive_during_its_run_start_the_next(box):
    rig = Rig(
        box, "tasks: {slow: {needs: b/t, run: x}}", b="schedule: hourly\ntasks: {t: x}", takes={"slow": 2.5 * HOUR}
    )
    assert [run.started - START for run in rig.until(4 * HOUR).runs("w/slow")] == [HOUR, 3.5 * HOUR]


def test_a_manual_run_of_the_whole_file_does_not_start_its_joining_job_again(box):
    text = "tasks: {a: {schedule: yearly, run: x}, b: {schedule: yearly, run: x}, c: {needs: [a, b], run: x}}"
    rig = Rig(box, text)
    assert set(states(rig.run_manually()).values()) == {"success"} and len(rig.runs()) == 1


SKIPS = {
    "its-own-if": "tasks: {t: {needs_previous: true, if: not during(hours='2-4'), run: x}}",
    "the-workflows-if": "if: not during(hours='2-4')\ntasks: {t: {needs_previous: true, run: x}}",
    "a-skipped-need": "tasks: {a: {if: not during(hours='2-4')}, t: {needs: a, needs_previous: true, run: x}}",
}


@pytest.mark.parametrize("text", SKIPS.values(), ids=SKIPS)
@pytest.mark.parametrize(("code", "later"), [(0, "success"), (1, "blocked")])
def test_needs_previous_looks_back_past_skipped_slots(box, text, code, later):
    rig = Rig(box, "schedule: hourly\n" + text, codes={"t": code}).until(1.5 * HOUR)
    rig.codes.clear()
    assert [states(run)["t"] for run in rig.until(6 * HOUR).runs()[4:]] == [later, later]


def test_needs_previous_with_only_skipped_slots_behind_it(box):
    rig = Rig(box, "schedule: hourly\ntasks: {t: {needs_previous: true, if: during(hours=3), run: x}}")
    assert [states(run)["t"] for run in rig.until(3 * HOUR).runs()] == ["skipped", "skipped", "success"]


@pytest.mark.parametrize("upon", ["all_success", "any_success", "none_failed"])
@pytest.mark.parametrize("slower", ["first", "fails"])
def test_a_skipped_and_a_failed_need_block_in_either_order(box, upon, slower):
    text = f"""
        tasks:
          first: x
          skips: {{needs: first, if: "false", run: x}}
          fails: x
          join: {{needs: [skips, fails], upon: {upon}, run: x}}
    """
    assert states(Rig(box, text, takes={slower: 5}, codes={"fails": 1}).run_manually())["join"] == "blocked"
