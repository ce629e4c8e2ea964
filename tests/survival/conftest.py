import os
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest
from support import Sandbox, wait_for

from runner.execution.supervisor import processes


class Site(Sandbox):
    """A sandbox that knows every process descended from its commands, by a variable that they inherit."""

    def __init__(self, root):
        super().__init__(root)
        self.env["SURVIVAL_SITE"] = str(root)

    def descendants(self):
        mark = f"SURVIVAL_SITE={self.root}"
        return [pid for pids in processes.living().values() for pid in pids if processes.carries(pid, mark)]

    def supervisors(self):
        listing = subprocess.run(["ps", "-Aww", "-o", "pid=", "-o", "command="], capture_output=True, text=True)
        lines = listing.stdout.splitlines()
        return [int(line.split()[0]) for line in lines if f"{self.state}/supervisors/" in line]

    def kill(self, pids):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def power_off(self):
        for pid in self.descendants():  # first, so that none of them sees another die
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: self.kill(pids := self.descendants()) or not pids)

    def rows(self, sql):
        with closing(sqlite3.connect(f"file:{self.state}/state.db?mode=ro", uri=True)) as database:
            return database.execute(sql).fetchall()

    def ended(self, run=1):
        return wait_for(lambda: (found := self.json("show", run))["ended"] and found)


@pytest.fixture
def site(tmp_path, private_environment):
    made = Site(tmp_path)
    yield made
    made.power_off()
    made.stop_everything()
