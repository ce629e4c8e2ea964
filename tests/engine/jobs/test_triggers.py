"""What starts a job that has a `when` and no schedule, and what becomes of the files that conditions see."""

from dataclasses import fields
from fnmatch import fnmatch
from itertools import pairwise
from math import inf

import pytest
from fake_time import DAY, HOUR, MINUTE, START, Rig, states

from runner.conditions.facts import FileMatch, ProbeResult
from runner.engine import Cancellation, LiveRun, Reopening, RunRequest
from runner.model.records import Run, TaskRun, stored_fields

NOTIFY = "\nnotify: json://alerts"


class Folder(Rig):
    """Files, all of which the pattern 'f' matches. A task takes a second, and then removes `batch` of them."""

    def __init__(self, box, text, batch=0, **options):
        self.files, self.batch, self.notifications, self.run_watchers = {}, batch, [], [self._take_batch]
        super().__init__(box, text, takes={"t": 1, **options.pop("takes", {})}, **options)

    def deliver(self, *names, is_settled=True):
        now = self.simulation.now
        self.files.update({name: FileMatch(name, f"{now:.0f}.0", now, is_settled) for name in names})
        return self

    def begun(self):
        return [run.started - START for run in self.runs() if run.started is not None]

    def _simulation(self, start):
        simulation = super()._simulation(start)
        simulation.probes_settle_at, simulation.answer_probe, simulation.on_changes = inf, self._answer, self._changed
        return simulation

    def _answer(self, ask):
        target = ask.probe.target
        files = {name: match for name, match in self.files.items() if target == "f" or fnmatch(name, target)}
        return ProbeResult(files=files) if ask.probe.is_about_files else self.world.get(target, ProbeResult())

    def _changed(self, changes):
        self.notifications += [notice.event for notice in changes.notifications]
        for run in (record for record in changes.records if isinstance(record, LiveRun)):
            for watcher in self.run_watchers:
                watcher(run)
        return []

    def _take_batch(self, run):
        for name in list(self.files)[: self.batch] if run.state == "success" else ():
            del self.files[name]


TERMS = pytest.mark.parametrize("term", ["file_exists('f')", "file_changed('f')"])


@TERMS
def test_each_version_starts_one_run(box, term):
    rig = Folder(box, f"when: {term}\ntasks: {{t: x}}")
    for minute, names in enumerate(["a", "", "b", "a", ""]):
        rig.until(minute * MINUTE + 1).deliver(*names)
    del rig.files["b"]
    assert rig.until(HOUR).begun() == [5, 126, 182]


@TERMS
def test_batches_continue_until_no_file_is_left(box, term):
    rig = Folder(box, f"when: {term}\ntasks: {{t: x}}", batch=100).until(1).deliver(*map(str, range(1000)))
    assert rig.until(HOUR).begun() == list(range(5, 15)) and not rig.files


@TERMS
def test_a_batch_may_be_of_a_file_that_had_not_settled(box, term):
    rig = Folder(box, f"when: {term}\ntasks: {{t: x}}", batch=1).until(1).deliver("a", is_settled=False).deliver("b")
    assert not rig.until(HOUR).files


def test_batches_continue_on_a_schedule(box):
    rig = Folder(box, "schedule: hourly\nif: file_changed('f')\ntasks: {t: x}", batch=2).until(1).deliver(*"abc")
    assert [run.state for run in rig.until(3.5 * HOUR).runs()] == ["success", "success", "skipped"]


@TERMS
@pytest.mark.parametrize("rest", ["", " and time_between('00:00', '23:00')", " or monthly(on=20)"])
def test_a_failed_run_is_folldue_by_another_after_a_growing_wait(box, term, rest):
    rig = Folder(box, f"when: {term}{rest}\ntasks: {{t: x}}{NOTIFY}", codes={"t": 1}).until(1).deliver("a")
    begun = rig.until(HOUR).begun()
    waits = [later - earlier - 1 for earlier, later in pairwise(begun)]
    assert waits[:11] == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]
    rig.codes.clear()
    assert [run.state for run in rig.until(3 * HOUR).runs()][len(begun) - 1 :] == ["failed", "success"]
    assert rig.notifications == ["failure", "recovery"]


def test_a_corrected_file_does_not_wait(box):
    rig = Folder(box, "when: file_exists('f')\ntasks: {t: x}", codes={"t": 1}).deliver("a").until(HOUR)
    rig.until(rig.begun()[-1] + 310).codes.clear()
    delivered = rig.simulation.now - START
    assert rig.deliver("a").until(2 * HOUR).begun()[-1] <= delivered + 5


