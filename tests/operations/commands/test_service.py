import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest
from support import FLOWRUN, task_of, wait_for

UNSHARE = ["unshare", "-rpf", "--mount-proc", "--kill-child"]
ONCE = 'schedule: {cron: "@yearly", immediately: true}\n'
HOLD = "echo began >> trail; for i in $(seq 600); do test -e go && break; sleep 0.05; done; echo done; exit 7"


def exec_start(unit):
    """The words as systemd reads them."""
    line = re.search("(?m)^ExecStart=(.*)", unit)[1].replace("%%", "%").replace("$$", "$")
    return [re.sub(r"\\x(..)", lambda found: chr(int(found[1], 16)), word) for word in shlex.split(line)]


def children(pid):
    return subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.split()


@pytest.mark.parametrize("variant", ["--user", "--system"])
def test_the_unit_holds_awkward_paths_and_no_secret(box, variant):
    project = box.root / '50% of "$HOME" it\'s\\\nUser=x'
    project.mkdir()
    (project / "w.yaml").write_text("secrets: API_KEY\ntasks: {t: 'true'}\n")
    box.env |= {"API_KEY": "hunter22", "FLOWRUN_STATE": "my state"}
    done = box.flowrun("service", project.name, variant)
    state = str(box.root / "my state")
    assert exec_start(done.stdout) == [FLOWRUN, "up", str(project), "--state", state, "--keep-tasks"]
    assert "\nKillMode=process\n" in done.stdout
    assert done.stdout.count("\nUser=") == (variant == "--system")
    assert "API_KEY" in done.stderr and "hunter22" not in done.stdout + done.stderr
    assert not os.path.exists(state)
    if shutil.which("systemd-analyze"):
        (unit := box.root / "checked.service").write_text(done.stdout)
        verdict = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
        assert verdict.returncode == 0 and unit.name not in verdict.stderr, verdict.stderr


def test_a_task_outlasts_a_restart_of_the_service_in_the_users_own_state(box):
    del box.env["FLOWRUN_STATE"]
    box.env["XDG_STATE_HOME"] = str(box.state)
    box.write("w.yaml", f"{ONCE}tasks:\n  t: {HOLD}\n")
    arguments = exec_start(box.json("service")["text"])[1:]
    first = box.start(*arguments)
    wait_for(lambda: box.read("trail"))
    first.terminate()
    assert first.wait(20) == 0
    box.write("go", "")
    box.start(*arguments)
    wait_for(lambda: box.history()[0]["state"] == "failed")
    assert task_of(box.history()[0], "t")["exit_code"] == 7
    assert box.read("trail") == ["began"]
    assert "done" in box.flowrun("logs", "w").stdout


def test_as_process_1_it_reaps_strays_and_stops_in_order(box):
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("pid namespaces are not permitted here")
    box.write("stray.sh", "(setsid sh -c 'echo $$ > stray' &)\n")
    gone = "sh stray.sh; until test -s stray && ! test -e /proc/$(cat stray); do sleep 0.02; done"
    box.write("w.yaml", f"{ONCE}tasks:\n  t: {gone}; {HOLD}\n")
    log = box.root / "up.log"
    with log.open("w") as output:
        outer = subprocess.Popen([*UNSHARE, FLOWRUN, "up"], cwd=box.root, env=box.env, stdout=output, stderr=output)
    box.processes.append(outer)
    wait_for(lambda: box.read("trail"))
    os.kill(int(children(outer.pid)[0]), signal.SIGTERM)
    wait_for(lambda: "stopping" in log.read_text())
    box.write("go", "")
    assert outer.wait(20) == 0
    assert task_of(box.history()[0], "t")["exit_code"] == 7
