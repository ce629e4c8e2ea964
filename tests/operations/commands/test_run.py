import signal
import stat

from support import is_running, task_of, task_states, wait_for


def test_a_run_shows_output_and_is_remembered(box):
    box.write("w.yaml", "tasks: {a: echo first, b: {needs: a, run: echo second >&2; exit 4}}")
    shown = box.flowrun("run", "w", status=1)
    assert "first" in shown.stdout and "second" in shown.stdout
    [run] = box.history("w")
    assert run == box.json("show", run["id"])
    assert (run["state"], task_of(run, "b")["exit_code"]) == ("failed", 4)
    assert box.flowrun("logs", "w", "b").stdout == "second\n"
    assert box.json("list")[0]["last"]["id"] == run["id"]


def test_a_tasks_folder_and_environment(box):
    box.env |= {"FLOWRUN_TOKEN": "hidden", "INHERITED": "yes"}
    box.write("flowrun.yaml", "env: {A: project, B: project, C: project}")
    box.write("sub/data/.keep", "")
    box.write(
        "sub/w.yaml",
        """
        env: {B: workflow, C: workflow}
        tasks:
          t:
            cwd: data
            env: {C: task}
            run: |
              echo $A $B $C $INHERITED ${FLOWRUN_TOKEN-unset} > out
              echo $FLOWRUN_WORKFLOW $FLOWRUN_TASK $FLOWRUN_RUN_ID $FLOWRUN_ATTEMPT >> out
              echo shared > "$FLOWRUN_RUN_DIR/note"
          u: {needs: t, run: cat "$FLOWRUN_RUN_DIR/note" >> data/out}
        """,
    )
    box.flowrun("run", "workflows/sub/w.yaml")
    assert box.read("sub/data/out") == ["project workflow task yes unset", "w t 1 1", "shared"]


def test_a_task_that_cannot_be_launched_has_failed(box):
    box.write("w.yaml", "tasks: {program: {run: [no-such-program]}, folder: {run: 'true', cwd: nowhere}}")
    run = box.json("run", "w", status=1)
    assert "no-such-program" in task_of(run, "program")["reason"]
    assert "nowhere" in task_of(run, "folder")["reason"]


def test_each_attempt_keeps_its_log(box):
    box.write("w.yaml", "tasks: {t: {run: echo try $FLOWRUN_ATTEMPT; false, retry: {times: 1, delay: 0s}}}")
    run = box.json("run", "w", status=1)
    assert [attempt["exit_code"] for attempt in task_of(run, "t")["earlier_attempts"]] == [1]
    assert box.flowrun("logs", "w", "t", "--attempt", 1).stdout == "try 1\n"


def test_ctrl_c_cancels_the_run_and_its_processes(box):
    box.write("w.yaml", "tasks: {t: echo $$ > pid; sleep 60, u: {needs: t, run: 'true'}}")
    process = box.start("run", "w")
    [pid] = wait_for(lambda: box.read("pid"))
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 130
    assert not is_running(pid)
    assert task_states(box.history()[0]) == {"t": "cancelled", "u": "cancelled"}


def test_a_killed_run_leaves_no_process_and_holds_up_no_other(box):
    box.write("w.yaml", "tasks: {t: 'test -e pid || { echo $$ > pid; sleep 60; }'}")
    process = box.start("run", "w")
    [pid] = wait_for(lambda: box.read("pid"))
    process.kill()
    wait_for(lambda: not is_running(pid))
    box.flowrun("run", "w")
    assert [run["state"] for run in box.history()] == ["success", "cancelled"]


def test_runs_in_separate_processes_take_turns(box):
    box.write("w.yaml", "tasks: {t: mkdir held && sleep 0.3 && rmdir held}")
    assert [process.wait(30) for process in [box.start("run", "w") for _ in range(3)]] == [0, 0, 0]


def test_following_a_log_ends_with_its_task(box):
    box.write("w.yaml", "tasks: {t: echo one; touch began; sleep 1; echo two}")
    box.start("run", "w")
    wait_for((box.folder / "began").exists)
    assert box.flowrun("logs", "w", "t", "-f").stdout == "one\ntwo\n"


def test_bad_input_starts_nothing(box):
    box.write("w.yaml", "tasks: {t: {run: touch ran, needs: gone}}")
    box.write("fine.yaml", "tasks: {t: 'true'}")
    assert "w.yaml:1:" in box.flowrun("run", "w", status=2).stderr
    assert "'fine'" in box.flowrun("run", "fien", status=2).stderr
    assert "no run 7" in box.flowrun("show", 7, status=2).stderr
    assert not box.state.exists() and not (box.folder / "ran").exists()
    box.flowrun("run", "fine")


def test_state_is_private_and_follows_a_moving_link(box):
    del box.env["FLOWRUN_STATE"]
    for release in ("one", "two"):
        box.write(f"../{release}/workflows/w.yaml", "tasks: {t: 'true'}")
    link = box.root / "current"
    link.symlink_to("one")
    assert "new state" in box.flowrun("run", "w", "-d", "one/workflows").stderr
    assert "new state" not in box.flowrun("run", "w", "-d", "current/workflows").stderr
    link.unlink()
    link.symlink_to("two")
    assert len(box.json("history", "-d", "current/workflows")) == 2
    state = box.root / box.json("status", "-d", "current/workflows", status=1)["state"]
    assert stat.S_IMODE(state.stat().st_mode) == 0o700


def test_a_leading_tilde_is_the_home_of_whoever_runs_the_task(box):
    box.write("../home/vars.env", "WORD=found")
    box.write("flowrun.yaml", "env_file: ~/vars.env")
    box.write("sub/w.yaml", "tasks: {t: {cwd: '~/', run: echo $WORD > out}}")
    box.flowrun("run", "w", "--detach")
    box.env["HOME"] = str(box.root / "home")
    box.flowrun("tick")
    assert box.read("../home/out") == ["found"]