def test_another_bad_file_is_another_failure_to_tell_of(box):
    rig = Folder(box, "when: file_exists('f')\ntasks: {t: x}" + NOTIFY, codes={"t": 1}).deliver("a").until(HOUR)
    rig.files.clear()
    assert rig.until(2 * HOUR).deliver("b").until(3 * HOUR).notifications == ["failure", "failure"]


@pytest.mark.parametrize(
    "text",
    [
        "if: file_changed('f')\ntasks: {t: x}",
        "when: file_changed('f')\nwait: 1m\ntasks: {t: x}",
        "tasks: {t: {if: file_changed('f'), run: x}}",
        "tasks: {gate: {if: file_changed('f')}, mid: {needs: gate, run: x}, t: {needs: mid, run: x}}",
    ],
)
def test_on_a_schedule_a_failed_run_uses_up_no_change(box, text):
    rig = Folder(box, f"schedule: hourly\n{text}{NOTIFY}", codes={"t": 1}).until(1).deliver("a").until(2.5 * HOUR)
    assert rig.notifications == ["failure"]
    rig.codes.clear()
    assert [states(run).get("t", "skipped") for run in rig.until(4.5 * HOUR).runs()] == [
        *("failed", "failed", "success", "skipped")
    ]


def test_another_tasks_failure_neither_repeats_a_change_nor_goes_untold(box):
    text = "schedule: hourly\ntasks: {t: {if: file_changed('f'), run: x}, other: x}" + NOTIFY
    rig = Folder(box, text, codes={"t": 1}).until(1).deliver("a").until(1.5 * HOUR)
    rig.codes = {"other": 1}
    assert [states(run)["t"] for run in rig.until(3.5 * HOUR).runs()] == ["failed", "success", "skipped"]
    assert rig.notifications == ["failure"] * 3


def test_a_cancelled_run_is_not_started_again(box):
    rig = Folder(box, "when: file_exists('f')\ntasks: {t: x}", takes={"t": HOUR}).deliver("a").until(MINUTE)
    assert [run.state for run in rig.send(Cancellation(1, "by hand")).until(DAY).runs()] == ["cancelled"]


def test_if_waits_for_a_change_to_settle(box):
    rig = Folder(box, "schedule: hourly\ntasks: {t: {if: file_changed('f'), run: x}}").until(HOUR - 1)
    [run] = rig.deliver("a", is_settled=False).until(HOUR + 1).runs()
    assert "still being written" in run.tasks["t"].reason
    assert rig.deliver("a").until(HOUR + 9) and states(run) == {"t": "success"}


def test_what_was_there_before_a_job_is_no_change(box):
    rig = Folder(box, "tasks: {u: x}").deliver("a").until(1)
    rig.edit(other="when: file_changed('f')\ntasks: {t: x}")
    assert not rig.until(HOUR).runs()
    rig.files["old"] = FileMatch("old", "moved in", START - DAY)
    assert len(rig.until(2 * HOUR).runs()) == 1


def test_stop_when_heeds_only_changes_during_the_attempt(box):
    text = "schedule: hourly\ntasks: {t: {run: x, stop_when: file_changed('f')}}"
    rig = Folder(box, text, takes={"t": DAY}).until(1).deliver("a").until(1.5 * HOUR + 1).deliver("a")
    assert rig.until(1.9 * HOUR).runs()[0].ended - START == 1.5 * HOUR + 5


