from fake_time import MINUTE, START, Rig, starts

FOUR = "tasks: {a: x, b: x, c: x, d: x}"
TEN_SECONDS = dict.fromkeys("abcd", 10)


def test_jobs_caps_running_tasks(box):
    assert starts(Rig(box, FOUR, takes=TEN_SECONDS, jobs=3).run_manually()) == {"a": 0, "b": 0, "c": 0, "d": 10}


def test_max_parallel_caps_a_run_and_says_so(box):
    rig = Rig(box, "max_parallel: 2\n" + FOUR, takes=TEN_SECONDS)
    run = rig.run_manually(seconds=1)
    assert run.tasks["c"].reason == "waiting: 2 tasks are already running (max_parallel: 2)"
    rig.until(MINUTE)
    assert starts(run) == {"a": 0, "b": 0, "c": 10, "d": 10}


def test_a_task_that_waits_to_retry_holds_no_capacity(box):
    run = Rig(box, "tasks: {a: {run: x, retry: 1}, b: x}", codes={"a": 1}, takes={"a": 1}, jobs=1).run_manually()
    assert starts(run)["b"] == 1


def test_a_wide_run_cannot_starve_another_workflows_slot(box):
    wide = "tasks:\n" + "".join(f"  t{n}: x\n" for n in range(100))
    takes = {f"t{n}": 25 for n in range(100)}
    rig = Rig(box, wide, small='schedule: "1 * * * *"\ntasks: {t: x}', takes=takes, jobs=2)
    rig.run_manually(seconds=2 * MINUTE)
    assert rig.runs("small")[0].tasks["t"].started - START == 75


def test_an_unserved_queue_holds_up_no_other_work(box):
    rig = Rig(
        box,
        "tasks: {a: {run: x, queue: gpu}, b: {run: x, queue: gpu}, c: x}",
        takes={"a": 600},
        jobs=1,
        has_workers=True,
    )
    assert starts(rig.run_manually()) == {"a": 0, "b": 600, "c": 0}
