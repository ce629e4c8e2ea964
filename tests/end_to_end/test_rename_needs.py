"""A need finds a task in a run that was made under another of its names."""

ETL = "schedule: daily at 02:00\ntasks: {%s: {run: 'true', renamed_from: [%s]}}"
REPORT = "schedule: daily at 03:00\ntasks: {send: {needs: etl/load, run: 'true'}}"


def test_a_need_is_met_by_a_run_from_before_the_rollback(box):
    box.write("etl.yaml", ETL % ("store", "load"))
    box.flowrun("run", "etl", "--slot", "2026-05-04")
    box.write("etl.yaml", ETL % ("load", ""))
    box.write("report.yaml", REPORT)
    assert box.json("run", "report", "--slot", "2026-05-04")["state"] == "success"
