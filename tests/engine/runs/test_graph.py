import pytest
from fake_time import START, Rig, starts, states

from runner.engine import Cancellation, Shutdown
from runner.model.launch import Ended, NeverBegan

NEEDS = """
    tasks:
      ok: x
      ok2: x
      bad: x
      bad2: x
      allowed: {run: x, allow_failure: true}
      skip: {run: x, needs: ok, upon: any_failure}
      blocked: {run: x, needs: bad}
      it: {run: x, needs: [%s], upon: %s}
"""


@pytest.mark.parametrize(
    ("upon", "needs", "expected"),
    [
        ("all_success", "ok, allowed", "success"),
        ("all_success", "ok, bad", "blocked"),
        ("all_success", "ok, blocked", "blocked"),
        ("all_success", "ok, skip", "skipped"),
        ("any_success", "ok, bad", "success"),
        ("any_success", "skip, bad", "blocked"),
        ("any_success", "skip", "skipped"),
        ("all_failure", "bad, blocked", "success"),
        ("all_failure", "bad, ok", "skipped"),
        ("all_failure", "bad, skip", "skipped"),
        ("any_failure", "ok, bad", "success"),
        ("any_failure", "ok, allowed", "skipped"),
        ("all_done", "ok, bad, skip", "success"),
        ("any_done", "bad", "success"),
        ("none_failed", "ok, skip", "success"),
        ("none_failed", "skip, bad", "blocked"),
    ],
)
def test_upon(box, upon, needs, expected):
    run = Rig(box, NEEDS % (needs, upon), codes={"bad": 1, "bad2": 1, "allowed": 1}).run_manually()
    assert states(run)["it"] == expected
    assert all(task.reason for task in run.tasks.values())


@pytest.mark.parametrize(("upon", "start"), [("any_success", 1), ("any_done", 1), ("all_done", 5), ("none_failed", 5)])
def test_any_starts_on_the_first_need_and_all_on_the_last(box, upon, start):
    text = f"tasks: {{a: x, b: x, c: {{run: x, needs: [a, b], upon: {upon}}}}}"
    assert starts(Rig(box, text, takes={"a": 1, "b": 5}).run_manually())["c"] == start


def test_a_failure_fails_the_run_though_cleanup_succeeds(box):
    text = "tasks: {a: x, b: {run: x, needs: a}, tidy: {run: x, needs: b, upon: all_done}, other: x}"
    run = Rig(box, text, codes={"a": 3}).run_manually()
    assert states(run) == {"a": "failed", "b": "blocked", "tidy": "success", "other": "success"}
    assert (run.state, run.reason) == ("failed", "'a' failed: exit code 3")
    assert run.tasks["b"].reason == "it needs 'a', which failed"


def test_a_failure_runs_down_a_chain_longer_than_the_stack(box):
    text = "tasks:\n  t0: x\n" + "".join(f"  t{n}: {{run: x, needs: t{n - 1}}}\n" for n in range(1, 3000))
    assert states(Rig(box, text, codes={"t0": 1}).run_manually())["t2999"] == "blocked"


@pytest.mark.parametrize(
    ("retry", "codes", "attempts", "last_start", "state"),
    [
        pytest.param("2", 1, 3, 20, "failed", id="ten-seconds-apart"),
        pytest.param("5", [1, 0], 2, 10, "success", id="stops-at-success"),
        pytest.param("{times: 3, delay: 1s, backoff: 3}", 1, 4, 13, "failed", id="backoff"),
        pytest.param("{times: 3, delay: 1s, backoff: 3, max_delay: 4s}", 1, 4, 8, "failed", id="max-delay"),
        pytest.param("{times: 3, exit_codes: 75}", [75, 2], 2, 10, "failed", id="only-listed-codes"),
    ],
)
def test_retry(box, retry, codes, attempts, last_start, state):
    task = Rig(box, f"tasks: {{t: {{run: x, retry: {retry}}}}}", codes={"t": codes}).run_manually().tasks["t"]
    assert (task.attempts, task.started - START, task.state) == (attempts, last_start, state)


def test_a_timeout_fails_the_attempt_and_is_retried(box):
    task = Rig(box, "tasks: {t: {run: x, timeout: 5s, retry: 1}}", takes={"t": 60}).run_manually().tasks["t"]
    assert (task.state, task.attempts, task.ended - START) == ("failed", 2, 20)
    assert "timed out after 5s" in task.reason


def test_a_run_timeout_fails_what_runs_and_cancels_the_rest(box):
    run = Rig(box, "timeout: 1m\ntasks: {a: {run: x, retry: 9}, b: {run: x, needs: a}}", takes={"a": 99}).run_manually()
    assert (run.state, run.ended - START, states(run)) == ("failed", 60, {"a": "failed", "b": "cancelled"})


def test_cancelling_ends_running_waiting_and_pending_tasks(box):
    rig = Rig(box, "tasks: {a: x, b: x, c: {run: x, needs: a, upon: all_done}}", takes={"a": 9}, jobs=1)
    run = rig.run_manually(seconds=1)
    rig.send(Cancellation(run.id, "enough")).until(2)
    assert (run.state, run.reason, set(states(run).values())) == ("cancelled", "enough", {"cancelled"})


def test_a_stale_completion_is_ignored(box):
    rig = Rig(box, "tasks: {t: {run: x, retry: {times: 1, delay: 0s}}}", takes={"t": 5}, codes={"t": [1, 0]})
    run = rig.run_manually(seconds=6)
    rig.send(Ended(f"{run.id}.0.1", START + 6, 0))
    assert states(run) == {"t": "running"}


def test_an_attempt_that_never_began_is_simply_started(box):
    rig = Rig(box, "tasks: {t: x}", takes={"t": 5})
    task = rig.run_manually(seconds=1).tasks["t"]
    rig.send(NeverBegan(task.attempt_id)).until(20)
    assert (task.state, task.attempts) == ("success", 1)


def test_stopping_starts_nothing_and_an_interrupted_task_follows_retry(box):
    rig = Rig(box, "tasks: {a: x, b: {run: x, needs: a}, c: {run: x, retry: 1}}", takes={"a": 2, "c": 99})
    run = rig.run_manually(seconds=1)
    rig.send(Shutdown()).until(30).send(Shutdown(interrupt=True)).until(99)
    assert (run.state, states(run)) == ("running", {"a": "success", "b": "waiting", "c": "waiting"})
    assert run.tasks["c"].attempts == 1
