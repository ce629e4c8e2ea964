import pytest

from runner import Project


@pytest.fixture
def project(box):
    return Project(box.folder, box.state)
