"""Lists of URLs, plain webhooks, child runs and the check of addresses, against a server on this machine."""

import json
import sqlite3
import threading
from base64 import b64encode
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec

import pytest
from support import wait_for


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, location = self.server.answers.get(self.path.partition("?")[0], (204, None))
        if status == 204:
            self.server.seen.append(
                {**json.loads(body or "{}"), "path": self.path, "login": self.headers["Authorization"]}
            )
        self.send_response(status)
        if location:
            self.send_header("Location", location)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.seen, server.answers, server.host = [], {}, f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def write(box, to="${{ env.ALERTS }}", rest="tasks: {t: echo broke; exit 1}", name="w"):
    box.write(f"{name}.yaml", f"notify: {json.dumps(to)}\n{rest}\n")


def said(result):
    return " ".join((result.stdout + result.stderr).split())


def paths(server):
    return sorted(each["path"] for each in server.seen)


def tick_when_due(box):
    with closing(sqlite3.connect(box.state / "state.db")) as database, database:
        database.execute("UPDATE outbox SET due = 0")
    return box.flowrun("tick")


def test_each_url_of_a_variable_gets_one_request(box, server, any_database):
    box.env["ALERTS"] = f"json://{server.host}/a, http://{server.host}/b?to=x,y\njson://{server.host}/c "
    write(box)
    box.flowrun("run", "w", status=1)
    assert paths(server) == ["/a", "/b?to=x,y", "/c"]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        pytest.param("good hush", ["/good", "/hush"], id="unchanged"),
        pytest.param("new hush good", ["/good", "/hush"], id="reordered"),
        pytest.param("good corrected", ["/corrected", "/good"], id="corrected"),
        pytest.param("good", ["/good"], id="removed"),
    ],
)
def test_only_the_url_that_failed_is_tried_again(box, server, later, expected):
    server.answers["/hush"] = 503, None
    box.env["ALERTS"] = f"http://{server.host}/good http://{server.host}/hush"
    write(box)
    text = said(box.flowrun("run", "w", status=1))
    assert "answered 503" in text and "hush" not in text
    assert not any(b"hush" in path.read_bytes() for path in box.state.glob("state.db*"))
    server.answers.clear()
    box.env["ALERTS"] = " ".join(f"http://{server.host}/{path}" for path in later.split())
    tick_when_due(box)
    tick_when_due(box)
    assert paths(server) == expected


def test_a_notice_outlasts_a_process_without_the_variable(box, server):
    server.answers["/a"], box.env["ALERTS"] = (503, None), f"http://{server.host}/a"
    write(box)
    box.flowrun("run", "w", status=1)
    server.answers.clear()
    url = box.env.pop("ALERTS")
    tick_when_due(box)
    box.env["ALERTS"] = url
    tick_when_due(box)
    assert paths(server) == ["/a"]


def test_a_notice_outlasts_a_missing_env_file(box, server):
    write(box, rest="env_file: alerts.env\ntasks: {t: echo}")
    assert "nothing is set for 'ALERTS'" in said(box.flowrun("run", "w", status=1))
    box.write("alerts.env", f"ALERTS=http://{server.host}/a")
    tick_when_due(box)
    assert paths(server) == ["/a"]


def test_the_fields_of_a_plain_webhook(box, server):
    write(box, f"http://me:p%40ss@{server.host}/hook?key=a%2Fb")
    box.flowrun("run", "w", status=1)
    [got] = server.seen
    assert (got["path"], got["login"]) == ("/hook?key=a%2Fb", "Basic " + b64encode(b"me:p@ss").decode())
    assert [got[key] for key in ("event", "workflow", "job", "run", "slot")] == ["failure", "w", "w", 1, None]
    assert got["text"] == f"flowrun: w failed\n{got['body']}" and got["body"].endswith("broke")
    assert got["reason"] in got["body"] and got["time"] in got["body"]


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_keeps_the_notice(box, server, status):
    server.answers["/old"] = status, "/new"
    write(box, [f"http://me:pw@{server.host}/old?key=1", f"json://me:pw@{server.host}/old?-key=1"])
    box.flowrun("run", "w", status=1)
    assert [(each["path"], each["title"]) for each in server.seen] == [("/new?key=1", "flowrun: w failed")] * 2
    assert all(each["login"] for each in server.seen)


def test_another_server_gets_no_login_and_no_query(box, server):
    server.answers["/old"] = 302, f"http://localhost:{server.server_port}/new"
    write(box, f"http://me:pw@{server.host}/old?key=1")
    box.flowrun("run", "w", status=1)
    assert [(each["path"], each["login"], each["event"]) for each in server.seen] == [("/new", None, "failure")]


def test_the_logs_of_nested_child_runs_are_quoted(box, server, any_database):
    box.write("inner.yaml", "params: {n: 0}\ntasks: {load: echo quota-$n; exit 1}")
    box.write("middle.yaml", "tasks: {each: {foreach: [1, 2], workflow: inner, params: {n: '${{ item }}'}}}")
    write(box, f"http://{server.host}", "tasks: {t: {workflow: middle}}")
    box.flowrun("run", "w", status=1)
    [got] = server.seen
    assert got["body"].count(" > load: exit code 1\nquota-") == 2 and "t > each/1 > load" in got["body"]
    assert "quota-1" in got["body"] and "quota-2" in got["body"]


