"""`http` tasks, `http_ok` and notices take the same way to a server. Every server and proxy here is on loopback."""

import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import parse_headers
from socketserver import StreamRequestHandler, ThreadingTCPServer

import httpx
import pytest

from runner.conditions.facts import Probe
from runner.execution.proxies import is_exempt
from runner.external_checks.http_ok import ask_server
from runner.scheduler.notifications.send import post_json, service_for


@pytest.mark.parametrize(("no_proxy", "url", "expected"), [
    ("10.0.0.0/8", "http://10.1.2.3/", True),
    ("10.0.0.0/8,fd00::/8", "http://11.1.2.3/", False),
    ("10.0.0.0/8,fd00::/8", "http://[fd12::1]:81/", True),
    ("10.0.0.0/8,fd00::/8,::1", "http://example.test/", False),
    ("[fd00::]/8", "http://[fd12::1]/", True),
    ("::1", "http://[0:0::1]/", True),
    ("[::1]:81", "http://[::1]:81/", True),
    ("[::1]:81", "http://[::1]:82/", False),
    ("2.3", "http://10.1.2.3/", False),
    ("a.test:443", "https://a.test/", True),
    ("a.test:443", "http://a.test/", False),
    (".A.test", "http://a.test/", True),
    ("b.test, *.a.test", "http://www.a.test./", True),
    ("b.test a.test", "http://www.a.test/", True),
    ("a.test", "http://data.test/", False),
    ("http://a.test", "http://a.test/", True),
    ("http://a.test", "https://a.test/", False),
    ("xn--bcher-kva.test", "http://bücher.test/", True),
    ("a.test,*", "http://10.1.2.3/", True),
    (",.,<local>,1.2.3.4/99", "http://a.test/", False),
])  # fmt: skip
def test_no_proxy(no_proxy, url, expected):
    assert is_exempt(httpx.URL(url), no_proxy) is expected


class Answerer(StreamRequestHandler):
    """Answers any request itself, after a SOCKS5 handshake if the client begins one."""

    def handle(self):
        if self.rfile.peek(1)[:1] == b"\x05":
            self.rfile.read(3)
            self.wfile.write(b"\x05\x00")
            target = self.rfile.read(10)
            self.server.seen.append(f"{socket.inet_ntoa(target[4:8])}:{int.from_bytes(target[8:])}")
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        self.server.seen.append(self.rfile.readline().split()[1].decode())
        self.rfile.read(int(parse_headers(self.rfile).get("Content-Length", 0)))
        self.wfile.write(b"HTTP/1.1 204 No Content\r\n\r\n")


class Babbler(StreamRequestHandler):
    def handle(self):
        self.rfile.read(3)
        self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")


@pytest.fixture
def listen():
    servers = []

    def listen(handler=Answerer):
        servers.append(server := ThreadingTCPServer(("127.0.0.1", 0), handler))
        server.seen, server.address = [], f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server

    yield listen
    for server in servers:
        server.shutdown()
        server.server_close()


def notify(url):
    if service := service_for(url):
        return None if service.notify("body") else "not sent"
    return post_json(url, {})


@pytest.fixture(params=["task", "probe", "notice", "apprise"])
def get(request, perform, monkeypatch):
    """Gives the error, if there is one."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    def get(server, **env):
        url = f"http://{server.address}/x"
        if request.param == "task":
            return perform(http=[{"url": url}], env=env).error
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        if request.param != "probe":
            with ThreadPoolExecutor(1) as pool:  # Sending changes its thread for good.
                return pool.submit(notify, url.replace("http", "json") if request.param == "apprise" else url).result()
        return ask_server(Probe("http_ok", url, "", 1, 30, ""), time.monotonic() + 30).error

    return get


@pytest.mark.parametrize("name", ["NO_PROXY", "no_proxy"])
def test_an_address_in_a_range_is_reached_directly(listen, get, name):
    server, proxy = listen(), listen()
    assert get(server, HTTP_PROXY=proxy.address, **{name: "fd00::/8,127.0.0.0/8"}) is None
    assert (server.seen, proxy.seen) == (["/x"], [])


def test_another_address_goes_through_the_proxy(listen, get):
    server, proxy = listen(), listen()
    assert get(server, http_proxy=f"http://{proxy.address}", NO_PROXY="fd00::/8,10.0.0.0/8") is None
    assert (server.seen, proxy.seen) == ([], [f"http://{server.address}/x"])


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
def test_a_socks_proxy_is_used(listen, get, scheme):
    server, proxy = listen(), listen()
    assert get(server, ALL_PROXY=f"{scheme}://{proxy.address}/") is None
    assert (server.seen, proxy.seen) == ([], [server.address, "/x"])


@pytest.mark.parametrize("get", ["task", "probe"], indirect=True)
@pytest.mark.parametrize(("start", "words"), [("socks4://u:hunter2@", "write it as"), ("socks5://", "SOCKS5")])
def test_a_proxy_that_cannot_be_used_is_named(listen, get, start, words):
    error = get(listen(), ALL_PROXY=start + listen(Babbler).address)
    assert "ALL_PROXY" in error and words in error and "hunter2" not in error
