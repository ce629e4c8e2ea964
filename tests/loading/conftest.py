import textwrap

import pytest

from runner.loading import load_project


class Folder:
    """A project on disk."""

    def __init__(self, path):
        self.path = path
        path.mkdir()

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return file

    def load(self, **options):
        return load_project(str(self.path), **options)

    def workflow(self, content):
        self.write("w.yaml", content)
        catalog = self.load()
        assert not catalog.broken, catalog.problems
        return catalog.workflows["w"]

    def problems(self, content):
        self.write("w.yaml", content)
        return self.load().problems


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("FLOWRUN_DIR", raising=False)
    return tmp_path / "cache" / "flowrun"


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "project")
