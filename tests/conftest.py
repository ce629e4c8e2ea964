import os

import pytest
from postgres_server import PostgresServer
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


@pytest.fixture(scope="session")
def postgres_server():
    """One for each test process. A test may `stop` and `start` it."""
    server = PostgresServer()
    yield server
    server.close()


@pytest.fixture
def postgres(postgres_server):
    """The URL of a fresh database."""
    return postgres_server.new_database()


@pytest.fixture(params=["sqlite", "postgres"])
def any_database(request, box, monkeypatch):
    """Run a test on each database: `box` and the environment are set to it. Gives the URL, or None for SQLite."""
    if request.param == "sqlite":
        return None
    box.env["FLOWRUN_DATABASE"] = url = request.getfixturevalue("postgres")
    monkeypatch.setenv("FLOWRUN_DATABASE", url)
    return url
