import os

import pytest
from support import Sandbox


@pytest.fixture(autouse=True)
def private_environment(tmp_path_factory, monkeypatch):
    """Keep tests away from the state and cache of whoever runs them."""
    for name in [name for name in os.environ if name.startswith("FLOWRUN_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def box(tmp_path, private_environment):
    sandbox = Sandbox(tmp_path)
    yield sandbox
    sandbox.stop_everything()
