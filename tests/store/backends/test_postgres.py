import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from postgres_server import PASSWORD
from support import wait_for

from runner.model.state_paths import Layout
from runner.store.backends.base import DisplacedError, StoreError
from runner.store.cluster import leases
from runner.store.connect import open_postgres

KEEP = "INSERT INTO last_good (file, definition) VALUES (?, ?)"


@pytest.fixture
def connect(postgres, tmp_path):
    opened = []

    def one_more(lease=15.0):
        opened.append(database := open_postgres(Layout(str(tmp_path), postgres, lease)))
        return database

    yield one_more
    for database in opened:
        database.close()


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        pytest.param("'); DROP TABLE runs; -- \\' %s %(x)s ? $1", None, id="quotes-and-placeholders"),
        pytest.param("é 🙂\n", None, id="unicode"),
        pytest.param("a\0b\udcff", "a\ufffdb\ufffd", id="what-postgresql-cannot-hold"),
    ],
)
def test_text_stays_text(connect, text, stored):
    database = connect()
    with database.writing():
        database.many(KEEP, [["f", text]])
    assert database.rows("SELECT definition FROM last_good") == [(stored or text,)]


def test_names_sort_by_their_bytes_whatever_the_databases_locale(postgres_server, tmp_path):
    url = postgres_server.new_database("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-u-ka-shifted'")
    with closing(open_postgres(Layout(str(tmp_path), url))) as database:
        database.many(KEEP, [[name, ""] for name in ("w/t", "w-x/t", "W/t", "w_/t")])
        assert database.rows("SELECT file FROM last_good WHERE file >= ? AND file < ?", ["w/", "w0"]) == [("w/t",)]


def test_writers_that_start_at_once_make_one_schema_and_take_turns(connect):
    def count(_):
        database = connect()
        for _ in range(20):
            with database.writing():
                [(serial,)] = database.rows("SELECT serial FROM counters")
                database.many("UPDATE counters SET serial = ?", [[serial + 1]])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(count, range(6)))
    assert connect().rows("SELECT serial FROM counters") == [(120,)]


def test_a_frozen_writer_loses_the_lock_and_its_work(connect):
    frozen, other = connect(lease=0.3), connect()
    with pytest.raises(StoreError), frozen.writing():
        frozen.rows(KEEP, ["frozen", ""])
        with other.writing():
            other.many(KEEP, [["other", ""]])
    assert frozen.rows("SELECT file FROM last_good") == [("other",)]


def test_it_reconnects_and_gives_others_time_to(connect, postgres_server):
    database = connect()
    leases.add_owner(database, "silent")
    database.rows("UPDATE owners SET expires = 0")
    postgres_server.stop()
    with pytest.raises(StoreError, match="cannot reach"), database.writing():
        pass
    postgres_server.start()
    assert leases.owners(database) == leases.owners(connect()) == {"silent": True}


def test_a_new_leader_fences_off_the_last(connect):
    old, new = connect(), connect(lease=0.1)
    assert leases.take(old, "old", "up", "a", 1) == 1
    old.fence = leases.fence("old")
    assert leases.take(connect(), "new", "up", "b", 2) is None
    new.rows("UPDATE lease SET expires = 0")
    assert wait_for(lambda: leases.take(new, "new", "up", "b", 2)) == 2
    with pytest.raises(DisplacedError), old.writing():
        pass
    assert not leases.renew_owner(old, "old")


@pytest.mark.parametrize(
    ("url", "words"),
    [
        pytest.param("postgresql://u:{password}@127.0.0.1:{port}/absent", "cannot reach", id="no-such-database"),
        pytest.param("postgresql://127.0.0.1:{port}/absent?password={password}", "cannot reach", id="in-the-query"),
        pytest.param("mysql://u:{password}@127.0.0.1:{port}/x", "not a valid", id="another-kind"),
        pytest.param("postgresql://u:a@{password}@127.0.0.1:{port}/x", "not a valid", id="at-sign-in-password"),
        pytest.param("postgresql://u:{password}/a@127.0.0.1:{port}/x", "not a valid", id="slash-in-password"),
        pytest.param("postgresql://u:{password}%zz@127.0.0.1:{port}/x", "not a valid", id="bad-escape"),
    ],
)
def test_a_bad_address_is_explained_without_its_password(box, postgres_server, url, words):
    postgres_server.start()
    box.env["FLOWRUN_DATABASE"] = url.format(password=PASSWORD, port=postgres_server.port)
    done = box.flowrun("history", status=2)
    assert words in done.stderr and PASSWORD not in done.stdout + done.stderr


def test_without_the_extra_sqlite_works_and_postgresql_names_it(box, postgres):
    box.write("w.yaml", "tasks: {t: {run: 'true'}}")
    code = "import sys; sys.modules.update(psycopg=None, procrastinate=None); from runner.cli import main; main()"

    def run(**more):
        command = [sys.executable, "-c", code, "run", "w"]
        return subprocess.run(command, cwd=box.root, env=box.env | more, capture_output=True, text=True)

    assert run().returncode == 0
    done = run(FLOWRUN_DATABASE=postgres)
    assert done.returncode == 2 and "extra `cluster`" in done.stderr


def test_a_systemd_unit_asks_for_the_url_and_does_not_hold_it(box, postgres):
    box.write("w.yaml", "tasks: {t: {run: 'true'}}")
    box.env["FLOWRUN_DATABASE"] = postgres
    unit = box.json("service")
    assert unit["secrets"] == ["FLOWRUN_DATABASE"]
    assert "EnvironmentFile=/" in unit["text"] and PASSWORD not in unit["text"]
