import os
import pty

import pytest

from runner.cli.screen import Screen


@pytest.fixture
def terminal(monkeypatch):
    """A screen on a real terminal of 80 columns."""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("NO_COLOR", raising=False)
    leader, follower = pty.openpty()
    with open(follower, "w", encoding="utf-8") as stream:
        yield Screen(stream)
    os.close(leader)


@pytest.fixture
def plain(tmp_path):
    with open(tmp_path / "screen", "w", encoding="utf-8") as stream:
        yield Screen(stream)
