import asyncio
import os
import socket
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from urllib.request import ProxyHandler, build_opener

import pytest
from support import epoch, wait_for

from runner.middleware import ASGIMiddleware, WSGIMiddleware

APPLICATION = """
from runner.middleware import ASGIMiddleware, WSGIMiddleware

def hello(environ, start_response):
    start_response("200 OK", [])
    return [b"hello"]

async def hello_async(scope, receive, send):
    if scope["type"] == "http":
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b"hello"})

wsgi, asgi = WSGIMiddleware(hello, interval="400ms"), ASGIMiddleware(hello_async, interval="400ms")
"""
SERVERS = {"gunicorn": "--bind fd://{} --workers 3 site_app:wsgi", "uvicorn": "--fd {} --workers 3 site_app:asgi"}


def hello(environ, start_response):
    return [b"hello"]


def ticks_have_ended():
    return all(thread.name != "flowrun-tick" for thread in threading.enumerate())


@pytest.mark.parametrize("server", SERVERS)
def test_each_slot_runs_once_under_several_workers(box, project, server):
    def request():
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/", timeout=30) as response:
            assert response.read() == b"hello"
        return box.read("slots")

    box.write("w.yaml", "schedule: every 1s\ncatchup: all\ntasks: {a: 'echo $FLOWRUN_SLOT >> slots'}")
    (box.root / "site_app.py").write_text(APPLICATION)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, descriptor = listener.getsockname()[1], listener.fileno()
        argv = [sys.executable, "-m", server, *SERVERS[server].format(descriptor).split()]
        env = {**box.env, "HOME": str(box.root), "XDG_RUNTIME_DIR": str(box.root)}
        box.processes.append(subprocess.Popen(argv, cwd=box.root, env=env, pass_fds=[descriptor]))
    later = (datetime.now(UTC) + timedelta(seconds=3)).isoformat()
    wait_for(lambda: max(request(), default="") > later, 60)
    box.stop_everything()
    wait_for(lambda: not project.status()["scheduler"]["running"])
    slots = list(map(epoch, box.read("slots")))
    assert slots == [slots[0] + second for second in range(len(slots))]


def test_workers_start_one_process_between_them_and_it_inherits_no_socket(box):
    box.write("w.yaml", "tasks: {a: 'true'}")
    with socket.socket() as listener:
        listener.set_inheritable(True)
        check = f"[ -S /dev/fd/{listener.fileno()} ] && echo inherited || echo clean"
        python = box.write("python", f"#!/bin/sh\n({check}) >> '{box.folder}/starts'\n")
        python.chmod(0o700)
        workers = [WSGIMiddleware(hello, box.folder, box.state, interval="1h", python=python) for _ in range(4)]
        for worker in workers * 50:
            assert worker({}, None) == [b"hello"]
        wait_for(ticks_have_ended)
    assert box.read("starts") == ["clean"]


def test_the_response_does_not_wait_and_added_workflows_run_within_the_limit(box, project):
    tasks = {"a": "for _ in $(seq 600); do [ -e go ] && break; sleep 0.05; done", "b": {"needs": "a", "run": "true"}}
    project.add("w", {"schedule": "every 1m", "tasks": tasks})
    assert WSGIMiddleware(hello, project, limit=1)({}, None) == [b"hello"]
    wait_for(lambda: [run for run in project.history() if run["tasks"][0]["state"] == "running"])
    pid = project.status()["scheduler"]["pid"]
    assert os.getsid(pid) == pid
    box.write("go", "")
    wait_for(ticks_have_ended)
    assert [task["attempts"] for task in project.history()[-1]["tasks"]] == [1, 0]
    with pytest.raises(ChildProcessError):
        os.waitpid(pid, os.WNOHANG)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        pytest.param({"project": "missing"}, "no such file or folder", id="no-project"),
        pytest.param({"python": "./missing"}, "cannot start a tick", id="no-interpreter"),
        pytest.param({"state": "workflows/_file"}, "cannot keep state", id="no-state"),
        pytest.param({}, "no workflow files", id="the-tick-fails"),
    ],
)
def test_a_failure_is_logged_and_breaks_no_request(box, monkeypatch, caplog, options, said):
    monkeypatch.chdir(box.root)
    box.write("_file", "")
    assert WSGIMiddleware(hello, **options)({}, None) == [b"hello"]
    wait_for(ticks_have_ended)
    assert said in caplog.text


@pytest.mark.parametrize("kind", ["lifespan", "websocket"])
def test_other_asgi_scopes_pass_through(box, kind):
    async def app(*arguments):
        seen.append(arguments)

    seen = []
    asyncio.run(ASGIMiddleware(app, box.folder, box.state)({"type": kind}, "receive", "send"))
    wait_for(ticks_have_ended)
    assert seen == [({"type": kind}, "receive", "send")]
    assert not box.state.exists()
