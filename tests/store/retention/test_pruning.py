import os
import time
from dataclasses import replace
from pathlib import Path

import pytest

from runner.conditions.facts import ProbeResult
from runner.model.definitions import Job, Task, Workflow
from runner.model.job_state import JobState
from runner.model.reasons import Reason
from runner.model.records import Changes, EarlierAttempt, Notification, Order, Run, Summary, TaskRun
from runner.model.state_paths import Layout
from runner.operations.project.state_folder import prepare
from runner.scheduler.retention.prune import DAY, PruneRun, RetentionLimits, clock_is_in_doubt
from runner.store.backends import disk
from runner.store.backends.base import StoreError
from runner.store.cluster import logs
from runner.store.connect import open_database
from runner.store.retention import delete, pruned_slots
from runner.store.retention.files import were_removed
from runner.store.writer import Store
from runner.timing import Schedule

NOW = 1000 * DAY
FLOWS = {
    "w": Workflow("w", "/w.yaml", {"t": Task("t", run="echo 'live()'")}, [Job("w", "w", ["t"])]),
    "v": Workflow("v", "/v.yaml", {"t": Task("t", run="true", needs=["w/t"])}, [Job("v", "v", ["t"])]),
}
LAST_20 = set(range(31, 51))


def run(run_id, job="w", **fields):
    slot = run_id * 60.0
    defaults = {"slot": slot, "state": "failed", "started": slot, "ended": slot + 1}
    return Run(run_id, job, job, "schedule", "UTC", slot, **defaults | fields)


def by_hand(run_id, slot_of, **fields):
    return replace(run(run_id, slot=slot_of * 60.0, **fields), cause="hand")


def waiting(**fields):
    return run(99, "v", **{"state": "running", "ended": None} | fields)


class State:
    def __init__(self, root, url):
        self.layout = Layout(str(root), url)
        prepare(self.layout, "/project")
        self.store = Store(open_database(self.layout))

    def save(self, *records, flow=None, **more):
        definitions = {record.id: flow or FLOWS[record.job] for record in records if isinstance(record, Run)}
        with self.store.database.writing():
            self.store.save(Changes(dict.fromkeys(records), definitions, **more), 100, 0)

    def log(self, run_id, size=1):
        os.makedirs(self.layout.log_folder(run_id))
        with open(self.layout.log(run_id, 0, 1), "wb") as file:
            file.write(os.urandom(size))

    def scratch(self, run_id, size):
        os.makedirs(self.layout.scratch(run_id))
        Path(self.layout.scratch(run_id), "file").write_bytes(os.urandom(size))

    def prune(self, dry_run=False, rest=lambda _: None, deleted=(), **limits):
        limits = RetentionLimits(**limits)
        done = PruneRun(
            self.layout, self.store, limits, NOW, dry_run=dry_run, rest=rest, is_deleted=deleted.__contains__
        )
        done.apply(survey=True)
        return done

    def column(self, sql):
        return {value for (value,) in self.store.database.rows(sql)}

    def left(self):
        return self.column("SELECT id FROM runs WHERE job = 'w'")


@pytest.fixture
def state(tmp_path, any_database):
    state = State(tmp_path, any_database)
    state.save(*map(run, range(1, 51)), *(TaskRun(run_id, "t", 0, "failed") for run_id in range(1, 51)))
    yield state
    state.store.close()


@pytest.mark.parametrize(
    ("limits", "first_left"),
    [
        pytest.param({}, 31, id="old-runs-go-but-for-the-last-20"),
        pytest.param({"age": NOW - 600}, 10, id="age"),
        pytest.param({"age": None, "runs": 25}, 26, id="count"),
        pytest.param({"age": None, "runs": 1}, 31, id="count-below-20"),
        pytest.param({"age": None, "size": 1}, 31, id="size"),
        pytest.param({"age": None, "runs": None, "size": None}, 1, id="no-limits"),
    ],
)
def test_limits(state, limits, first_left):
    assert state.prune(dry_run=True, **limits).runs == first_left - 1 and len(state.left()) == 50
    assert state.prune(**limits).runs == first_left - 1
    assert state.left() == state.column("SELECT run FROM tasks") == set(range(first_left, 51))


