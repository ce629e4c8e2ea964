import shutil

import pytest
from support import REPOSITORY

EXAMPLES = REPOSITORY / "workflows"


@pytest.fixture
def examples(box):
    shutil.copytree(EXAMPLES, box.folder, dirs_exist_ok=True)
    return box


def test_the_examples_have_no_problems_and_plan(examples):
    assert examples.json("validate")["problems"] == []
    assert "jacket" in examples.flowrun("plan").stdout


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.yaml") if path.stem != "flowrun"))
def test_an_example_succeeds_and_leaves_its_folder_clean(examples, name):
    before = set(examples.folder.rglob("*"))
    assert examples.json("run", name)["state"] == "success"
    assert set(examples.folder.rglob("*")) == before


def test_the_starter_project_works_and_is_never_written_over(box):
    box.flowrun("init")
    assert box.json("validate")["problems"] == []
    box.flowrun("run", "hello")
    box.flowrun("init", status=2)