@pytest.mark.parametrize(
    ("condition", "hours"),
    [
        ("daily() or file_exists('f')", [0, 2, 24]),
        ("(file_exists('f') or daily()) and not during(weekdays='sun')", [0, 2, 24]),
        ("daily() or time_between('01:00', '03:00')", [0, 1, 24, 25]),
        ("time_between('00:00', '05:00') or file_exists('f')", [0, 2, 24]),
        ("time_between('01:00', '05:00') or time_between('03:00', '07:00')", [1, 3, 25]),
        ("daily() if business_day() else file_exists('f')", [0, 24]),
        ("time_between('03:00', '04:00') and file_exists('f')", [3]),
        ("daily() and file_exists('f')", [2, 24]),
        ("not file_exists('f')", [0]),
        ("not after_failure('t')", [0]),
    ],
)
def test_each_branch_starts_runs_by_its_own_rule(box, condition, hours):
    rig = Folder(box, f'when: "{condition}"\ntasks: {{t: x}}').until(2 * HOUR).deliver("a").until(26 * HOUR)
    assert [moment // HOUR for moment in rig.begun()] == hours


@pytest.mark.parametrize("condition", ["file_exists('f')", "file_changed('f')", "command('ready')", "during(hours=1)"])
@pytest.mark.parametrize("text", ["when: {}\ntasks: {{t: x}}", "tasks: {{t: {{when: {}, run: x}}}}"])
def test_a_manual_run_uses_up_the_condition_that_it_waited_for(box, text, condition):
    rig = Folder(box, text.format(condition))
    workflow = rig.catalog.workflows["w"]
    rig.send(RunRequest(workflow, workflow.as_one_job())).until(HOUR - 3).deliver("a")
    rig.world["ready"] = ProbeResult(True)
    assert [(run.cause, run.state) for run in rig.until(2 * HOUR).runs()] == [("hand", "success")]


def test_a_partial_run_leaves_the_files_for_a_whole_one(box):
    rig = Folder(box, "when: file_changed('f')\ntasks: {t: x, u: x}")
    workflow = rig.catalog.workflows["w"]
    rig.send(RunRequest(workflow, workflow.as_one_job(), ["t"])).until(MINUTE).deliver("a")
    assert [run.cause for run in rig.until(HOUR).runs()] == ["hand", "statement"]


@TERMS
@pytest.mark.parametrize("code", [0, 1])
def test_a_run_that_only_links_its_file_has_delivered_nothing(box, term, code):
    rig = Folder(box, f"when: {term}\ntasks: {{t: x}}", codes={"t": code}).until(1).deliver("a")

    def link(run):
        rig.files["a"] = rig.files["a"]._replace(version=f"{START + 1:.0f}.{run.id}")

    rig.run_watchers.append(link)
    assert rig.until(30).begun() == ([5, 7, 10, 15, 24] if code else [5])


def test_a_batch_counts_for_every_pattern(box):
    rig = Folder(box, "when: file_exists('*.csv') or file_exists('*.tsv')\ntasks: {t: x}", batch=1)
    assert not rig.deliver("1.tsv", "2.tsv", "a.csv").until(HOUR).files and len(rig.runs()) == 3


def test_a_batch_may_be_of_a_file_that_came_during_the_run(box):
    rig = Folder(box, "when: file_exists('f')\ntasks: {t: x}", batch=1, takes={"t": 20}).deliver("m", "n").until(6)
    rig.files = {"a": FileMatch("a", "1.0", START + 6), **rig.files}
    assert not rig.until(HOUR).files


@pytest.mark.parametrize("rule", ["when: {}", "schedule: hourly\nif: {}"])
def test_files_that_change_together_share_a_run(box, rule):
    text = rule.format("file_changed('a') or file_changed('b', poll='1m')") + "\ntasks: {t: x}"
    assert len(Folder(box, text).until(1).deliver("a", "b").until(4 * HOUR).begun()) == 1


def test_a_pattern_made_from_values_has_its_own_past(box):
    text = "params: {c: a}\ntasks: {t: {if: file_changed(params.c), run: x}}"
    rig = Folder(box, text).until(1).deliver("a", "b")
    workflow = rig.catalog.workflows["w"]
    for second, value in enumerate("abab", 1):
        rig.until(10 * second).send(RunRequest(workflow, workflow.as_one_job(), params={"c": value}))
    assert [states(run)["t"] for run in rig.until(HOUR).runs()] == ["success", "success", "skipped", "skipped"]


def test_an_edited_pattern_starts_runs_only_for_other_files(box):
    rig = Folder(box, "when: file_exists('*.csv')\ntasks: {t: x}").deliver("a.csv", "b.tsv").until(HOUR)
    for pattern, runs in (("a.*", 1), ("*sv", 2)):
        rig.edit(f"when: file_exists('{pattern}')\ntasks: {{t: x}}")
        assert len(rig.until(rig.simulation.now - START + HOUR).runs()) == runs


@pytest.mark.parametrize(("code", "runs"), [(0, 1), (1, 5)])
@pytest.mark.parametrize("guard", ["running('t')", "running('other/')", "file_exists('lock', poll=0.1)"])
def test_a_guard_does_not_start_a_handled_file_again(box, guard, code, runs):
    other = "schedule: every 10s\ntasks: {u: x}"
    rig = Folder(box, f"when: file_exists('a') and not {guard}\ntasks: {{t: x}}", codes={"t": code}, other=other)
    rig.takes["u"] = 0.1

    def lock(run):
        if run.job == "w":
            rig.deliver("lock") if run.ended is None else rig.files.pop("lock")

    rig.run_watchers.append(lock)
    assert len(rig.deliver("a").until(30).runs("w")) == runs


def test_a_condition_that_its_own_run_turns_off_and_on_does_not_spin(box):
    assert len(Folder(box, "when: not running('t')\ntasks: {t: x}", takes={"t": 0.01}).until(30).runs()) == 31


def test_the_next_try_does_not_take_a_file_that_was_opened_since_the_last_poll(box):
    rig = Folder(box, "when: file_exists('f', poll='1m')\ntasks: {t: x}", codes={"t": 1}).deliver("a").until(64.5)
    assert rig.deliver("a", is_settled=False).until(HOUR).begun() == [60, 62]


def test_a_second_bad_file_is_told_of_once_the_first_has_gone(box):
    rig = Folder(box, "when: file_exists('f')\ntasks: {t: x}" + NOTIFY, codes={"t": 1}).deliver("a").until(HOUR)
    assert rig.deliver("b").until(2 * HOUR).notifications == ["failure"]
    del rig.files["a"]
    assert rig.until(3 * HOUR).notifications == ["failure", "failure"]


def test_a_backfill_leaves_a_change_for_the_next_slot(box):
    rig = Folder(box, "schedule: hourly\nif: file_changed('f')\ntasks: {t: x}").until(1).deliver("a")
    workflow = rig.catalog.workflows["w"]
    rig.send(RunRequest(workflow, workflow.jobs[0], slot=START - DAY, cause="backfill"))
    assert [run.state for run in rig.until(2.5 * HOUR).runs()] == ["success", "success", "skipped"]


def test_a_file_that_is_put_back_after_its_run_is_new(box):
    rig = Folder(box, "schedule: hourly\nif: file_changed('f')\ntasks: {t: x}").until(1).deliver("a").until(1.5 * HOUR)
    rig.files["a"] = rig.files["a"]._replace(version=f"{START + 1:.0f}.1", arrived=rig.simulation.now)
    assert [run.state for run in rig.until(3.5 * HOUR).runs()] == ["success", "success", "skipped"]


def test_a_temporary_file_that_matches_does_not_keep_a_job_going(box):
    rig = Folder(box, "when: file_exists('f')\ntasks: {t: x}", takes={"t": 20}).deliver("a")

    def temporary(run):
        rig.deliver("tmp") if run.state == "running" else rig.files.pop("tmp", None)

    rig.run_watchers.append(temporary)
    assert len(rig.until(HOUR).runs()) == 2


def test_each_failure_is_told_of_where_failed_runs_set_their_file_aside(box):
    rig = Folder(box, "when: file_exists('f')\ntasks: {t: x}" + NOTIFY, codes={"t": 1}).deliver(*"abc")
    rig.run_watchers.append(lambda run: run.ended and rig.files.popitem())
    assert rig.until(HOUR).begun() == [5, 6, 7] and rig.notifications == ["failure"] * 3


def test_a_retry_of_the_first_failed_run_ends_the_streak(box):
    rig = Folder(box, "when: file_exists('f')\ntasks: {t: x}", codes={"t": [1, 0]}).deliver("a").until(60)
    first, count = rig.runs()[0], len(rig.runs())
    del rig.simulation.engine._history.recent[first.id]
    stored = Run(*stored_fields(first)[: len(fields(Run))])
    rig.send(Reopening(stored, first.workflow_def, [TaskRun(first.id, "t", 0, "failed", attempts=1)]))
    assert [run.state for run in rig.until(HOUR).runs()] == ["success"] + ["failed"] * (count - 1)


def test_a_flag_that_is_taken_leaves_another_branchs_files_handled(box):
    rig = Folder(box, "when: file_exists('*.csv') or file_exists('go')\ntasks: {t: x}").deliver("a.csv").until(HOUR)
    rig.run_watchers.append(lambda run: run.ended and rig.files.pop("go", None))
    assert len(rig.deliver("go").until(2 * HOUR).runs()) == 2


def test_a_child_run_uses_up_the_condition_that_it_waited_for(box):
    rig = Folder(box, "when: file_exists('f')\ntasks: {t: x}", parent="tasks: {call: {workflow: w}}").until(1)
    rig.run_manually("parent", seconds=HOUR)
    assert [run.cause for run in rig.deliver("a").until(2 * HOUR).runs("w")] == ["child"]


def test_a_child_tells_of_a_streak_once(box):
    rig = Folder(
        box, "when: file_exists('f')\ntasks: {call: {workflow: k}}", k="tasks: {t: x}" + NOTIFY, codes={"t": 1}
    )
    assert len(rig.deliver("a").until(60).runs("k")) > 3 and rig.notifications == ["failure"]
