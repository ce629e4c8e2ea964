from support import task_states, wait_for


def test_a_run_by_hand_in_another_process_sets_off_a_condition(box):
    box.write("first.yaml", "tasks: {t: 'true'}")
    box.write("second.yaml", "when: after_success('first/')\ntasks: {t: echo x >> ran}")
    box.flowrun("run", "first")
    box.start("up")
    wait_for(lambda: box.json("status", status=None)["healthy"])
    box.flowrun("run", "first")
    wait_for(lambda: [run["state"] for run in box.history("second")] == ["success"])


def test_external_checks_hold_a_task_and_a_broken_one_lets_nothing_start(box):
    box.write("checks.py", "import os\ndef there(name):\n    return os.path.exists(name)\n")
    box.write(
        "w.yaml",
        """
        schedule: yearly
        tasks:
          drop: sleep 0.3; touch flag
          command: {when: "command('test -e flag', poll='50ms')", run: test -e flag}
          python: {when: "python('checks:there', 'flag', poll='50ms')", run: test -e flag}
          broken: {when: "not python('checks:missing')", wait: 1s, run: "true"}
        """,
    )
    run = box.json("run", "w", status=1)
    assert task_states(run) == {"drop": "success", "command": "success", "python": "success", "broken": "failed"}
    assert "missing" in run["reason"]
    box.flowrun("run", "w", "--force")


def test_a_run_by_hand_accepts_a_recent_run_by_hand_of_its_need(box):
    box.write("up.yaml", "schedule: yearly\ntasks: {t: 'true'}")
    box.write("w.yaml", "schedule: yearly\ntasks: {t: {needs: up/t, run: 'true'}}")
    assert "had not loaded it yet" in box.json("run", "w", status=1)["reason"]
    box.flowrun("run", "up")
    box.flowrun("run", "w")


def test_a_rename_carries_history_and_what_was_already_run(box):
    body = "tasks: {%s: {schedule: {immediately: true}, run: echo x >> ran, %s}}\n"
    old = box.write("old.yaml", body % ("a", ""))
    box.flowrun("up", "--for", "500ms")
    old.unlink()
    box.write("new.yaml", "renamed_from: old\n" + body % ("b", "renamed_from: a"))
    box.flowrun("up", "--for", "500ms")
    assert box.read("ran") == ["x"] and [run["job"] for run in box.history("new/b")] == ["new/b"]


def test_a_run_that_its_if_skips_has_not_failed(box):
    box.write("w.yaml", "if: env.NEVER_SET == 'yes'\ntasks: {t: 'false'}")
    assert box.json("run", "w")["state"] == "skipped"