@pytest.mark.parametrize(
    ("records", "more", "kept"),
    [
        pytest.param([run(5, state="running", ended=None)], {}, {4, 5}, id="unfinished-and-its-previous-slot"),
        pytest.param([waiting(parent_run=5)], {}, {5}, id="parent"),
        pytest.param([waiting(), TaskRun(99, "t", 0, child=5)], {}, {5}, id="child"),
        pytest.param([waiting(sources={"w/t": 5})], {}, {5}, id="source"),
        pytest.param([run(99, "v", sources={"w/t": 5})], {}, {5}, id="source-of-a-run-that-may-be-retried"),
        pytest.param([waiting(slot=330.0)], {}, {5}, id="outside-need-not-met-yet"),
        pytest.param([run(50, stand_in=5), run(5, stand_in_slot=420.0)], {}, {5, 7}, id="stand-ins"),
        pytest.param([run(5, state="success")], {}, {5}, id="last-success-of-the-job"),
        pytest.param([run(5, slot=1e6)], {}, {5}, id="latest-slot-behind-a-backfill"),
        pytest.param([], {"summaries": {"": Summary("w/t", ended_run=5, success_slot=420.0)}}, {5, 7}, id="summary"),
        pytest.param([], {"notifications": [Notification(5, "failure", 0, ["url"], "", [])]}, {5}, id="unsent-notice"),
        pytest.param([], {"jobs": {"w": JobState("w", 0, 28 * 60, [])}}, {29, 30}, id="beyond-the-cursor"),
        pytest.param(
            [run(n, state="skipped", started=None) for n in LAST_20], {}, set(range(11, 31)), id="crowd-of-skips"
        ),
    ],
)
def test_what_rules_depend_on_is_kept(state, records, more, kept):
    state.save(*records, **more)
    state.prune(size=1, runs=1)
    assert state.left() == LAST_20 | kept


def test_a_run_that_is_retried_after_it_was_picked_stays(state):
    picked = list(delete.past_runs(state.store))[:3]
    state.save(run(1, state="running", ended=None), run(2, ended=NOW))
    assert [each.id for each in delete.remove_runs(state.store, picked)] == [3]


def test_the_size_limit_takes_the_oldest_logs_and_no_more_than_it_must(state):
    for run_id in range(1, 51):
        state.log(run_id, 100_000)
    done = state.prune(age=None, size=4_000_000)
    assert 3_400_000 < done.size() <= 4_000_000
    assert len(state.left()) == 50
    assert set(map(int, os.listdir(state.layout.logs))) == set(range(len(done.trimmed.logs) + 1, 51))


def test_the_largest_scratch_folder_goes_before_any_log_or_record(state):
    state.save(run(60, "v"), run(61, "v", state="running", ended=None))
    for run_id in range(1, 51):
        state.log(run_id)
    for run_id, size in ((1, 10), (60, 3_000_000), (61, 3_000_000)):
        state.scratch(run_id, size)
    for dry_run in (True, False):
        done = state.prune(dry_run=dry_run, age=None, size=2_000_000)
        assert (done.runs, [each.id for each in done.trimmed.scratch], done.trimmed.logs) == (0, [60], [])
        assert done.size() < 1_000_000 and done.freed >= 3_000_000
    assert sorted(os.listdir(state.layout.scratches)) == ["1", "61"] and len(os.listdir(state.layout.logs)) == 50
    assert [were_removed(state.store, state.store.run(each), "scratch") for each in (1, 60)] == [None, "all"]


def test_the_job_with_the_most_logs_loses_its_own(state):
    state.save(run(60, "v"), run(61, "v"))
    database = state.store.database
    for run_id, size in ((1, 1000), (2, 1000), (60, 1_500_000), (61, 1_000_000)):
        if database.is_postgres:
            logs.write(database, (run_id, 0, 1), 0, os.urandom(size))
        else:
            state.log(run_id, size)
    for dry_run in (True, False):
        done = state.prune(dry_run=dry_run, age=None, size=2_000_000)
        assert (done.runs, [each.id for each in done.trimmed.logs]) == (0, [60]) and done.size() < 1_500_000
    for run_id in (1, 2, 60, 61):
        with logs.open_log(database, state.layout, (run_id, 0, 1)) as log:
            assert bool(log.read(1)) == (run_id != 60)


