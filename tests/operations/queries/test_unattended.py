"""What `show` says of tasks that ended while no scheduler ran is what the next scheduler records."""

from support import task_of, wait_for

HOLD = "touch $FLOWRUN_TASK.began; until test -e go; do sleep 0.05; done"
TASKS = {
    "no_json": f"{{output: json, run: '{HOLD}; echo nonsense'}}",
    "json": f"{{output: json, run: '{HOLD}; echo [1]'}}",
    "secret": f"{{output: secret, run: '{HOLD}; echo hunter22'}}",
    "allowed": f"{{allow_failure: true, run: '{HOLD}; exit 127'}}",
    "retried": f"{{retry: {{times: 1, delay: 1h}}, run: '{HOLD}; exit 3'}}",
    "not_retried": f"{{retry: {{times: 1, exit_codes: [4]}}, run: '{HOLD}; exit 3'}}",
}


def test_exits_are_read_as_the_next_scheduler_reads_them(box):
    box.write("w.yaml", "tasks:\n" + "".join(f"  {name}: {task}\n" for name, task in TASKS.items()))
    box.flowrun("run", "w", "--detach")
    up = box.start("up", "--keep-tasks")
    wait_for(lambda: len(list(box.folder.glob("*.began"))) == len(TASKS))
    up.terminate()
    up.wait(20)
    box.write("go", "")
    wait_for(lambda: all(task["state"] != "running" for task in box.json("show", 1)["tasks"]))
    before = box.json("show", 1)
    assert task_of(before, "no_json")["state"] == "failed" and "hunter22" not in str(before)

    box.flowrun("tick", status=None)
    after = box.json("show", 1)
    for name in TASKS:
        guessed, recorded = task_of(before, name), task_of(after, name)
        assert (guessed["state"], guessed["output"]) == (recorded["state"], recorded["output"]), name
        assert name == "retried" or guessed["reason"].startswith(f"{recorded['reason']}; the next scheduler")