def test_the_log_of_a_child_run_that_timed_out_is_quoted(box, server):
    box.write("child.yaml", "tasks: {load: echo stuck; sleep 60}")
    write(box, f"http://{server.host}", "tasks: {t: {workflow: child, timeout: 2s}}")
    box.flowrun("run", "w", status=1)
    assert server.seen[0]["body"].endswith("stuck")


@pytest.mark.parametrize(("team", "expected"), [("b", ["/a", "/b"]), ("a", ["/a"])])
def test_a_child_is_silent_only_if_its_address_has_the_same_value(box, server, team, expected):
    to = f"http://{server.host}/${{{{ env.TEAM }}}}"
    write(box, to, f"env: {{TEAM: {team}}}\ntasks: {{t: exit 1}}", name="child")
    write(box, to, "env: {TEAM: a}\ntasks: {t: {workflow: child}}")
    box.flowrun("run", "w", status=1)
    assert paths(server) == expected


def test_tasks_hear_of_their_run_when_nobody_else_would(box, server):
    run = "schedule: 0 2 * * *\ntimezone: UTC\ncatchup: none\ntimeout: 200ms\ntasks: {a: {approval: ready, run: echo}}"
    box.write("w.yaml", f"defaults: {{notify: 'http://{server.host}'}}\n{run}")
    box.flowrun("tick", "--now", "2020-01-01T12:00")
    box.flowrun("tick", "--now", "2020-01-03T12:00")
    box.flowrun("run", "w", status=1)
    assert [each["event"] for each in server.seen] == ["missed", "failure"]


def test_an_unreadable_log_does_not_stop_the_notice(box, server):
    server.answers["/a"] = 503, None
    write(box, f"http://{server.host}/a")
    box.flowrun("run", "w", status=1)
    [log] = [path for path in (box.state / "logs").rglob("*") if path.is_file()]
    log.unlink()
    log.mkdir()
    server.answers.clear()
    tick_when_due(box)
    assert "its log cannot be read" in server.seen[0]["body"]


def test_up_reports_addresses_that_cannot_work(box, server):
    box.env |= {"TYPO": f"json://{server.host}, slak://hush", "BLANK": " ", "SHORT": "discord://hush"}
    for name in ("a", "b"):
        write(box, "${{ env.TYPO }}", name=name)
    write(box, ["${{ env.BLANK }}", f"http://{server.host}/${{{{ env.TOKEN }}}}"], name="unset")
    write(box, [], "tasks: {t: {run: echo, notify: '${{ env.SHORT }}'}}", name="task")
    write(box, "mqtt://127.0.0.1/hush", name="package")
    fine = [f"http://{server.host}", "${{ params.hook }}"]
    write(box, fine, "params: {hook: {type: string}}\ntasks: {t: echo}", name="fine")
    text = said(box.flowrun("up", "--for", "100ms"))
    assert "'a.yaml' and 'b.yaml' cannot work: Apprise knows no service slak:// (URL 2 of 2)" in text
    assert "nothing is set for 'BLANK'" in text and "nothing is set for 'TOKEN'" in text
    assert "'task.yaml' cannot work: Apprise does not accept it as a URL for Discord" in text
    assert ("paho-mqtt" in text) == (find_spec("paho") is None)
    assert "fine.yaml" not in text and "hush" not in text and not server.seen


def test_up_reports_an_address_that_an_edit_adds_once(box):
    box.write("w.yaml", "tasks: {t: echo}")
    output = box.root / "said"
    with output.open("w") as file:
        box.start("up", stdout=file, stderr=file)
    wait_for(lambda: box.json("status", status=None)["healthy"])
    for name in ("one", "two"):
        write(box, f"{name}://hush", name=name)
        wait_for(lambda name=name: f"{name}://" in output.read_text())
    assert output.read_text().count("one://") == 1


def test_up_accepts_an_address_that_needs_a_run(box, server):
    url = f"http://{server.host}/"
    box.write("hook.env", f"HOOK={url}${{FLOWRUN_RUN_ID}}")
    write(box, url + "${{ env.FLOWRUN_RUN_ID }}", name="direct")
    write(box, "${{ env.HOOK }}", "env_file: hook.env\ntasks: {t: echo}", name="file")
    for number, value in enumerate(["env.FLOWRUN_RUN_ID", "run.id + 1", "params.p", "env.p", "params.q"]):
        rest = f"params: {{p: , q: 1}}\nenv: {{A: '{url}${{{{ {value} }}}}', HOOK: '${{{{ env.A }}}}'}}\n"
        write(box, "${{ env.HOOK }}", rest + "tasks: {t: echo}", name=f"w{number}")
    write(box, "slak://x", name="typo")
    text = said(box.flowrun("up", "--for", "100ms"))
    assert text.count("cannot work") == 1 and "of 'typo.yaml' cannot work" in text
