import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from runner.conditions.facts import Probe, ProbeResult
from runner.execution.local import LocalExecutor
from runner.model.launch import ProcessContext
from runner.scheduler.probes import Prober


def is_true(result):
    return result.holds or bool(result.files)


def probe(kind, target, arguments="[[], {}]", poll=5.0, timeout=30.0):
    return Probe(kind, target, arguments, poll, timeout, "check")


@pytest.fixture
def ask(tmp_path):
    """Asks all the probes at once, and returns the results by position, in the order that they came."""
    executor = LocalExecutor(str(tmp_path / ".supervisors"), outlive_owner=False, follow=True)
    answers = []
    prober = Prober(executor, lambda *answer: (answers.append(answer), executor.wake()))

    def ask(*probes, enough=None):
        for number, each in enumerate(probes):
            prober.start(number, each, ProcessContext(str(tmp_path), {"A": "1"}, ["sh", "-c"], None))
        executor.release()
        while len(answers) < (enough or len(probes)):
            assert all(prober.absorb(item) for item in executor.poll(1))
        assert len(dict(answers)) == len(answers)
        return dict(answers)

    yield ask
    executor.close()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path[1:].partition("?")[0]
            if path != "hang":
                self.send_response(int(path) if path.isdigit() else 302)
                self.send_header("Location", "/loop" if path == "loop" else "/200")
                self.send_header("Content-Length", "1000")
                self.end_headers()
            over.wait()  # The body never comes.

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        over.set()
        server.shutdown()


def check(result, expected):
    if isinstance(expected, bool):
        assert result == ProbeResult(expected)
    else:
        assert expected in result.error


@pytest.mark.parametrize(("asked", "expected"), [
    pytest.param(probe("command", 'test "$A" = 1'), True, id="exit-0"),
    pytest.param(probe("command", "exit 2"), False, id="exit-2"),
    pytest.param(probe("command", "exit 255"), False, id="exit-255"),
    pytest.param(probe("command", "no-such-program"), "no-such-program", id="not-found"),
    pytest.param(probe("command", "echo why; kill $$"), "signal 15: why", id="signal"),
    pytest.param(probe("command", "trap '' TERM; sleep 2", timeout=0.2), "no answer within 0.2s", id="hangs"),
    pytest.param(probe("python", "builtins:set", "[[[1]], {}]"), True, id="true-but-not-json"),
    pytest.param(probe("python", "builtins:list"), False, id="empty"),
    pytest.param(probe("python", "builtins:int", '[["x"], {}]'), "ValueError", id="raises"),
    pytest.param(probe("python", "sys:exit"), "instead of returning", id="exits"),
])  # fmt: skip
def test_a_process_answers(ask, asked, expected):
    check(ask(asked)[0], expected)


@pytest.mark.parametrize(("url", "expected"), [
    pytest.param("http://{}/200", True, id="ok"),
    pytest.param("http://{}/moved", True, id="redirect"),
    pytest.param("http://{}/503", False, id="error-status"),
    pytest.param("http://me:secret@{}/loop?secret", "redirects", id="redirect-loop"),
    pytest.param("https://me:secret@{}/200?secret", "TLS", id="tls"),
    pytest.param("me:secret@{}/200?secret", "not valid", id="no-scheme"),
    pytest.param("http://{}secret/", "not valid", id="bad-port"),
])  # fmt: skip
def test_a_server_answers(ask, server, url, expected):
    result = ask(probe("http_ok", url.format(server)))[0]
    check(result, expected)
    assert "secret" not in str(result)


def test_a_refused_connection_is_false(ask, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert ask(probe("http_ok", f"http://127.0.0.1:{deaf.getsockname()[1]}/"))[0] == ProbeResult(False)


def test_hung_probes_delay_no_other(ask, server):
    hung = [probe("command", "sleep 60"), probe("http_ok", f"http://{server}/hang")]
    quick = [probe("command", "true"), probe("http_ok", f"http://{server}/200"), probe("file_exists", ".")]
    found = ask(*hung, *quick, enough=3)
    assert {number: is_true(result) for number, result in found.items()} == {2: True, 3: True, 4: True}


@pytest.mark.parametrize(("kind", "target"), [("command", "true"), ("file_exists", ".")])
def test_a_thousand_at_once_are_each_answered(ask, kind, target):
    assert all(is_true(result) for result in ask(*[probe(kind, target)] * 1000).values())
