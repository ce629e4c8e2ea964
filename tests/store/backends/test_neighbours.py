"""Databases that hold other programs' tables, and a SQLite that is too old."""

import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from support import task_of

from runner.model.state_paths import Layout
from runner.store.backends.base import StoreError
from runner.store.connect import open_database, open_reader

psycopg = pytest.importorskip("psycopg")
PROCRASTINATE = (Path(pytest.importorskip("procrastinate").__file__).parent / "sql/schema.sql").read_text()
THEIR_JOB = "INSERT INTO procrastinate_jobs (queue_name, task_name, priority) VALUES ('q', 'send_mail', 9)"
THEIR_JOBS = "SELECT status::text FROM public.procrastinate_jobs WHERE task_name = 'send_mail'"
ROLES = count()


@pytest.fixture
def sql(box, postgres):
    box.env["FLOWRUN_DATABASE"] = postgres
    box.write("w.yaml", "tasks: {t: {queue: q, run: echo hello}}")
    box.write("local.yaml", "tasks: {t: echo hello}")
    with psycopg.connect(postgres, autocommit=True) as connection:
        yield connection.execute


@pytest.fixture
def role(sql):
    sql(f"CREATE ROLE {(name := f'neighbour{next(ROLES)}')} LOGIN")
    return name


def as_role(url, role):
    return url.replace("//flowrun:", f"//{role}:")


def run_on_a_worker(box):
    box.start("worker")
    assert task_of(box.json("run", "w"), "t")["state"] == "success"
    assert box.flowrun("logs", "w", "t").stdout == "hello\n"


def tables(sql, schema):
    return {name for (name,) in sql("SELECT tablename FROM pg_tables WHERE schemaname = %s", [schema])}


def test_it_works_beside_another_applications_tables_and_jobs(box, sql, postgres, role):
    sql(f"ALTER DATABASE {postgres.rpartition('/')[2]} OWNER TO {role}; SET ROLE {role}")
    for name in ("migrations", "jobs", "runs", "tasks"):
        sql(f"CREATE TABLE {name} (version int); INSERT INTO {name} VALUES (1), (2)")
    sql(f"{PROCRASTINATE}; {THEIR_JOB}")
    box.env["FLOWRUN_DATABASE"], before = as_role(postgres, role), tables(sql, "public")
    assert box.history() == []
    run_on_a_worker(box)
    assert tables(sql, "public") == before and "runs" in tables(sql, "flowrun")
    assert sql("TABLE public.migrations").fetchall() == [(1,), (2,)]
    assert sql(THEIR_JOBS).fetchall() == [("todo",)]


def test_a_worker_leaves_the_jobs_of_an_application_that_came_later(box, sql):
    box.flowrun("run", "local")
    sql(THEIR_JOB)
    run_on_a_worker(box)
    assert sql(THEIR_JOBS).fetchall() == [("todo",)]


def test_a_schema_named_after_the_role_hides_no_history(box, sql):
    box.flowrun("run", "local")
    assert "runs" in tables(sql, "public")  # where 0.1.0 put them too
    sql("CREATE SCHEMA flowrun; CREATE TABLE flowrun.runs (theirs int)")
    run_on_a_worker(box)
    assert len(box.history()) == 2 and tables(sql, "flowrun") == {"runs"}


def test_roles_with_different_search_paths_share_one_history(box, sql, postgres, role):
    sql("CREATE SCHEMA flowrun")
    box.flowrun("run", "local")
    box.env["FLOWRUN_DATABASE"] = as_role(postgres, role)
    assert "in the schema 'flowrun', which this role may not use" in box.flowrun("history", status=2).stderr
    sql(f"GRANT USAGE ON SCHEMA flowrun TO {role}")
    assert "hint: connect as the role" in box.flowrun("history", status=2).stderr
    sql(f"GRANT flowrun TO {role}")
    run_on_a_worker(box)
    assert len(box.history()) == 2 and not tables(sql, "public")


def test_a_role_that_may_create_nothing_is_told_what_to_ask_for(box, sql, postgres, role):
    sql("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    box.env["FLOWRUN_DATABASE"], remedy = as_role(postgres, role), f'CREATE SCHEMA flowrun AUTHORIZATION "{role}"'
    assert remedy in box.flowrun("run", "local", status=2).stderr
    sql(remedy)
    box.flowrun("run", "local")


@pytest.mark.parametrize(
    "theirs",
    ["CREATE TABLE migrations (name text)", "CREATE TABLE tasks (id int)", PROCRASTINATE],
    ids=["migrations", "tasks", "queue"],
)
def test_a_clash_that_it_cannot_avoid_is_refused_and_leaves_nothing(box, sql, postgres, role, theirs):
    sql(f"{theirs}; GRANT CREATE ON SCHEMA public TO {role}")
    box.env["FLOWRUN_DATABASE"], before = as_role(postgres, role), tables(sql, "public")
    assert "hint: " in box.flowrun("run", "local", status=2).stderr
    assert tables(sql, "public") == before


def test_a_search_path_in_the_url_chooses_the_schema(box, sql, postgres):
    for name in ("one", "two"):
        sql(f"CREATE SCHEMA {name}")
        box.env["FLOWRUN_DATABASE"] = f"{postgres}?options=-csearch_path%3D{name}"
        assert box.json("run", "local")["id"] == "1" and "runs" in tables(sql, name)
    box.env["FLOWRUN_DATABASE"] = postgres
    assert "several schemas" in box.flowrun("history", status=2).stderr


@pytest.mark.parametrize("table", ["migrations", "runs", "customers"])
def test_another_programs_sqlite_file_is_left_as_it_is(tmp_path, table):
    layout = Layout(str(tmp_path))
    with closing(sqlite3.connect(layout.database)) as theirs:
        theirs.executescript(f"CREATE TABLE {table} (name TEXT); INSERT INTO {table} VALUES ('x')")
    before = Path(layout.database).read_bytes()
    for opener in (open_database, open_reader):
        with pytest.raises(StoreError, match="another program's"):
            opener(layout)
    assert Path(layout.database).read_bytes() == before


def test_a_sqlite_that_is_too_old_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    with pytest.raises(StoreError, match=r"needs 3\.2\d\.0 or newer"):
        open_database(Layout(str(tmp_path)))
    assert not list(tmp_path.iterdir())
