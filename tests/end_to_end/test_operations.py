"""The commands of daily operations, with and without a running scheduler."""

import json
import os
import shlex
import time

import pytest
from support import task_of, task_states, wait_for

NIGHTLY = 'schedule: "0 2 * * *"\n'
GATED = "tasks: {a: 'true', publish: {needs: a, approval: Figures checked?, run: echo x >> ran}}"
DAYS = ("--from", "2026-03-01", "--to", "2026-03-03")


def start_up(box):
    box.start("up")
    wait_for(lambda: box.json("status", status=None)["scheduler"])


@pytest.fixture(params=["alone", "beside-up"])
def project(request, box):
    """Writes the workflows, and then starts a scheduler if the case has one."""

    def write(**files):
        for name, text in files.items():
            box.write(f"{name}.yaml", text)
        if request.param == "beside-up":
            start_up(box)

    return write


def tick(box, now, *more, status=0):
    done = box.flowrun("tick", "--now", now, *more, status=status)
    return done.stdout + done.stderr


def test_run_takes_parameters_tasks_and_a_slot(box, project):
    project(w=NIGHTLY + "params: {n: 1}\ntasks: {a: exit 1, b: {run: 'echo $n $FLOWRUN_SLOT', output: text}}")
    run = box.json("run", "w", "-p", "n=5", "-t", "b", "--slot", "2026-03-01")
    assert run["params"] == {"n": 5} and task_states(run) == {"b": "success"}
    assert task_of(run, "b")["output"] == "5 2026-03-01T02:00:00+00:00"
    assert box.json("show", run["id"]) == run


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        pytest.param("run w -p n", "NAME=VALUE", id="parameter-without-value"),
        pytest.param("run w -p n=1 -p n=2", "twice", id="parameter-twice"),
        pytest.param("run w -t b", "no task 'b'", id="unknown-task"),
        pytest.param("run w --detach -j 2", "--detach", id="detached-with-jobs"),
        pytest.param("cancel 9", "no run 9", id="cancel-nothing"),
        pytest.param("approve 9 a", "no run 9", id="approve-nothing"),
        pytest.param("retry w", "has not run", id="retry-nothing"),
        pytest.param("pause x", "no workflow 'x'", id="pause-nothing"),
        pytest.param("backfill w --from 2026-03-02 --to 2026-03-01", "before", id="backwards-range"),
        pytest.param("tick --now soon", "--now", id="not-a-time"),
    ],
)
def test_bad_input_names_its_cause(box, arguments, words):
    box.write("w.yaml", NIGHTLY + "params: {n: 1}\ntasks: {a: 'true'}")
    assert words in box.flowrun(*arguments.split(), status=2).stderr


@pytest.mark.parametrize("scheduler", ["up", "tick"])
def test_a_detached_run_is_left_to_the_scheduler(box, scheduler):
    box.write("w.yaml", "tasks: {t: echo hello}")
    assert box.flowrun("run", "w", "--detach").stdout == "1\n"
    assert box.json("show", 1)["state"] == "queued"
    box.start(scheduler)
    assert box.flowrun("logs", 1, "t", "-f").stdout == "hello\n"


def test_tick_is_quiet_unless_something_is_due(box):
    box.write("w.yaml", NIGHTLY + "tasks: {t: exit 3}")
    tick(box, "2026-03-01T01:00")
    assert tick(box, "2026-03-01T01:01") == ""
    assert "exit code 3" in tick(box, "2026-03-01T02:00:05", status=1)
    assert tick(box, "2026-03-01T02:00:30") == ""
    assert [run["state"] for run in box.json("tick", "--now", "2026-03-02T02:00", status=1)] == ["failed"]


def test_tick_gives_way_to_up(box):
    box.write("w.yaml", "tasks: {t: 'true'}")
    start_up(box)
    done = box.flowrun("tick")
    assert done.stdout + done.stderr == "" and box.json("status")["scheduler"]["command"] == "up"


@pytest.mark.parametrize(
    ("rule", "age", "status"),
    [
        pytest.param("{once: 2099-01-01}", 0, 0, id="just-now"),
        pytest.param("{once: 2099-01-01}", 1800, 0, id="a-while-ago-with-nothing-due"),
        pytest.param("{once: 2099-01-01}", 7200, 1, id="long-ago"),
        pytest.param("daily", 1800, 1, id="a-while-ago-with-a-slot-overdue"),
    ],
)
def test_status_counts_a_recent_tick(box, rule, age, status):
    box.write("w.yaml", f"schedule: {rule}\ntasks: {{t: 'true'}}")
    tick(box, "2020-01-01T12:00")
    os.utime(box.state / "scheduler.lock", (time.time() - age,) * 2)
    assert box.json("status", status=status)["healthy"] is (status == 0)


