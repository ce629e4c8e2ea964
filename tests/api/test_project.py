import logging
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pytest
from support import task_states, wait_for

from runner import FlowrunError, InvalidProjectError, NotFoundError, Project
from runner.api import TaskPrinted

DAILY = "schedule: daily at 02:00\nparams: {region: eu}\ntasks: {a: 'echo $region'}"


def test_results_are_those_of_the_command_line_and_nothing_is_printed(box, project, capfd):
    box.write("sales.yaml", DAILY)
    run = project.run("sales", {"region": "us"})
    assert run == box.json("show", run["id"]) == project.show(int(run["id"]))
    assert project.history() == box.history()
    assert project.jobs() == box.json("list")
    assert project.validate() == box.json("validate")
    assert project.logs("sales") == box.json("logs", "sales")
    assert project.why("sales")["name"] == "sales"
    assert project.status()["job_count"] == 1
    assert capfd.readouterr() == ("", "")


def test_a_failed_run_is_returned_and_each_call_sees_todays_files(box, project, caplog):
    box.write("w.yaml", "tasks: {a: exit 3}")
    run = project.run("w")
    assert (run["state"], run["tasks"][0]["exit_code"]) == ("failed", 3)
    assert ("flowrun", logging.WARNING) in [record[:2] for record in caplog.record_tuples]
    box.write("w.yaml", "tasks: {a: exit 0}")
    again = project.retry(run["id"], latest=True)
    assert (again["id"], again["state"]) == (run["id"], "success")


def test_times_and_durations_are_objects_or_text(box, project):
    box.write("sales.yaml", DAILY)
    plan = project.plan(datetime(2024, 3, 1), duration=timedelta(days=2), takes={"sales/a": timedelta(hours=1)})
    assert plan == project.plan("2024-03-01", "2024-03-03", takes={"sales/a": "1h"})
    assert [run["slot"] for run in project.tick(datetime(2024, 3, 1, 2, tzinfo=UTC))] == ["2024-03-01T02:00:00+00:00"]
    filled = project.backfill("sales", date(2024, 2, 29), date(2024, 3, 2))
    assert [run["slot"][:10] for run in filled] == ["2024-02-29", "2024-03-02"]


def test_a_forced_backfill_waits_for_no_condition(box, project):
    box.write("held.yaml", "schedule: daily\ntasks: {a: {run: 'true', when: file_exists('go'), wait: 1s}}")
    assert [run["state"] for run in project.backfill("held", "2024-03-01", "2024-03-01", force=True)] == ["success"]


def test_a_paused_job_is_not_ticked(box, project):
    box.write("sales.yaml", DAILY.replace("daily at 02:00", "every 1m"))
    assert project.pause("sales") == ["sales"]
    assert project.tick() == []
    assert project.resume("sales") == ["sales"]


@pytest.mark.parametrize(
    ("call", "kind", "text"),
    [
        pytest.param(lambda p: p.run("sale"), NotFoundError, "hint: did you mean 'sales'", id="name"),
        pytest.param(lambda p: p.run("bad"), InvalidProjectError, "hint: did you mean 'tasks'", id="broken-file"),
        pytest.param(lambda p: p.run("sales", {"nope": 1}), FlowrunError, "nope", id="parameter"),
        pytest.param(lambda p: p.run("sales", ["eu"]), FlowrunError, "not a mapping", id="parameters-as-list"),
        pytest.param(lambda p: p.tick(12), FlowrunError, "now: 12 is not a time", id="time"),
        pytest.param(lambda p: p.tick(limit=-1), FlowrunError, "limit: -1", id="limit"),
        pytest.param(lambda p: p.up("soon"), FlowrunError, "hint: write it like 90s", id="duration"),
        pytest.param(lambda p: Project(p.path + "/no"), FlowrunError, "no such file or folder", id="folder"),
        pytest.param(lambda p: p.remove("sales"), FlowrunError, "comes from a file", id="remove-a-file"),
    ],
)
def test_bad_input(box, project, call, kind, text):
    box.write("sales.yaml", DAILY)
    box.write("bad.yaml", "taks: {a: x}")
    with pytest.raises(kind, match=text):
        call(project)


def test_relative_paths_stay_where_they_were(box, monkeypatch):
    box.write("sales.yaml", DAILY)
    monkeypatch.chdir(box.root)
    project = Project(state="state")
    monkeypatch.chdir("/")
    assert [project.run("sales")] == box.history()


def test_a_callback_gets_the_output_and_may_fail(box, caplog):
    def on_event(event):
        events.append(event)
        raise ValueError("broken")

    events = []
    box.write("sales.yaml", DAILY)
    assert Project(box.folder, box.state, on_event=on_event).run("sales")["state"] == "success"
    assert b"".join(event.data for event in events if isinstance(event, TaskPrinted)) == b"eu\n"
    assert "callback failed" in caplog.text


def test_threads_share_a_project_from_its_first_run(box, project):
    box.write("w.yaml", "overlap: allow\nparams: {n: 0}\ntasks: {a: {run: 'echo $n', output: json}}")
    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(lambda n: project.run("w", {"n": n}), range(12)))
    assert [run["tasks"][0]["output"] for run in runs] == list(range(12))


def test_another_thread_approves_cancels_and_stops(box, project):
    box.write("w.yaml", "tasks: {a: {run: 'true', approval: Go on}, b: {needs: a, run: sleep 60}}")
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        scheduler = pool.submit(project.up, 60, stop=stop)
        try:
            run = project.run("w", detach=True)["id"]
            wait_for(lambda: task_states(project.show(run))["a"] == "waiting")
            project.approve(run, "a")
            wait_for(lambda: task_states(project.show(run))["b"] == "running")
            assert project.cancel(run)["state"] == "cancelled"
        finally:
            stop.set()
        assert scheduler.result(20) is None


def test_ctrl_c_is_raised_once_the_run_is_cancelled(box):
    def interrupt(event):
        if isinstance(event, TaskPrinted):
            signal.raise_signal(signal.SIGINT)

    box.write("w.yaml", "tasks: {a: 'echo begun; sleep 60'}")
    project = Project(box.folder, box.state, on_event=interrupt)
    with pytest.raises(KeyboardInterrupt):
        project.run("w")
    assert project.show("w")["state"] == "cancelled"


def test_calls_leave_nothing_behind(box, project):
    def holdings():
        return len(os.listdir("/dev/fd")), set(threading.enumerate()), list(map(signal.getsignal, (1, 2, 15)))

    def zombies():
        listed = subprocess.run(["ps", "-A", "-o", "ppid=,state="], capture_output=True, text=True).stdout
        return sum(line.split()[0] == str(os.getpid()) and "Z" in line for line in listed.splitlines())

    box.write("w.yaml", "tasks: {a: 'true'}")
    project.run("w")
    wait_for(lambda: not any(thread.name == "flowrun-reaper" for thread in threading.enumerate()))
    before, zombies_before = holdings(), zombies()
    for _ in range(15):
        project.run("w"), project.tick(), project.history(), project.plan()
    wait_for(lambda: holdings() == before)  # A thread waits for each supervisor that is still exiting.
    assert zombies() <= zombies_before + 3  # Supervisors that were still exiting are reaped by the next call.


def test_importing_the_package_loads_nothing_else():
    code = "import runner, sys; assert not [name for name in sys.modules if name.startswith('runner.')]"
    subprocess.run([sys.executable, "-c", code], check=True)
