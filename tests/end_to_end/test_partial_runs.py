from support import wait_for

ETL = """
    schedule: daily at 02:00
    tasks:
      extract: 'true'
      load: {needs: extract, run: test -e fixed}
"""
SLOT = ("--slot", "2026-05-04")


def failing(box):
    return [run["id"] for run in box.json("status", status=None)["failing"]]


def test_a_failure_outlasts_a_run_of_other_tasks(box, any_database):
    box.write("etl.yaml", ETL)
    box.write("report.yaml", "schedule: daily at 03:00\ntasks: {send: {needs: etl/, run: touch sent}}")
    failed = box.json("run", "etl", *SLOT, status=1)["id"]
    blocked = box.json("run", "report", *SLOT, status=1)["id"]
    assert "retry" not in box.flowrun("run", "etl", "-t", "extract", *SLOT).stdout
    assert failing(box) == [failed, blocked]
    assert "failed" in box.json("why", "etl", "--at", "2026-05-04T12:00")["headline"]
    box.flowrun("run", "report", *SLOT, status=1)

    box.write("fixed", "")
    box.flowrun("run", "etl", "-t", "load", "--slot", "2026-05-01")
    assert failed in failing(box)
    box.flowrun("run", "etl", "-t", "load", *SLOT)
    box.flowrun("run", "report", *SLOT)
    assert failing(box) == []


def test_why_names_no_need_that_was_left_out(box):
    box.write("w.yaml", "schedule: yearly\ntasks: {a: 'true', b: {needs: a, when: file_exists('no'), run: 'true'}}")
    box.start("run", "w", "-t", "b", "--slot", "2026-01-01")
    wait_for(lambda: "file_exists" in box.json("why", "w")["headline"])
    told = box.flowrun("why", "w").stdout
    assert "needs 'a'" not in told and "no file matches" in told


def test_why_does_not_take_a_partial_run_for_another_tasks(box):
    box.write("w.yaml", "tasks: {a: 'true', b: sleep 60}")
    box.start("run", "w", "-t", "b")
    wait_for(lambda: "running" in box.json("why", "w/b")["headline"])
    assert "run 1" not in box.json("why", "w/a")["headline"]