def test_a_late_run_is_unhealthy(box):
    box.write("w.yaml", NIGHTLY + "notify: {to: 'json://127.0.0.1:9', events: success, late: 1h}\n" + GATED)
    tick(box, "2020-01-01T02:00:05")
    status = box.json("status", status=1)
    assert status["late"] == ["1"] and status["complaints"] == ["run 1 of 'w' is late"]


def test_an_approval_shows_its_command_everywhere(box, project):
    project(w=GATED)
    with open(box.root / "said", "w") as said:
        run = box.start("run", "w", stderr=said)
    command = "flowrun approve 1 publish"
    wait_for(lambda: command in (box.root / "said").read_text())
    for question in (["status"], ["show", 1], ["why", "w"]):
        answer = box.flowrun(*question, status=None).stdout
        assert command in answer and "Figures checked?" in answer
    assert not box.read("ran")
    box.flowrun(*shlex.split(command)[1:])
    assert run.wait(20) == 0 and box.read("ran") == ["x"]


def test_ticks_mention_an_approval_once_and_go_on_after_it(box):
    box.write("w.yaml", NIGHTLY + GATED)
    assert "flowrun approve 1 publish" in tick(box, "2026-03-01T02:00:05")
    assert tick(box, "2026-03-01T02:01") == ""
    box.flowrun("approve", "w", "publish")
    tick(box, "2026-03-01T02:02")
    assert box.json("show", 1)["state"] == "success"


def test_cancel_reaches_a_child(box, project):
    project(w="tasks: {t: {workflow: child}}", child="tasks: {t: touch began; sleep 60}")
    run = box.start("run", "w")
    wait_for((box.folder / "began").exists)
    assert box.json("cancel", 1)["state"] == "cancelled"
    assert run.wait(20) == 1 and box.json("show", 2)["state"] == "cancelled"


def test_cancel_needs_no_owner(box):
    box.write("w.yaml", NIGHTLY + GATED)
    tick(box, "2026-03-01T02:00:05")
    assert box.json("cancel", "w")["state"] == "cancelled"


def test_pause_is_known_to_every_answer(box, project):
    project(w=NIGHTLY + "tasks: {t: 'true'}")
    assert box.json("pause", "w") == {"paused": True, "changed": ["w"]}
    assert "already" in box.flowrun("pause", "w").stdout
    assert "paused" in box.flowrun("list").stdout and box.json("list")[0]["next"] is None
    assert box.json("status", status=None)["paused"] == ["w"] and box.json("plan")["runs"] == []
    assert "flowrun resume w" in box.flowrun("why", "w").stdout
    assert "paused" in box.json("why", "w", "--at", "2099-01-01T03:00")["headline"]
    assert box.json("resume", "w")["changed"] == ["w"] and len(box.json("plan")["runs"]) == 1


def test_up_fires_only_after_a_resume(box):
    box.write("w.yaml", 'schedule: "* * * * * *"\ncatchup: all\ntasks: {t: "true"}')
    box.flowrun("pause", "w")
    box.flowrun("up", "--for", "1100ms")
    start_up(box)
    assert box.history() == []
    box.flowrun("resume", "w")
    assert all(run["cause"] == "schedule" for run in wait_for(box.history))


def test_retry_redoes_only_the_items_that_failed(box, project):
    project(
        w="tasks: {each: {foreach: [a, b, c], run: 'echo $FLOWRUN_ITEM | tee -a ran; [ -e ok -o $FLOWRUN_ITEM != b ]'}}"
    )
    assert "flowrun logs 1 each/1" in box.flowrun("run", "w", status=1).stdout
    shown = box.flowrun("show", 1).stdout
    assert "each/1" in shown and "each/0" not in shown and "2 success" in shown and "show 1 --items" in shown
    assert "each/0" in box.flowrun("show", 1, "--items").stdout and "'each/1'" in box.flowrun("why", "w").stdout
    assert box.flowrun("logs", 1, "each").stdout == "each/0 │ a\neach/1 │ b\neach/2 │ c\n"
    assert box.flowrun("logs", 1, "each/2").stdout == "c\n"
    box.write("ok", "")
    done = box.flowrun("retry", 1, "--json")
    [each] = json.loads(done.stdout)["tasks"]
    assert [(item["item"], item["attempts"]) for item in each["items"]] == [("a", 1), ("b", 2), ("c", 1)]
    assert sorted(box.read("ran")) == ["a", "b", "b", "c"] and "each/0" not in done.stderr


