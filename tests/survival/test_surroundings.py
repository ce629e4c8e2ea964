"""Work goes on in a machine's awkward corners."""

import os
import resource
import shutil
import subprocess

import pytest
from support import FLOWRUN, task_states, wait_for

AT_ONCE = "schedule: {every: 100 days, immediately: true}\n"
BOTH_KINDS = "tasks: {shell: echo hello, python: {needs: shell, call: 'helper:answer'}}"


@pytest.mark.parametrize("reader", ["stalled", "gone", "never-there"])
@pytest.mark.parametrize("command", [["up"], ["run", "w"]], ids=["up", "run"])
def test_a_console_that_takes_nothing_stops_no_work(site, command, reader):
    site.write("w.yaml", AT_ONCE + "tasks: {talk: seq 50000, last: {needs: talk, run: echo x > done}}")
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    os.write(writing, bytes(1 << 20))
    os.set_blocking(writing, True)
    close = (lambda: os.closerange(0, 3)) if reader == "never-there" else None
    with open(reading) as pipe:
        if reader == "gone":
            pipe.close()
        process = site.start(*command, stdout=writing, stderr=writing, preexec_fn=close)
        os.close(writing)
        wait_for(lambda: site.read("done") or process.poll())
        assert site.read("done")
        assert site.ended()["state"] == "success"
    if command == ["up"]:
        process.terminate()
    assert process.wait(10) == 0
    assert site.flowrun("logs", 1, "talk").stdout.split()[-1] == "50000"


@pytest.mark.parametrize("hard", [64, None], ids=["hard", "soft"])
def test_200_parallel_tasks_with_64_descriptors(site, hard):
    actions = ["{run: 'ulimit -n; sleep 0.1', output: text}"] * 9 + ["{call: 'time:sleep', args: [0.1]}"]
    site.write("w.yaml", "tasks:\n" + "".join(f"  t{n}: {actions[n % 10]}\n" for n in range(200)))
    limit = (64, hard or resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    process = site.start("run", "w", "-j", 200, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limit))
    assert process.wait(60) == 0
    run = site.json("show", 1)
    assert set(task_states(run).values()) == {"success"}
    assert {task["output"] for task in run["tasks"]} == {"64", None}


def lengthen_state_path(site, length):
    site.env["FLOWRUN_STATE"] = str(site.root.joinpath(*["s" * 49] * ((length - len(str(site.root))) // 50)))


def test_a_state_path_too_long_for_sqlite_is_refused(site):
    lengthen_state_path(site, 900)
    site.write("w.yaml", "tasks: {a: 'true'}")
    assert "database" in site.flowrun("run", "w", status=2).stderr


def test_a_state_path_too_long_for_a_socket_works(site):
    lengthen_state_path(site, 480)
    site.write("w.yaml", AT_ONCE + "tasks: {held: 'echo x > began; until [ -e go ]; do sleep 0.02; done; echo end'}")
    up = site.start("up", "--keep-tasks")
    wait_for(lambda: site.read("began") or up.poll())
    up.terminate()
    assert up.wait(10) == 0
    site.start("up")
    site.flowrun("cancel", 1)  # Only a connection to the old supervisor can do this.
    assert site.ended()["state"] == "cancelled"


def test_a_read_only_project_and_cache(site):
    site.write("w.yaml", AT_ONCE + BOTH_KINDS + "\n")
    site.write("probe.yaml", "tasks: {write: {run: touch forbidden}}")
    site.write("helper.py", "def answer(): return 42")
    command = [FLOWRUN]
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("root can write anywhere, and there is no setpriv to take that away")
        command = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", FLOWRUN]

    def flowrun(*args):
        return subprocess.run([*command, *args], cwd=site.root, env=site.env, capture_output=True, text=True)

    folders = [site.folder, site.env["XDG_CACHE_HOME"]]
    for folder in folders:
        os.chmod(folder, 0o555)
    try:
        for args in (["validate"], ["plan"], ["tick"], ["run", "w"], ["up", "--for", "100ms"]):
            result = flowrun(*args)
            assert (result.returncode, "Traceback" in result.stderr) == (0, False), result.stderr
        assert "Permission denied" in flowrun("run", "probe").stdout
    finally:
        for folder in folders:
            os.chmod(folder, 0o755)
    assert [run["tasks"][1]["output"] for run in site.history("w")] == [42, 42]
