"""The `up` command does not begin with a file that is still open for writing."""

import sys

import pytest
from support import wait_for

AT_ONCE = "schedule: {every: 1000d, immediately: true}\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells that a file is open")
def test_it_starts_the_others_and_waits_for_that_one(box):
    box.write("other.yaml", AT_ONCE + "tasks: {t: echo x >> other}")
    with open(box.folder / "w.yaml", "w") as file:
        print(AT_ONCE + "tasks:\n  t: echo >> said half", end="", file=file, flush=True)
        box.start("up")
        wait_for(lambda: box.read("other"))
        file.write(" and whole\n")
    assert wait_for(lambda: box.read("said")) == ["half and whole"]
