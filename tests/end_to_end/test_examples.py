import shutil

import pytest
from support import REPOSITORY, task_of, wait_for

EXAMPLES = REPOSITORY / "workflows"
WITH_TESTS_OF_THEIR_OWN = {"flowrun", "inbox", "month-end", "rolling-table"}


@pytest.fixture
def examples(box):
    shutil.copytree(EXAMPLES, box.folder, dirs_exist_ok=True)
    box.env["HOME"] = str(box.root)
    before = set(box.folder.rglob("*"))
    yield box
    assert set(box.folder.rglob("*")) == before


def test_the_examples_have_no_problems_and_plan(examples):
    assert examples.json("validate")["problems"] == []
    assert "get-dressed" in examples.flowrun("plan").stdout


@pytest.mark.parametrize("name", sorted({path.stem for path in EXAMPLES.glob("*.yaml")} - WITH_TESTS_OF_THEIR_OWN))
def test_an_example_succeeds(examples, name):
    assert examples.json("run", name)["state"] == "success"


def test_the_import_goes_on_without_a_broken_source(examples):
    assert "merged 11 of 12" in examples.flowrun("run", "nightly-import", "-p", "broken=ads").stdout


def test_the_rolling_table_is_backfilled_after_the_import(examples):
    days = ("--from", "2026-03-01", "--to", "2026-03-02")
    examples.flowrun("backfill", "rolling-table", *days, status=1)
    examples.flowrun("backfill", "nightly-import", *days)
    examples.flowrun("backfill", "rolling-table", *days)
    assert "2026-03-02, on top of 2026-03-01" in examples.flowrun("logs", "rolling-table").stdout


def test_the_inbox_is_emptied(examples):
    inbox = examples.root / "flowrun-inbox"
    inbox.mkdir()
    (inbox / "a b.csv").write_text("1\n")
    examples.flowrun("tick", "workflows/inbox.yaml")
    assert [path.name for path in inbox.iterdir()] == ["a b.csv.done"]


def test_the_report_is_sent_once_approved(examples):
    run = examples.start("run", "month-end")
    wait_for(lambda: [each for each in examples.history() if task_of(each, "send")["state"] == "waiting"])
    examples.flowrun("approve", 1, "send")
    assert run.wait(20) == 0
    assert examples.flowrun("logs", 1, "send").stdout.startswith("sent: Report for ")


def test_the_starter_project_works_and_is_never_written_over(box):
    box.flowrun("init")
    assert box.json("validate")["problems"] == []
    box.flowrun("run", "hello")
    box.flowrun("init", status=2)
