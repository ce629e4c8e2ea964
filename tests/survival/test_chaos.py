"""Kill the scheduler and its supervisors at random under load, then compare what tasks did with what is stored.

CHAOS_KILLS=500 is the long mode, and CHAOS_SEED picks other moments.
"""

import os
import random
import signal
import time
from collections import Counter, defaultdict

import pytest
from support import wait_for

from runner.execution.locks import is_locked

KILLS = int(os.environ.get("CHAOS_KILLS", 6))
SEED = int(os.environ.get("CHAOS_SEED", 1))

# All tasks append to one file, so its order is the order in which things happened.
STEP = """
    note() { echo "$1 $FLOWRUN_RUN_ID $FLOWRUN_TASK $FLOWRUN_ATTEMPT $$" >> trace; }
    note start
    (for _ in $(seq "$1"); do sleep 0.1; note alive; done) &
    wait $!
    [ "$FLOWRUN_ATTEMPT" -ge "${2:-1}" ] || exit 3
    note done
"""
CALL = """
    import os, time

    def note(what):
        who = " ".join(os.environ[f"FLOWRUN_{name}"] for name in ("RUN_ID", "TASK", "ATTEMPT"))
        with open("trace", "a") as trace:
            trace.write(f"{what} {who} {os.getpid()}\\n")

    def step(beats):
        note("start")
        for _ in range(beats):
            time.sleep(0.1)
            note("alive")
        note("done")
"""
EVERY_SECOND = "schedule: every 1s\ncatchup: all\n"
RETRYING = "defaults: {retry: {times: 100, delay: 0}}\n"
WORKFLOWS = {
    "chain": f"""{RETRYING}overlap: allow\ntasks:
      first: sh step.sh 0
      second: {{needs: first, call: "steps:step", args: [2]}}
      third: {{needs: second, run: sh step.sh 1 2}}
    """,
    "slow": f"""{RETRYING}overlap: allow\ntasks:
      shell: sh step.sh 6
      python: {{call: "steps:step", args: [6]}}
    """,
    "pooled": f"{RETRYING}overlap: allow\ntasks: {{alone: {{run: sh step.sh 1, pool: one}}}}",
    "fragile": "tasks: {once: sh step.sh 1}",
}
NEEDS = {"second": "first", "third": "second"}


@pytest.mark.timeout(120 + 3 * KILLS)
def test_nothing_is_doubled_stuck_or_orphaned(site):
    site.write("step.sh", STEP)
    site.write("steps.py", CALL)
    site.write("flowrun.yaml", "pools: {one: 1}")
    for name, text in WORKFLOWS.items():
        site.write(f"{name}.yaml", EVERY_SECOND + text)
    with open(site.root / "errors", "ab") as errors:
        up, kills = wreak_havoc(site, errors)
    calm = time.time()
    wait_for(lambda: is_caught_up(site, calm), 60 + KILLS)
    for name in WORKFLOWS:
        site.flowrun("pause", name)
    wait_for(lambda: not site.rows("SELECT 1 FROM runs WHERE ended IS NULL"), 60)
    up.terminate()
    assert up.wait(30) == 0

    assert "Traceback" not in (site.root / "errors").read_text()
    assert site.rows("PRAGMA integrity_check") == [("ok",)]
    trace = [(what, int(run), task, int(n)) for what, run, task, n, _ in map(str.split, site.read("trace"))]
    check_slots(site, calm)
    check_order(trace)
    check_outcomes(site, trace)
    check_leftovers(site)
    reasons = site.rows("SELECT reason FROM earlier_attempts UNION ALL SELECT reason FROM tasks")
    lost = sum("lost" in reason for (reason,) in reasons)
    print(f"{dict(kills)}: {len(site.rows('SELECT 1 FROM runs'))} runs, {len(reasons)} attempts, {lost} lost")


def wreak_havoc(site, errors):
    chance, kills = random.Random(SEED), Counter()
    up = site.start("up", stderr=errors)
    wait_for(lambda: site.read("trace"))
    while kills.total() < KILLS:
        time.sleep(chance.uniform(0, 0.9))
        assert up.poll() is None, (site.root / "errors").read_text()
        victim = chance.choice(["scheduler", "supervisor", "both"])
        supervisors = [] if victim == "scheduler" else site.supervisors()
        if victim != "scheduler" and not supervisors:
            continue
        kills[victim] += 1
        site.kill(chance.sample(supervisors, chance.randint(1, len(supervisors))) if supervisors else [])
        if victim != "supervisor":
            time.sleep(chance.choice([0, 0.005, 0.03]))  # so that it may die in the middle of recovering
            up.send_signal(signal.SIGKILL)
            up.wait()
            up = site.start("up", stderr=errors)
    return up, kills


def is_caught_up(site, moment):
    return len(site.rows(f"SELECT DISTINCT job FROM runs WHERE slot >= {moment} AND ended")) == len(WORKFLOWS)


def check_slots(site, until):
    for job, first_seen in site.rows("SELECT name, first_seen FROM jobs"):
        rows = site.rows(f"SELECT slot, state FROM runs WHERE job = '{job}' AND slot <= {until} ORDER BY slot")
        assert [slot for slot, _ in rows] == list(range(int(first_seen) + 1, int(until) + 1))
        assert {state for _, state in rows} <= ({"success", "failed"} if job == "fragile" else {"success"})


def check_order(trace):
    latest, done, pool_holder = defaultdict(int), set(), None
    for what, run, task, attempt in trace:
        if what == "start":
            assert attempt > latest[run, task], f"attempt {attempt} of {task} in run {run} started twice"
            assert task not in NEEDS or (run, NEEDS[task]) in done, f"{task} in run {run} started before its need"
            latest[run, task] = attempt
            pool_holder = run if task == "alone" else pool_holder
        assert attempt == latest[run, task], f"attempt {attempt} of {task} in run {run} lived on beside its retry"
        assert task != "alone" or run == pool_holder, f"runs {run} and {pool_holder} shared a pool of one"
        if what == "done":
            done.add((run, task))


def check_outcomes(site, trace):
    seen = set(trace)
    stored = site.rows(
        "SELECT run, name, attempts, state, reason, exit_code FROM tasks "
        "UNION ALL SELECT run, task, attempt, 'failed', reason, exit_code FROM earlier_attempts"
    )
    assert {entry[1:] for entry in seen} <= {row[:3] for row in stored}
    for run, task, attempt, state, reason, code in stored:
        if state == "success":
            assert ("done", run, task, attempt) in seen
        else:
            assert state == "failed"
            assert "lost" in reason or (task, attempt, code) == ("third", 1, 3), (run, task, attempt, reason)
        assert task != "once" or attempt == 1


def check_leftovers(site):
    wait_for(lambda: not site.descendants())
    site.flowrun("tick")
    assert not is_locked(str(site.state / "scheduler.lock"))
    assert [*(site.state / "owners").iterdir(), *(site.state / "supervisors").iterdir()] == []
