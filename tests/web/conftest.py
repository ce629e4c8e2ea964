"""A real headless Chromium, and a flowrun on loopback for it to visit."""

import os
import shutil
import socket
import subprocess

import pytest
from support import wait_for

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
TIMEOUT_MS = 15_000


# Playwright keeps an event loop running in this thread, so it must be gone before other modules' tests run.
@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"browser tests need one of {', '.join(BROWSERS)} on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS)


@pytest.fixture
def page(browser, box):
    """Fails the test on any console error, except those that hold a text listed in `page.expected_errors`.

    It asks for `box` so that it is closed before the server is.
    """
    context = browser.new_context(viewport={"width": 1280, "height": 800}, timezone_id="UTC", locale="en-US")
    context.set_default_timeout(TIMEOUT_MS)
    page, errors = context.new_page(), []
    page.expected_errors = []
    page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    unexpected = [error for error in errors if not any(text in error for text in page.expected_errors)]
    context.close()
    assert unexpected == []


class Site:
    """`up --web` on the box's project. It starts at the first `open`, so write the workflows before that."""

    token = "token-for-tests"

    def __init__(self, box, page):
        self.box, self.page, self.process = box, page, None
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.port = spare.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self, *, scheduler=True):
        self.box.env["FLOWRUN_TOKEN"] = self.token
        command = ["up", "--web"] if scheduler else ["web"]
        log = self.box.root / "site.log"
        with log.open("w") as output:
            self.process = self.box.start(*command, f"127.0.0.1:{self.port}", stdout=output, stderr=subprocess.STDOUT)
        wait_for(lambda: self.process.poll() is not None or self.listens())
        assert self.process.poll() is None, log.read_text()

    def listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.terminate()
        self.process.wait(20)
        wait_for(lambda: not self.listens())

    def open(self, route="/"):
        """Sign in and show a route, such as `/runs/12?task=load`."""
        if self.process is None:
            self.start()
        route = route.removeprefix("#")
        self.page.goto(f"{self.url}/#{route}{'&' if '?' in route else '?'}token={self.token}")
        return self.page


@pytest.fixture
def site(box, page):
    return Site(box, page)
