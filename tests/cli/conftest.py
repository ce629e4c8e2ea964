import os
import pty

import pytest

from runner.cli.terminal import Terminal
from runner.operations.project.workspace import Workspace


@pytest.fixture
def terminal(monkeypatch):
    """A screen on a real terminal of 80 columns."""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("NO_COLOR", raising=False)
    leader, follower = pty.openpty()
    with open(follower, "w", encoding="utf-8") as stream:
        yield Terminal(stream)
    os.close(leader)


@pytest.fixture
def plain(tmp_path):
    with open(tmp_path / "screen", "w", encoding="utf-8") as stream:
        yield Terminal(stream)


@pytest.fixture
def workspace(tmp_path):
    def write(**files):
        (tmp_path / "workflows").mkdir(exist_ok=True)
        for name, text in files.items():
            (tmp_path / "workflows" / f"{name}.yaml").write_text(text)
        return Workspace(str(tmp_path / "workflows"), str(tmp_path / "state"))

    return write
