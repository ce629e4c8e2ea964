import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from runner.actions.exit_status import read_exit
from runner.model.definitions import Task
from runner.model.launch import LaunchRefused


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path, self.headers, body))
        status, headers, answer = self.server.answers.get(self.path, (200, {}, b"fine\n"))
        self.send_response_only(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(answer)
            while self.path == "/endless":
                self.wfile.write(b"x" * 65536)
        if self.path == "/slow":
            self.server.over.wait(30)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    servers = []

    def serve(**answers):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.seen, server.over, server.url = [], threading.Event(), f"http://127.0.0.1:{server.server_port}"
        server.answers = {f"/{path}": answer for path, answer in answers.items()}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.over.set()
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize(("url", "value", "expected"), [
    pytest.param("http://h/a/${{ params.v }}/b", "x/y?z#", "http://h/a/x%2Fy%3Fz%23/b", id="path"),
    pytest.param("http://h/a/${{ params.v }}/b", "..", "http://h/a/%2E%2E/b", id="dots"),
    pytest.param("http://h?q=${{ params.v }}", "a&b=c d+", "http://h?q=a%26b%3Dc%20d%2B", id="query"),
    pytest.param("http://u:${{ params.v }}@h/", "p@/:", "http://u:p%40%2F%3A@h/", id="userinfo"),
    pytest.param("http://${{ params.v }}/a@b", "h:80", "http://h:80/a@b", id="host"),
    pytest.param("${{ params.v }}/b", "http://h/a%20", "http://h/a%20/b", id="base"),
])  # fmt: skip
def test_a_value_is_encoded_for_its_place(describe, url, value, expected):
    launch = describe(params={"v": value}, http=[{"url": url}])
    assert json.loads(launch.call.arguments)[0][0][0]["url"] == expected


@pytest.mark.parametrize(("written", "value", "words"), [
    pytest.param({"url": "http://${{ params.v }}.h/"}, "other/", "URL's host", id="host"),
    pytest.param({"url": "${{ 'http://h' }}${{ params.v }}"}, ".other", "URL's host", id="after-the-base"),
    pytest.param({"url": "${{ params.v }}"}, "", "is empty", id="no-url"),
    pytest.param({"url": "http://h", "headers": {"A": "${{ params.v }}"}}, "x\r\nB: y", "line break", id="header"),
])  # fmt: skip
def test_what_cannot_stay_text_is_refused(describe, written, value, words):
    with pytest.raises(LaunchRefused, match=words):
        describe(params={"v": value}, http=[written])


def test_requests_go_in_order_and_the_last_body_is_the_output(bench, serve, perform):
    for module in ("runner", "httpx", "idna"):
        (bench.path / f"{module}.py").write_text("raise SystemExit('a module of the user')")
    server = serve(gone=(404, {}, b""), old=(302, {"Location": "/new"}, b""), new=(200, {}, b'{"a": [1]}'))
    requests = [
        {"url": server.url + "/${{ params.up }}?a=1", "query": {"b": ["x y", True]}, "json": {"n": "${{ 1 + 1 }}"}},
        {"url": f"{server.url}/gone", "method": "put", "body": "é", "expect": [404]},
        {"url": f"{server.url}/old"},
    ]
    end = perform(params={"up": ".."}, http=requests, output="json", env={"PYTHONPATH": "."})
    assert (end.error, json.loads(end.output)) == (None, {"a": [1]})
    assert [(method, path, body) for method, path, _, body in server.seen] == [
        ("POST", "/%2E%2E?a=1&b=x%20y&b=true", b'{"n": 2}'),
        ("PUT", "/gone", "é".encode()),
        ("GET", "/old", b""),
        ("GET", "/new", b""),
    ]
    assert f"PUT {server.url}/gone -> 404 Not Found" in bench.log()


def test_the_first_failure_ends_it_and_shows_no_credential(bench, serve, perform):
    server = serve(bad=(500, {}, b"no ann:hunter2 here" + b"x" * 1978 + b"hunter2"))
    end = perform(http=[{"url": server.url.replace("//", "//ann:hunter2@") + "/bad"}, {"url": server.url}])
    assert end.error == f"GET {server.url}/bad answered 500 Internal Server Error"
    assert [headers["Authorization"] for _, _, headers, _ in server.seen] == ["Basic YW5uOmh1bnRlcjI="]
    assert "no *** here" in bench.log() and "xhun" not in bench.log() and "Traceback" not in bench.log()


def test_credentials_do_not_follow_a_redirect_to_another_server(serve, perform):
    other = serve()
    server = serve(away=(307, {"Location": other.url}, b""))
    end = perform(http=[{"url": f"{server.url}/away", "headers": {"X-Api-Key": "hunter2", "Accept": "a/b"}}])
    assert json.loads(end.output) == "fine"
    assert (other.seen[0][2]["X-Api-Key"], other.seen[0][2]["Accept"]) == (None, "a/b")


@pytest.mark.parametrize(("path", "fields", "words"), [
    pytest.param("endless", {"output": "text"}, "over the limit of 4 MiB", id="too-large"),
    pytest.param("loop", {}, "more than 20 redirects", id="redirect-loop"),
    pytest.param("", {"output": "json"}, "its output is not JSON", id="not-json"),
])  # fmt: skip
def test_failures(serve, perform, path, fields, words):
    server = serve(loop=(302, {"Location": "/loop"}, b""))
    assert words in perform(http=[{"url": f"{server.url}/{path}"}], **fields).error


def test_a_reply_that_holds_a_secret_is_not_kept(serve, perform):
    output = perform(http=[{"url": serve().url}], secrets=["KEY"], env={"KEY": "fine"}).output
    assert b"holds a secret (the secret KEY of w.yaml)" in output and b"fine" not in output


def test_a_timeout_stops_a_request(serve, perform):
    assert perform(http=[{"url": f"{serve().url}/slow"}], timeout=0.4).stopped == "timeout"


@pytest.mark.parametrize(("method", "status", "is_kept"), [
    ("POST", 301, True), ("POST", 302, False), ("POST", 303, False), ("POST", 307, True), ("PUT", 301, True),
    ("PUT", 302, True), ("PUT", 303, False), ("PATCH", 302, True), ("DELETE", 301, True), ("DELETE", 302, True),
])  # fmt: skip
def test_a_redirect_keeps_a_write(serve, perform, method, status, is_kept):
    server = serve(a=(status, {"Location": "/b"}, b""), b=(301, {"Location": "/c"}, b""))
    assert perform(http=[{"url": f"{server.url}/a", "method": method, "json": [1]}]).error is None
    last_method, path, headers, body = server.seen[-1]
    assert (last_method, path, body) == ((method, "/c", b"[1]") if is_kept else ("GET", "/c", b""))
    assert not is_kept or headers["Content-Type"] == "application/json"


def test_a_redirected_write_takes_no_secret_to_another_server(serve, perform):
    other = serve()
    server = serve(away=(301, {"Location": other.url}, b""))
    secret = {"secrets": ["KEY"], "env": {"KEY": "tangerine"}}
    headers = {"Authorization": "Bearer hunter2", "X-Shop": "${{ env.KEY }}"}
    assert perform(http=[{"url": f"{server.url}/away", "headers": headers, "body": "plain"}], **secret).error is None
    end = perform(http=[{"url": f"{server.url}/away", "json": {"key": "${{ env.KEY }}"}}], **secret)
    assert "another server, and its body holds a secret" in end.error
    [(method, _, headers, body)] = other.seen
    assert (method, headers["Authorization"], headers["X-Shop"], body) == ("POST", None, None, b"plain")


@pytest.mark.parametrize(("headers", "seconds"), [
    ({"Retry-After": "120"}, 120),
    ({"Retry-After": "1.5"}, 2),
    ({"Retry-After": "Fri, 01 Jan 2010 00:02:00 GMT", "Date": "Fri, 01 Jan 2010 00:00:30 GMT"}, 90),
    ({"Retry-After": "Fri, 01 Jan 2010 00:02:00 GMT"}, 0),
    ({"Retry-After": "soon"}, 0),
    ({}, 0),
])  # fmt: skip
def test_retry_after_reaches_the_owner(serve, perform, headers, seconds):
    http = [{"url": f"{serve(busy=(503, headers, b'')).url}/busy"}]
    end = perform(http=http, output="secret")
    assert "answered 503" in end.error and end.retry_after == seconds
    assert end.error.endswith(f"(Retry-After: {seconds}s)") == bool(seconds)


def test_a_large_reply_that_nobody_asked_for_does_not_fail_the_task(serve, perform):
    http = [{"url": f"{serve(big=(200, {}, b'x' * 6_000_000)).url}/big"}]
    state, reason, _ = read_exit(Task("t", http=http), perform(http=http))
    assert state == "success" and reason.endswith("not kept: the reply is over the limit of 4 MiB")


@pytest.mark.parametrize(("kind", "body", "expected"), [
    (None, b"a\r\n", "a"), ("secret", b"a\r\n", "a"), ("lines", b"\r\n", []), ("json", b"\xef\xbb\xbf[1]", [1]),
])  # fmt: skip
def test_a_body_is_read_as_a_commands_output_is(serve, perform, kind, body, expected):
    assert json.loads(perform(http=[{"url": f"{serve(a=(200, {}, body)).url}/a"}], output=kind).output) == expected
