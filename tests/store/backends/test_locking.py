"""A stopped job never holds the write lock, and whoever else does is named."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

import pytest
from support import wait_for

from runner.model.state_paths import Layout
from runner.store.backends import lock_waits
from runner.store.backends.base import LockedError
from runner.store.connect import open_database, open_reader

needs_proc_locks = pytest.mark.skipif(not os.path.exists("/proc/locks"), reason="only Linux names a lock's holder")

WRITER = """
import sys, threading
from runner.model.state_paths import Layout
from runner.store.backends.job_control import handling_stops
from runner.store.connect import open_database

def write():
    database = open_database(Layout(sys.argv[1], sys.argv[2] or None, 600))
    print("open", flush=True)
    sys.stdin.readline()
    with database.writing():
        database.rows("UPDATE counters SET serial = serial + 1")
        print("writing", flush=True)
        sys.stdin.readline()
    print("written", flush=True)
    sys.stdin.readline()

if sys.argv[3] == "main":
    write()
else:
    with handling_stops():
        (thread := threading.Thread(target=write)).start()
        thread.join()
"""


@pytest.fixture
def layout(box, any_database):
    box.state.mkdir(0o700)
    return Layout(str(box.state), any_database)


@pytest.fixture
def short_waits(monkeypatch):
    monkeypatch.setattr(lock_waits, "WARN_AFTER", 0.1)
    monkeypatch.setattr(lock_waits, "TIMEOUT", 1.5)


@contextmanager
def writer(layout, thread="main"):
    """A terminal job, which takes its next step for each `step`."""
    command = [sys.executable, "-c", WRITER, layout.root, layout.database_url or "", thread]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1, process_group=0) as process:
        try:
            assert process.stdout.readline() == "open\n"
            yield process
        finally:
            process.kill()


def step(process, expected=None):
    process.stdin.write("\n")
    assert expected is None or process.stdout.readline() == f"{expected}\n"


def stopped_by(process):
    pid, status = os.waitpid(process.pid, os.WUNTRACED | os.WNOHANG)
    return os.WSTOPSIG(status) if pid and os.WIFSTOPPED(status) else None


@contextmanager
def another_program(layout, sql="UPDATE counters SET serial = serial"):
    """In an open transaction. Gives the words that name it."""
    if layout.database_url:
        import psycopg

        with psycopg.connect(layout.database_url, application_name="psql") as connection:
            connection.execute(sql)
            yield f"pid {connection.info.backend_pid} (psql"
        return
    code = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute(sys.argv[2]); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code, layout.database, sql], stdin=-1, stdout=-1) as process:
        try:
            process.stdout.readline()
            yield f"pid {process.pid} "
        finally:
            process.kill()


def serial_after_a_write(layout):
    with closing(open_database(layout)) as database, database.writing():
        return database.rows("SELECT serial FROM counters")[0][0]


@pytest.mark.parametrize("thread", ["main", "other"])
@pytest.mark.parametrize("stop", [signal.SIGTSTP, signal.SIGTTOU, signal.SIGTTIN], ids=lambda stop: stop.name)
def test_a_job_stops_only_once_it_has_committed(layout, thread, stop):
    with writer(layout, thread) as process:
        step(process, "writing")
        process.send_signal(stop)
        time.sleep(0.1)
        assert not stopped_by(process)
        step(process)
        assert wait_for(lambda: stopped_by(process)) == stop
        assert serial_after_a_write(layout) == 1
        process.send_signal(signal.SIGCONT)
        assert process.stdout.readline() == "written\n"


def test_a_job_that_is_continued_before_it_could_stop_goes_on(layout):
    with writer(layout) as process:
        step(process, "writing")
        process.send_signal(signal.SIGTSTP)
        time.sleep(0.1)
        process.send_signal(signal.SIGCONT)
        step(process, "written")
        step(process)
        assert process.wait(20) == 0


def test_a_job_that_is_stopped_while_it_waits_is_not_given_the_lock(layout):
    with writer(layout) as process:
        with another_program(layout):
            step(process)
            time.sleep(0.2)
            process.send_signal(signal.SIGTSTP)
            wait_for(lambda: stopped_by(process))
        assert serial_after_a_write(layout) == 0


def test_a_write_leaves_the_programs_signal_handlers_as_they_were(layout):
    numbers = signal.SIGTSTP, signal.SIGCONT
    before = list(map(signal.getsignal, numbers))
    serial_after_a_write(layout)
    assert list(map(signal.getsignal, numbers)) == before


@needs_proc_locks
def test_a_frozen_flowrun_is_named_and_the_wait_ends(layout, short_waits):
    said = []
    with closing(open_database(layout)) as database, writer(layout) as process:
        step(process, "writing")
        process.send_signal(signal.SIGSTOP)
        with lock_waits.reporting_waits(lambda text, _: said.append(text)):
            with pytest.raises(LockedError, match=f"pid {process.pid} "), database.writing():
                pass
            assert len(said) == 1 and f"pid {process.pid} " in said[0]
            assert layout.database_url or f"kill -CONT {process.pid}" in said[0]
            process.kill()
            process.wait()
            with database.writing():
                assert said[1:] == ["the database is no longer locked"]


@needs_proc_locks
def test_only_a_lock_that_lasts_counts_as_held(layout, short_waits):
    serial_after_a_write(layout)
    with closing(open_reader(layout)) as reader:
        assert lock_waits.lasting_holder(reader.database) is None
        with another_program(layout) as name:
            assert name in lock_waits.lasting_holder(reader.database).name


def test_a_locked_table_ends_a_query_with_its_holders_name(postgres, tmp_path, short_waits, monkeypatch):
    monkeypatch.setattr("runner.store.backends.postgres.LOCK_TIMEOUT_IN_TRANSACTION_MS", 100)
    layout = Layout(str(tmp_path), postgres)
    with closing(open_database(layout)) as database, another_program(layout, "LOCK TABLE runs") as name:
        with pytest.raises(LockedError, match=re.escape(name)):
            database.rows("SELECT id FROM runs")
        with pytest.raises(LockedError, match=re.escape(name)), database.writing():
            database.rows("SELECT id FROM runs")


def test_a_lock_on_a_jobs_row_is_named_and_not_the_scheduler_that_waits_for_it(box, postgres):
    box.env["FLOWRUN_DATABASE"] = postgres
    box.write("w.yaml", "schedule: every 1s\ntasks: {t: echo x >> beats}")
    box.start("up")
    wait_for(lambda: box.read("beats"))
    with another_program(Layout(str(box.state), postgres), "UPDATE jobs SET paused = paused") as name:
        assert name in wait_for(lambda: box.json("status", status=None)["stalls"])[0]


def test_a_writer_that_never_pauses_starves_no_other(layout):
    done, commits = threading.Event(), []

    def write_on_and_on():
        with closing(open_database(layout)) as database:
            while not done.is_set():
                with database.writing():
                    time.sleep(0.01)
                    commits.append(1)

    with closing(open_database(layout)) as database:
        (busy := threading.Thread(target=write_on_and_on)).start()
        try:
            first = len(wait_for(lambda: commits))
            for _ in range(20):
                seen = len(commits)
                while len(commits) == seen:
                    time.sleep(0.001)
                with database.writing():
                    pass
            assert len(commits) - first < 200
        finally:
            done.set()
            busy.join()


def test_a_leader_keeps_its_tasks_while_it_waits_for_the_lock(box, postgres):
    box.env |= {"FLOWRUN_DATABASE": postgres, "FLOWRUN_LEASE": "4"}
    box.write("beat.yaml", "schedule: every 1s\ntasks: {t: 'true'}")
    box.write("w.yaml", "tasks: {t: 'echo > began; until [ -e go ]; do sleep 0.05; done'}")
    box.start("up")
    box.flowrun("run", "w", "--detach")
    wait_for(lambda: box.read("began"))
    with another_program(Layout(str(box.state), postgres)):
        time.sleep(6)
    box.write("go", "")
    assert wait_for(lambda: (run := box.json("show", "w", status=None))["ended"] and run)["state"] == "success"


def test_a_slow_reader_only_puts_off_the_erasing_of_a_secret(tmp_path, monkeypatch):
    monkeypatch.setattr("runner.store.backends.sqlite.TIDY_TIMEOUT", 0.1)
    layout, log = Layout(str(tmp_path)), tmp_path / "state.db-wal"
    with closing(open_database(layout)) as database, closing(sqlite3.connect(layout.database)) as reader:
        reader.executescript("BEGIN; SELECT * FROM counters")
        with database.writing():
            database.rows("UPDATE counters SET serial = 1")
        database.scrub()
        assert log.stat().st_size
        reader.rollback()
        wait_for(lambda: database.check_present() or not log.stat().st_size)


@needs_proc_locks
def test_up_and_commands_name_the_holder_and_heed_signals(box, layout):
    box.write("w.yaml", "schedule: every 1s\ntasks: {t: echo x >> beats}")
    with open(box.folder / "said", "wb") as said:
        up = box.start("up", stderr=said)
    wait_for(lambda: box.read("beats"))
    with another_program(layout) as name:
        pause = box.start("pause", "w", stderr=subprocess.PIPE, text=True)
        wait_for(lambda: any("warning" in line and name in line for line in box.read("said")))
        assert name in pause.stderr.readline()
        assert name in box.json("status", status=1)["stalls"][0]
        pause.send_signal(signal.SIGINT)
        assert pause.wait(20) == 130
    beats = len(box.read("beats"))
    wait_for(lambda: len(box.read("beats")) > beats)
    with another_program(layout) as name:
        up.terminate()
        assert up.wait(25) == 0
        assert "stopped" in box.read("said")[-1] and name in box.read("said")[-1]