def test_the_log_of_an_unfinished_run_costs_no_record(state):
    state.save(run(60, "v", state="running", ended=None))
    state.log(60, 3_000_000)
    assert state.prune(age=None, size=2_000_000).runs == 0 and os.listdir(state.layout.logs) == ["60"]


@pytest.mark.parametrize("limits", [{}, {"age": None, "runs": 1}, {"age": None, "size": 1}], ids=str)
def test_the_runs_of_a_slot_stay_or_go_together(state, limits):
    state.save(by_hand(51, slot_of=5), by_hand(7, slot_of=6, only=["t"], sources={"w/": 6}))
    state.prune(**limits)
    assert state.left() == {5, *range(32, 52)}


def test_a_slot_that_gains_a_run_after_it_was_picked_stays(state):
    picked = list(delete.past_runs(state.store))[:2]
    state.save(by_hand(51, slot_of=1))
    assert [each.id for each in delete.remove_runs(state.store, picked)] == [2]


@pytest.mark.parametrize(
    ("records", "kept"),
    [
        pytest.param([], {5}, id="failed"),
        pytest.param([run(8, state="missed", started=None)], {5, 8}, id="missed-since"),
        pytest.param([run(8, state="skipped", started=None)], {5}, id="whole-run-skipped-since"),
        pytest.param([by_hand(6, slot_of=5)], {4, 5, 6}, id="skipped-when-run-again"),
    ],
)
def test_the_last_slot_that_did_not_skip_a_task_that_needs_its_previous_is_kept(state, records, kept):
    flow = FLOWS["w"]._replace(tasks={"t": Task("t", run="true", needs_previous=True)})
    state.save(run(50), *records, *(TaskRun(run_id, "t", 0, "skipped") for run_id in range(6, 51)), flow=flow)
    state.prune()
    assert state.left() == LAST_20 | kept


@pytest.mark.parametrize(
    ("limits", "more", "left"),
    [
        pytest.param({}, {"summaries": {"": Summary("w/t", ended_run=50)}}, set(), id="all"),
        pytest.param({"age": NOW - 45 * 60}, {}, set(range(45, 51)), id="by-age"),
        pytest.param({"age": None, "runs": 1, "size": 1}, {}, LAST_20, id="only-by-age"),
        pytest.param({}, {"jobs": {"w": JobState("w", 0, 48 * 60, [])}}, {49, 50}, id="beyond-the-cursor"),
    ],
)
def test_a_deleted_jobs_runs_age_out(state, limits, more, left):
    state.save(**more)
    state.prune(deleted={"w"}, **limits)
    assert state.left() == left


def minutely():
    return FLOWS["w"]._replace(jobs=[Job("w", "w", ["t"], Schedule.parse("* * * * *").to_json())])


def test_pruned_successes_are_remembered_as_ranges(state):
    succeeded = {*range(3, 10), *range(11, 20), 25}
    state.save(*(run(run_id, state="success") for run_id in (*succeeded, 50)), flow=minutely())
    for runs in (45, 35, 20):
        state.prune(age=None, runs=runs)
    pruned = pruned_slots.PrunedSlots(state.store, "w")
    assert {minute for minute in range(60) if pruned.may_have_succeeded(minute * 60.0)} == succeeded
    assert state.column("SELECT count(*) FROM pruned_slots") == {3}


def test_with_too_many_ranges_the_shortest_gaps_are_given_up(state, monkeypatch):
    monkeypatch.setattr(pruned_slots, "MAX_RANGES", 2)
    state.save(*(run(run_id, state="success") for run_id in (1, 3, 20, 22, 24, 50)), flow=minutely())
    state.prune()
    pruned = pruned_slots.PrunedSlots(state.store, "w")
    assert {minute for minute in range(60) if pruned.may_have_succeeded(minute * 60.0)} == {1, 2, 3, *range(20, 25)}


