"""A throwaway PostgreSQL on loopback."""

import glob
import itertools
import os
import shutil
import socket
import subprocess
import tempfile

import pytest

PASSWORD = "s3cret-word"
# The server refuses to run as root.
ACCOUNT = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}


def programs():
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    if found is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("PostgreSQL is not installed (no initdb)")
    return os.path.dirname(os.path.realpath(found))


class PostgresServer:
    def __init__(self):
        self._programs, self._numbers = programs(), itertools.count()
        self._folder = tempfile.mkdtemp(prefix="flowrun-postgres-")
        if ACCOUNT:
            shutil.chown(self._folder, ACCOUNT["user"])
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.is_up = False
        self._run("initdb", "--no-sync", "--auth=trust", "--username=flowrun", "--encoding=UTF8", "--locale=C")
        self.start()

    def url(self, name):
        return f"postgresql://flowrun:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self, options=""):
        import psycopg

        self.start()
        name = f"test{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def start(self):
        if not self.is_up:
            options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync=off -c shared_buffers=32MB"
            self._run("pg_ctl", "start", "--wait", "--log", f"{self._folder}/log", "-o", options)
            self.is_up = True

    def stop(self, mode="fast"):
        if self.is_up:
            self._run("pg_ctl", "stop", "--wait", "--mode", mode)
            self.is_up = False

    def close(self):
        self.stop("immediate")
        shutil.rmtree(self._folder)

    def _run(self, program, *args):
        command = [f"{self._programs}/{program}", *args, "-D", f"{self._folder}/data"]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, timeout=60, **ACCOUNT)
        assert done.returncode == 0, done.stdout + done.stderr
