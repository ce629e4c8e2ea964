"""A retry repeats nothing that succeeded, and secrets stay out of what is stored."""

from support import task_of


def test_a_secret_is_made_afresh_only_for_its_reader(box):
    box.write(
        "w.yaml",
        """
        tasks:
          token: {run: echo token >> ran; sleep 0.2; echo t0ken-$FLOWRUN_ATTEMPT, output: secret}
          pay: {needs: token, run: echo pay >> ran}
          mail: {needs: pay, env: {T: "${{ outputs.token }}"}, run: test $T = t0ken-2}
        """,
    )
    box.flowrun("run", "w", status=1)
    box.flowrun("retry", 1)
    assert box.read("ran") == ["token", "pay", "token"]


def test_the_secret_outputs_of_a_foreach_reach_its_follower(box):
    box.write(
        "w.yaml",
        """
        tasks:
          each: {foreach: [1, 2], run: echo t0ken-$FLOWRUN_ITEM, output: secret}
          use: {needs: each, env: {T: "${{ outputs.each[1] }}"}, run: test $T = t0ken-2}
        """,
    )
    assert "t0ken" not in str(box.json("run", "w")["tasks"])


def test_a_child_run_is_retried_in_place(box):
    box.write("w.yaml", "tasks: {t: {workflow: child}}")
    box.write("child.yaml", "tasks: {one: echo x >> ran, two: {needs: one, run: test -e fixed}}")
    for _ in range(2):
        box.flowrun("run", "w", status=1)
    box.write("fixed", "")
    box.flowrun("retry", 1)
    box.flowrun("retry", 4)
    box.flowrun("retry", 3)
    assert box.read("ran") == ["x", "x"] and [run["state"] for run in box.history()] == ["success"] * 4


def test_a_secret_is_refused_as_a_parameter(box):
    box.env["KEY"] = "sample-value"
    box.write("child.yaml", "secrets: KEY\nparams: {v: none}\ntasks: {t: 'true'}")
    box.write("w.yaml", "tasks: {t: {workflow: child, params: {v: '${{ env.KEY }}'}}}")
    assert "secret KEY" in box.flowrun("run", "child", "-p", "v=sample-value", status=2).stderr
    assert "secret KEY" in box.json("run", "w", status=1)["reason"]
    assert not any(b"sample-value" in path.read_bytes() for path in box.state.rglob("*") if path.is_file())


def test_a_run_of_some_tasks_leaves_the_rest_of_the_slot_as_it_was(box):
    box.write("up.yaml", "schedule: daily\ntasks: {a: 'true', b: 'true'}")
    box.write("w.yaml", "schedule: daily\ntasks: {t: {needs: up/a, run: 'true'}}")
    for words in ("up", "up -t b", "w"):
        box.flowrun("run", *words.split(), "--slot", "2026-12-01")


def test_needs_previous_does_not_pass_over_a_gap(box):
    box.write("w.yaml", "schedule: daily\ntasks: {t: {needs_previous: true, run: 'true'}}")
    box.flowrun("run", "w", "--slot", "2026-12-01")
    assert "2026-12-04" in box.json("run", "w", "--slot", "2026-12-05", status=1)["reason"]


def test_the_output_of_a_task_that_never_ran_is_not_empty_text(box):
    box.write("w.yaml", "tasks: {a: {run: pwd, output: text}, b: {needs: a, run: [echo, '${{ outputs.a }}']}}")
    assert "'a' has not run" in task_of(box.json("run", "w", "-t", "b", status=1), "b")["reason"]


def test_a_child_with_no_owner_is_cancelled_by_name(box):
    box.write("w.yaml", "tasks: {t: {workflow: child}}")
    box.write("child.yaml", "tasks: {t: {approval: sure, run: 'true'}}")
    box.flowrun("run", "w", "--detach")
    box.flowrun("tick")
    box.flowrun("cancel", "child")
    assert [run["state"] for run in box.history()] == ["cancelled", "failed"]