def test_retry_from_a_task_and_with_todays_file(box):
    box.write("w.yaml", "tasks: {a: echo a >> ran, b: {needs: a, run: exit 1}}")
    box.flowrun("run", "w", status=1)
    box.write("w.yaml", "tasks: {a: echo a >> ran, b: {needs: a, run: echo b >> ran}}")
    box.flowrun("retry", 1, status=1)
    box.flowrun("retry", 1, "--latest")
    box.flowrun("retry", 1, "--from", "a")
    assert box.read("ran") == ["a", "b", "a", "b"]


def test_retry_reopens_the_runs_that_were_blocked(box):
    box.write("a.yaml", NIGHTLY + "tasks: {t: test -e ok}")
    box.write("b.yaml", NIGHTLY + "tasks: {t: {needs: a/t, run: echo second}}")
    tick(box, "2026-03-01T02:00:05", status=1)
    box.write("ok", "")
    done = box.flowrun("retry", "a", "--json")
    [reopened] = json.loads(done.stdout)["reopened"]
    assert reopened["state"] == "success" and f"#{reopened['id']} t │ second" in done.stderr


def test_backfill_runs_what_has_not_succeeded(box, project):
    project(w=NIGHTLY + "tasks: {t: 'echo $FLOWRUN_DATE >> ran; test -e ok -o $FLOWRUN_DATE != 2026-03-02'}")
    assert len(box.json("backfill", "w", *DAYS, "--dry-run")) == 3 and not box.read("ran")
    assert "2 success, 1 failed" in box.flowrun("backfill", "w", *DAYS, status=1).stdout
    box.write("ok", "")
    assert [run["slot"] for run in box.json("backfill", "w", *DAYS)] == ["2026-03-02T02:00:00+00:00"]
    assert box.json("backfill", "w", *DAYS) == []
    box.flowrun("backfill", "w", *DAYS, "--rerun")
    assert [line[-1] for line in box.read("ran")] == list("1232123")


def test_a_child_is_told_apart_and_leads_to_its_logs(box):
    box.write("w.yaml", "tasks: {t: {workflow: child}}")
    box.write("child.yaml", "tasks: {t: echo inside; exit 1}")
    assert "#2 t │ inside" in box.flowrun("run", "w", status=1).stdout
    assert task_of(box.json("show", 1), "t")["child"] == "2" and box.json("show", 2)["parent"] == "1"
    assert box.flowrun("logs", 1, "t").stdout == "#2 t │ inside\n"
    assert "flowrun show 2" in box.flowrun("show", 1).stdout and "'child', run 2" in box.flowrun("why", "w").stdout


@pytest.mark.parametrize("action", ["run: exit 1", "run: 'true'", "workflow: child"])
def test_many_items_do_not_flood_the_display(box, action):
    box.write("child.yaml", "tasks: {t: {}}")
    box.write("w.yaml", f"tasks: {{each: {{foreach: {list(range(200))}, {action}}}}}")
    done = box.flowrun("run", "w", status=None)
    assert "200 items" in done.stderr and len((done.stdout + done.stderr).splitlines()) < 70


def test_who_holds_a_pool(box):
    pooled = "tasks: {t: {pool: db, run: sleep 60}}"
    for name, text in {"flowrun": "pools: {db: 1}", "a": pooled, "b": pooled}.items():
        box.write(f"{name}.yaml", text)
    box.start("run", "a")
    pools = wait_for(lambda: box.json("status", status=None)["pools"])
    assert pools == [{"name": "db", "size": 1, "holders": [{"run": "1", "job": "a", "tasks": ["t"], "places": 1}]}]
    box.start("run", "b")
    wait_for(lambda: "run 1 of 'a' uses 1" in box.flowrun("why", "b").stdout)


def test_a_secret_output_is_never_shown(box):
    box.write("w.yaml", "tasks: {key: {run: echo hunter$((1+1))222, output: secret}, t: {needs: key, approval: go}}")
    box.flowrun("run", "w", "--detach")
    box.flowrun("tick")
    assert task_of(box.json("show", 1), "key")["output"] == "***"
    assert "hunter2222" not in box.flowrun("show", 1).stdout + json.dumps(box.history())


def test_no_log_is_offered_for_a_task_that_never_launched(box):
    box.write("w.yaml", "tasks: {t: {secrets: NOT_SET_ANYWHERE, run: echo x}}")
    assert "flowrun logs" not in box.flowrun("run", "w", status=1).stdout + box.flowrun("show", 1).stdout


def test_a_queue_is_mentioned_once(box):
    box.write("w.yaml", "defaults: {queue: gpu}\ntasks: {a: 'true', b: 'true'}")
    assert box.flowrun("run", "w").stderr.count("run locally") == 1
