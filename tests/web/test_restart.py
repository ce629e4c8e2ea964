"""`up --web` restarts a web server that dies."""

import os
import re
import signal
import subprocess
import sys
from contextlib import closing

import httpx
from support import wait_for

from runner.operations.project.workspace import Workspace
from runner.web.process import ServerProcess
from runner.web.site import Site


def start_up(box):
    """The scheduler, the file with its output, the page's address and its token."""
    log = box.root / "up.log"
    with log.open("w") as output:
        scheduler = box.start("up", "--web", "127.0.0.1:0", stdout=output, stderr=subprocess.STDOUT)
    url, token = wait_for(lambda: re.search(r"(http://\S+)/#token=(\S+)", log.read_text())).groups()
    return scheduler, log, url, token


def servers(scheduler):
    rows = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,args="], capture_output=True, text=True).stdout.splitlines()
    return [int(row.split()[0]) for row in rows if "runner.web.server" in row and int(row.split()[1]) == scheduler.pid]


def test_a_killed_server_comes_back_with_its_address_and_token(box):
    box.write("w.yaml", "tasks: {t: 'true'}")
    scheduler, log, url, token = start_up(box)
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=30, trust_env=False) as api:
        assert api.get("/api/status", headers={"Connection": "close"}).status_code == 200
        [server] = servers(scheduler)
        (box.state / "token").unlink()
        os.kill(server, signal.SIGKILL)
        wait_for(lambda: "the web server was killed by SIGKILL; restarting it in 1s" in log.read_text())
        assert api.get("/api/status").status_code == 200
    wait_for(lambda: "restarted the web server" in log.read_text())
    scheduler.terminate()
    assert scheduler.wait(20) == 0


def test_a_server_that_ends_during_shutdown_is_not_restarted(box):
    box.write("w.yaml", "schedule: every 1s\ntasks: {t: 'echo > began; until [ -e go ]; do sleep 0.05; done; sleep 2'}")
    scheduler, log, _, _ = start_up(box)
    wait_for(lambda: box.read("began"))
    scheduler.terminate()
    wait_for(lambda: "stopping" in log.read_text())
    [server] = servers(scheduler)
    os.kill(server, signal.SIGKILL)
    box.write("go", "")
    assert scheduler.wait(20) == 0
    assert "web server" not in log.read_text()


def test_the_delay_grows_while_the_server_keeps_dying_and_resets_once_it_lasts(box, monkeypatch):
    box.write("w.yaml", "tasks: {t: 'true'}")
    notices = []
    site = Site(Workspace(str(box.folder), str(box.state)), str(box.folder), "127.0.0.1:0")
    monkeypatch.setattr(sys, "executable", "/usr/bin/false")
    with closing(site), closing(ServerProcess(site, notices.extend)) as server:

        def next_notice(now):
            wait_for(lambda: server.keep_running(now) or notices)
            return notices.pop().text

        now = 0
        server.start(now)
        for delay, words in [(1, "1s"), (2, "2s"), (4, "4s"), (8, "8s"), (16, "16s"), (32, "32s"), (60, "1m")]:
            assert next_notice(now) == f"the web server exited with code 1; restarting it in {words}"
            server.keep_running(now + delay - 0.1)
            assert not notices
            now += delay
            assert next_notice(now).startswith("restarted")
        monkeypatch.setattr(sys, "executable", "/no/such/python")
        assert next_notice(now + 60).endswith("restarting it in 1s")
        assert re.fullmatch(r"the web server could not be started \(.*\); restarting it in 2s", next_notice(now + 61))
