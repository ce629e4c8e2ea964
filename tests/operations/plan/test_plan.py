from datetime import UTC, datetime

from support import epoch, task_states, wait_for


def test_a_plan_follows_the_clock_change_and_touches_nothing(box):
    box.write("w.yaml", 'schedule: "30 2 * * *"\ntimezone: Europe/Berlin\ntasks: {t: touch ran}')
    runs = box.json("plan", "--from", "2027-03-27T02:30", "--to", "2027-03-29T02:30")["runs"]
    assert [run["slot"] for run in runs] == ["2027-03-28T03:00:00+02:00", "2027-03-29T02:30:00+02:00"]
    assert not box.state.exists() and not (box.folder / "ran").exists()


def test_a_job_with_no_slot_in_the_next_day_shows_its_first(box):
    box.write("w.yaml", 'schedule: "0 0 1 6 *"\ntasks: {t: x}')
    assert [run["slot"] for run in box.json("plan", "--from", "2027-01-01")["runs"]] == ["2027-06-01T00:00:00+00:00"]


def test_tasks_take_their_usual_time_so_overlaps_show(box):
    box.write("w.yaml", 'schedule: "* * * * * *"\ntasks: {t: sleep 1.1}')
    box.flowrun("run", "w")
    plan = box.json("plan", "--for", "2s")
    first, second = plan["runs"]
    assert epoch(first["ended"]) - epoch(first["started"]) > 1
    assert second["state"] == "skipped" and "skipped" in plan["warnings"][0]


def test_a_plan_past_the_limit_is_refused(box):
    box.write("w.yaml", 'schedule: "* * * * * *"\ntasks: {t: x}')
    assert "--for" in box.flowrun("plan", "--for", "365d", status=2).stderr


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def test_plan_and_up_give_the_same_runs(box):
    box.write("ingest.yaml", 'schedule: "*/2 * * * * *"\ntasks: {pull: "true", check: {needs: pull, run: "false"}}')
    box.write(
        "report.yaml",
        """
        schedule: "1/2 * * * * *"
        tasks:
          write: {needs: ingest/pull, run: "true"}
          send: {needs: [write, ingest/check], run: "true"}
        """,
    )
    box.write("alarm.yaml", "when: after_failure('ingest/check')\ntasks: {ring: 'true'}")
    up = box.start("up")
    wait_for(lambda: sum(run["ended"] is not None for run in box.history("report")) >= 3)
    up.terminate()
    up.wait(20)
    history = box.history()
    first = min(epoch(run["slot"]) for run in history if run["job"] == "ingest")
    span = ("--from", stamp(first - 0.5), "--to", stamp(first + 3.5))
    planned = box.json("plan", *span, "--fail", "ingest/check", "--state", box.root / "unused")["runs"]

    def gist(runs):
        return sorted((run["job"], run["slot"], run["state"], task_states(run)) for run in runs)

    assert len(planned) == 6
    assert gist(planned) == gist(run for run in history if first <= epoch(run["slot"]) <= first + 3.5)


def test_a_plan_goes_on_from_the_stored_state_under_a_new_name(box):
    once = "when: every('1000d')\ntasks: {t: 'true'}\n"
    box.write("old.yaml", once)
    assert len(box.json("plan", "--for", "1h")["runs"]) == 1
    box.start("up")
    wait_for(lambda: [run for run in box.history() if run["ended"]])
    box.stop_everything()
    (box.folder / "old.yaml").unlink()
    box.write("new.yaml", once + "renamed_from: old")
    assert box.json("plan", "--for", "1h")["runs"] == []
    assert [run["id"] for run in box.json("plan", "--for", "1001d")["runs"]] == ["2"]
    assert len(box.json("plan", "--from", "2020-01-01", "--for", "1h")["runs"]) == 1
    assert [run["workflow"] for run in box.history()] == ["old"]


def test_slots_before_a_later_start_are_taken_to_succeed_once_a_scheduler_has_seen_their_job(box):
    box.write("a.yaml", 'schedule: "0 2 * * *"\ntasks: {t: "true"}')
    box.write("b.yaml", 'schedule: "0 8 * * *"\ntasks: {t: {needs: a/t, run: "true"}}')
    morning = ("plan", "b", "--from", "2090-01-01T05:00", "--for", "6h")
    assert [run["state"] for run in box.json(*morning)["runs"]] == ["failed"]
    box.flowrun("up", "--for", "100ms")
    assert [run["state"] for run in box.json(*morning)["runs"]] == ["success"]


def test_a_run_that_is_under_way_ends_in_the_plan_and_sets_off_what_follows(box):
    box.write("a.yaml", "when: every('1000d')\ntasks: {t: 'touch began; until test -e done; do sleep 0.05; done'}")
    box.write("b.yaml", "when: after_success('a/')\ntasks: {t: 'true'}")
    box.start("up")
    wait_for((box.folder / "began").exists)
    try:
        (run,) = box.json("plan", "--takes", "a/t=1h")["runs"]
        assert run["job"] == "b" and abs(epoch(run["started"]) - epoch(box.history("a")[0]["started"]) - 3600) < 1
        later = stamp(epoch(run["started"]) + 86400)
        assert box.json("plan", "--from", later, "--for", "1h", "--takes", "a/t=1h")["runs"] == []
    finally:
        box.write("done", "")
