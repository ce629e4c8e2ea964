from support import epoch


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
