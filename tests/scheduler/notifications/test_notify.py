"""Notices as they reach a server on this machine."""

import json
import shlex
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import wait_for


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        server, notice = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "hang" in self.path:
            server.hanging.set()
            server.released.wait(30)
        refused = server.down and "steady" not in self.path
        if not refused:
            server.seen.append({**notice, "path": self.path})
        self.send_response(503 if refused else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.seen, server.down, server.url = [], False, f"json://127.0.0.1:{server.server_port}"
        server.hanging, server.released = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


def write(box, to, tasks, notify="", extra="", name="w"):
    box.write(f"{name}.yaml", f"timezone: UTC\n{extra}\nnotify: {{to: {json.dumps(to)}, {notify}}}\ntasks: {tasks}\n")


def sql(box, statement):
    with closing(sqlite3.connect(box.state / "state.db")) as database, database:
        return database.execute(statement).fetchall()


def test_failure_recovery_and_success(box, server):
    box.write("t.sh", r"test -e fixed && exit; seq 100; printf '\033[31mno route\033[0m\a\r\n'; exit 3")
    write(box, server.url, "{t: sh t.sh}", "events: [failure, recovery, success]")
    box.flowrun("run", "w", status=1)
    box.write("fixed", "")
    box.flowrun("run", "w")
    box.flowrun("run", "w")
    assert [each["title"] for each in server.seen] == [
        f"flowrun: w {so}" for so in ("failed", "recovered", "succeeded")
    ]
    body = server.seen[0]["message"].replace("\r\n", "\n")
    assert body.endswith("99\n100\nno route") and "\n50\n" not in body and "flowrun logs 1" in body


def test_failed_instances_are_named_and_bounded(box, server):
    write(box, server.url, "{t: {foreach: [0, 1, 2, 3, 4, 5, 6], run: 'echo broke; exit 1'}}")
    box.flowrun("run", "w", status=1)
    [body] = [each["message"] for each in server.seen]
    assert "t/1: " in body and body.count("broke") == 5 and body.endswith("and 2 more")


@pytest.mark.parametrize(("format", "expected"), [("html", "&lt;b&gt;"), ("markdown", r"\[x\]")])
def test_output_stays_text(box, server, format, expected):
    write(box, f"{server.url}/?format={format}", """{t: "echo '<b>[x](y)'; exit 1"}""")
    box.flowrun("run", "w", status=1)
    assert expected in server.seen[0]["message"]


def test_missed_gives_a_command_that_works(box, server):
    write(box, server.url, "{t: 'echo $FLOWRUN_DATE >> days'}", extra="schedule: 0 2 * * *\ncatchup: none")
    box.flowrun("tick", "--now", "2020-01-01T12:00")
    box.flowrun("tick", "--now", "2020-01-03T12:00")
    [notice] = server.seen
    assert notice["title"] == "flowrun: w missed 2 slots"
    box.flowrun(*shlex.split(notice["message"].partition("To catch up: flowrun")[2]))
    assert box.read("days") == ["2020-01-02", "2020-01-03"]


def test_late_is_sent_while_the_run_goes_on(box, server):
    write(box, server.url, "{t: 'until test -e go; do sleep 0.05; done'}", "late: 100ms")
    process = box.start("run", "w")
    assert wait_for(lambda: server.seen)[0]["title"] == "flowrun: w is late"
    box.write("go", "")
    assert process.wait(20) == 0 and len(server.seen) == 1


def test_each_address_is_retried_by_itself_after_a_restart(box, server):
    server.down, box.env["TOKEN"] = True, "hush/hush"
    to = [server.url + "/steady", server.url + "/${{ env.TOKEN }}/${{ params.team }}"]
    write(box, to, "{t: exit 1}", extra="params: {team: 'a?b'}")
    said = box.flowrun("run", "w", status=1)
    assert "could not send" in said.stderr + said.stdout and "hush" not in said.stderr + said.stdout
    assert not any(b"hush" in path.read_bytes() for path in box.state.glob("state.db*"))
    server.down = False
    box.start("up")
    wait_for(lambda: not sql(box, "SELECT * FROM outbox"))
    assert [each["path"] for each in server.seen] == ["/steady", "/hush/hush/a%3Fb"]


def test_an_old_notice_is_given_up(box, server):
    server.down = True
    write(box, server.url, "{t: exit 1}")
    box.flowrun("run", "w", status=1)
    sql(box, "UPDATE outbox SET created = created - 90000, due = 0, tries = 100")
    said = box.flowrun("tick")
    assert "gave up" in said.stderr + said.stdout and not sql(box, "SELECT * FROM outbox")


def test_a_bad_address_is_dropped(box, server):
    box.env["HOOK"] = "nosuchservice://hush"
    write(box, ["${{ env.HOOK }}", "${{ env.NOT_SET }}", server.url], "{t: exit 1}")
    said = box.flowrun("run", "w", status=1)
    text = said.stderr + said.stdout
    assert text.count("are dropped") == 2 and "NOT_SET" in text and "hush" not in text
    assert len(server.seen) == 1 and not sql(box, "SELECT * FROM outbox")


def test_a_hanging_service_holds_up_no_other_and_is_not_sent_to_twice(box, server):
    write(box, [server.url + "/hang?rto=60", server.url + "/quick"], "{t: exit 1}")
    process = box.start("run", "w")
    wait_for(lambda: server.seen and server.hanging.is_set())
    box.flowrun("tick")

    def has_left():
        process.terminate()
        return process.poll() is not None

    wait_for(has_left, 10)
    assert [each["path"] for each in server.seen] == ["/quick"]
    assert sql(box, "SELECT tries FROM outbox") == [(1,)]
