"""A run of some of a job's tasks speaks only for those."""

import pytest
from fake_time import DAY, HOUR, START, Rig

from runner.engine import RunRequest

ETL = "schedule: daily at 2:00\ntasks: {extract: x, load: {needs: extract, run: x}, send: {needs: load, run: x}}"


def report(need):
    return f"schedule: daily at 8:00\ntasks: {{t: {{needs: {need}, run: x}}}}"


def run_etl(rig, only, hours=2, cause="hand"):
    etl = rig.catalog.workflows["etl"]
    rig.send(RunRequest(etl, etl.jobs[0], only, slot=START + hours * HOUR, cause=cause))
    rig.until(rig.simulation.now - START + 1)


@pytest.mark.parametrize(
    ("need", "partial_runs", "state"),
    [
        pytest.param("etl/", [["extract"]], "failed", id="another-task-ran"),
        pytest.param("etl/load", [["extract"]], "failed", id="the-failed-task-stays-failed"),
        pytest.param("etl/", [["load"]], "failed", id="a-blocked-task-is-left"),
        pytest.param("etl/load", [["load"], ["extract"]], "success", id="the-task-was-repaired"),
        pytest.param("etl/", [["load"], ["send"]], "success", id="all-were-repaired"),
        pytest.param("etl/extract", [["load"]], "success", id="an-earlier-success-stays"),
    ],
)
def test_after_a_failure(box, need, partial_runs, state):
    rig = Rig(box, report(need), etl=ETL, codes={"load": 1}).until(3 * HOUR)
    rig.codes.clear()
    for only in partial_runs:
        run_etl(rig, only)
    assert rig.until(9 * HOUR).runs("w")[0].state == state


def test_a_partial_failure_after_a_success_fails_the_workflow(box):
    rig = Rig(box, report("etl/"), etl=ETL).until(3 * HOUR)
    rig.codes["load"] = 1
    run_etl(rig, ["load"])
    assert rig.until(9 * HOUR).runs("w")[0].state == "failed"


@pytest.mark.parametrize(("codes", "state"), [({"load": 1}, "failed"), ({}, "success")])
@pytest.mark.parametrize("need", ["etl/", "etl/load"])
def test_one_between_slots_hides_no_slot(box, need, codes, state):
    rig = Rig(box, report(need), etl=ETL, codes=codes).until(6 * HOUR)
    run_etl(rig, ["extract"], hours=5)
    assert rig.until(9 * HOUR).runs("w")[0].state == state


def test_one_ahead_of_its_slot_neither_takes_the_slot_nor_meets_a_need(box):
    rig = Rig(box, report("etl/"), etl=ETL.replace("daily at 2:00", "{at: '08:00', jitter: 50m}"), codes={"send": 1})
    run_etl(rig, ["extract"], hours=8)
    assert [run.state for run in rig.until(DAY).runs()] == ["success", "failed", "failed"]


def test_one_does_not_undo_a_whole_run_of_a_coming_slot(box):
    rig = Rig(box, etl=ETL)
    run_etl(rig, None)
    run_etl(rig, ["extract"])
    assert [run.cause for run in rig.until(3 * HOUR).runs()] == ["hand", "hand"]


def test_a_backfill_of_an_older_slot_meets_no_need_of_a_manual_run(box):
    rig = Rig(box, report("etl/"), etl=ETL, codes={"load": 1}).until(3 * HOUR)
    rig.codes.clear()
    run_etl(rig, None, hours=-22, cause="backfill")
    assert rig.run_manually(seconds=1).state == "failed"
