"""A need finds a task in a run that was made under another of its names."""

from support import wait_for

ETL = "schedule: daily at 02:00\ntasks: {%s: {run: 'true', renamed_from: [%s]}}"
REPORT = "schedule: daily at 03:00\ntasks: {send: {needs: etl/load, run: 'true'}}"


def test_a_need_is_met_by_a_run_from_before_the_rollback(box):
    box.write("etl.yaml", ETL % ("store", "load"))
    box.flowrun("run", "etl", "--slot", "2026-05-04")
    box.write("etl.yaml", ETL % ("load", ""))
    box.write("report.yaml", REPORT)
    assert box.json("run", "report", "--slot", "2026-05-04")["state"] == "success"


def test_a_run_by_hand_follows_a_rename_that_the_scheduler_makes(box, any_database):
    text = "tasks: {t: 'echo began >> trail; until test -e go; do sleep 0.05; done'}"
    old = box.write("old.yaml", text)
    box.flowrun("tick")
    run = box.start("run", "old")
    wait_for(lambda: box.read("trail"))
    box.write("new.yaml", "renamed_from: old\n" + text)
    old.unlink()
    box.write("next.yaml", "tasks: {t: {needs: new/, run: 'true'}}")
    box.flowrun("tick")
    box.write("go", "")
    assert run.wait(20) == 0
    box.flowrun("tick")
    assert [(run["job"], run["state"]) for run in box.history()] == [("next/t", "success"), ("new", "success")]
    assert box.read("trail") == ["began"]


def test_a_backfill_knows_what_succeeded_under_the_former_name(box):
    text, span = "schedule: daily\ntasks: {t: 'true'}", ("--from", "2026-01-01", "--to")
    old = box.write("old.yaml", text)
    box.flowrun("backfill", "old", *span, "2026-01-02")
    old.unlink()
    box.write("new.yaml", "renamed_from: old\n" + text)
    assert [each["slot"][:10] for each in box.json("backfill", "new", *span, "2026-01-03", "--dry-run")] == [
        "2026-01-03"
    ]