@pytest.mark.parametrize("any_database", ["sqlite"], indirect=True)
def test_space_goes_back_to_the_file_system(state):
    state.save(*(TaskRun(run_id, "big", 1, output="x" * 100_000) for run_id in range(1, 31)))
    state.prune()
    assert sum(disk.file_size(state.layout.database + suffix) for suffix in ("", "-wal")) < 300_000


def test_files_that_a_crash_left_are_removed_and_links_are_not_followed(state, tmp_path):
    def crash(seconds):
        if seconds:
            raise KeyboardInterrupt

    state.log(1)
    (tmp_path / "precious").mkdir(0o755)
    (tmp_path / "precious" / "file").touch()
    os.symlink(tmp_path / "precious", state.layout.scratch(2))
    os.makedirs(state.layout.scratch(3) + "/locked/inner")
    os.symlink(tmp_path / "precious", state.layout.scratch(3) + "/link")
    os.chmod(state.layout.scratch(3) + "/locked", 0o500)
    with pytest.raises(KeyboardInterrupt):
        state.prune(rest=crash)
    assert 1 not in state.left() and os.listdir(state.layout.logs)
    state.prune()
    assert os.listdir(state.layout.logs) == os.listdir(state.layout.scratches) == []
    assert os.listdir(tmp_path / "precious") == ["file"]


def test_what_nothing_refers_to_is_removed(state):
    store = state.store
    store.keep_last_good({"v.yaml": FLOWS["v"]._replace(file="/older.yaml")})
    store.keep_last_good({"v.yaml": FLOWS["v"]})
    state.save(
        run(50, state="running", ended=None, owner="needed"),
        attempts=[EarlierAttempt(run_id, "t", 1, Reason(), 1, 0, 0) for run_id in (1, 49)],
        orders=[
            Order("cancel", 49),
            Order("cancel", 50),
            Order("retry", 48, expires=1e12),
            Order("retry", 47, expires=1),
        ],
        findings={("w/t", term): (0.0, ProbeResult()) for term in ("live()", "edited()")},
    )
    for name in ("needed", "dead"):
        Path(state.layout.owners, name).touch()
        os.utime(Path(state.layout.owners, name), (0, time.time() - DAY))
    state.prune()
    assert state.column("SELECT digest FROM definitions") == set(map(store.digest, FLOWS.values()))
    assert state.column("SELECT run FROM earlier_attempts") == {49}
    assert state.column("SELECT run FROM orders") == {48, 50}
    assert state.column("SELECT term FROM findings") == {"live()"}
    assert os.listdir(state.layout.owners) == ["needed"]


def test_the_clock_is_in_doubt_after_a_leap(state):
    state.save(at=NOW)
    assert not clock_is_in_doubt(state.store, NOW + 29 * DAY) and clock_is_in_doubt(state.store, NOW + 31 * DAY)
    state.store.database.rows("UPDATE counters SET distrusted_until = ?", [NOW + 1])
    assert clock_is_in_doubt(state.store, NOW)


@pytest.mark.parametrize(
    ("text", "size"), [("5GiB", 5 * 2**30), ("1.5 MB", 1_500_000), ("2k", 2000), ("null", None), ("", None)]
)
def test_sizes(text, size):
    assert RetentionLimits.of({"size": text}).size == size


def test_a_network_file_system_is_refused(tmp_path, monkeypatch):
    mounts = tmp_path / "mountinfo"
    mounts.write_text(f"36 35 0:{os.minor(os.stat('/dev').st_dev)} / /dev rw shared:1 - nfs4 server:/export rw\n")
    monkeypatch.setattr(disk, "MOUNTS", str(mounts))
    if os.major(os.stat("/dev").st_dev):
        pytest.skip("needs a folder that is on no block device")
    monkeypatch.setattr(disk, "network_file_system", lambda _, real=disk.network_file_system: real("/dev"))
    with pytest.raises(StoreError, match=r"network file system \(nfs4\)"):
        open_database(Layout(str(tmp_path)))
    assert os.listdir(tmp_path) == ["mountinfo"]
