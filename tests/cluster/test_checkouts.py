"""A run that one machine began goes on in the checkout of whichever machine takes it up."""

import shutil

import pytest
from support import Sandbox

FLOW = """
    tasks:
      t: {if: "file_exists('w.yaml')", env_file: own.env, run: 'echo "$PWD $WHO"; [ -e go ]'}
"""


@pytest.fixture
def other(box, postgres):
    (box.root / "other").mkdir()
    host = Sandbox(box.root / "other")
    for each, name in ((box, "first"), (host, "second")):
        each.env["FLOWRUN_DATABASE"] = postgres
        each.write("sub/w.yaml", FLOW)
        each.write("sub/own.env", f"WHO={name}")
    host.write("sub/go", "")
    yield host
    host.stop_everything()


def test_a_detached_run_uses_the_schedulers_checkout(box, other):
    box.flowrun("run", "w", "--detach")
    shutil.rmtree(box.folder)
    other.flowrun("tick")
    assert other.flowrun("logs", 1).stdout.endswith(f"{other.folder}/sub second\n")


@pytest.mark.parametrize("is_migrated", [False, True], ids=["shared", "migrated"])
def test_a_retry_uses_the_checkout_that_it_is_given(box, other, postgres, is_migrated):
    if is_migrated:
        del box.env["FLOWRUN_DATABASE"]
    box.flowrun("run", "w", status=1)
    if is_migrated:
        box.env["FLOWRUN_DATABASE"] = postgres
        box.flowrun("migrate")
    assert f"{other.folder}/sub second" in other.flowrun("retry", 1).stdout


def test_a_folder_without_the_file_is_not_taken_for_a_checkout(box, other):
    box.flowrun("run", "w", status=1)
    (other.folder / "sub/w.yaml").unlink()
    assert f"{box.folder}/sub first" in other.flowrun("retry", 1, status=1).stdout
