import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measuring import FLOWRUN, benchmark, compare, environment, fresh_folder

TASKS, LINKS, JOBS = 1000, 200, 8

BARE_WORKER = f"""
import subprocess, sys, procrastinate
app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=sys.argv[1]))
@app.task(name="shell")
def shell():
    subprocess.run(["bash", "-eo", "pipefail", "-c", "true"], check=True)
app.run_worker(concurrency={JOBS}, delete_jobs="always", fetch_job_polling_interval=0.25)
"""


def _server() -> Any:
    """The tests' throwaway server, but one that waits for its disk."""
    from tests.postgres_server import PostgresServer

    class Durable(PostgresServer):
        def _run(self, program: str, *args: str) -> None:
            super()._run(program, *(arg.replace("fsync=off", "fsync=on") for arg in args))

    return closing(Durable())


def _wait_for_count(connection: Any, table: str, count: int) -> None:
    give_up = time.monotonic() + 120
    while connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0] != count:
        if time.monotonic() > give_up:
            raise RuntimeError(f"{table} never had {count} rows")
        time.sleep(0.02)


@contextmanager
def _workers(argv: Sequence[str], count: int, url: str, folder: Path) -> Iterator[Any]:
    """Gives a connection, once they are all ready."""
    import procrastinate.schema
    import psycopg

    env = environment(folder) | {"FLOWRUN_DATABASE": url}
    with psycopg.connect(url, autocommit=True) as connection, ExitStack() as stack:
        if argv[0] == FLOWRUN:
            subprocess.run([FLOWRUN, "tick"], cwd=folder, env=env, capture_output=True, check=True)  # makes the tables
        else:
            connection.execute(procrastinate.schema.SchemaManager.get_schema())
        for _ in range(count):
            quiet = subprocess.DEVNULL
            worker = stack.enter_context(subprocess.Popen(argv, cwd=folder, env=env, stdout=quiet, stderr=quiet))
            stack.callback(worker.terminate)
        _wait_for_count(connection, "procrastinate_workers", count)
        yield connection


def _flowrun(server: Any, workers: int, tasks: dict[str, Any]) -> float:
    """From the start of the run to its end, for each task."""
    url = server.new_database()
    with fresh_folder() as folder:
        (folder / "flow.yaml").write_text(json.dumps({"defaults": {"queue": "q"}, "tasks": tasks}))
        with _workers([FLOWRUN, "worker", "-j", str(JOBS)], workers, url, folder):
            env = environment(folder) | {"FLOWRUN_DATABASE": url}
            argv = [FLOWRUN, "run", "flow", "-j", "64", "--json"]
            run = json.loads(subprocess.run(argv, cwd=folder, env=env, capture_output=True, check=True).stdout)
    return float(run["seconds"]) / len(tasks)


def _bare(server: Any, workers: int) -> float:
    """From deferring all jobs at once to an empty queue, for each job."""
    import procrastinate

    url = server.new_database()
    app = procrastinate.App(connector=procrastinate.SyncPsycopgConnector(conninfo=url))
    argv = [sys.executable, "-c", BARE_WORKER, url]
    with fresh_folder() as folder, _workers(argv, workers, url, folder) as connection, app.open():
        began = time.perf_counter()
        app.configure_task("shell").batch_defer(*[{}] * TASKS)
        _wait_for_count(connection, "procrastinate_jobs", 0)
        return (time.perf_counter() - began) / TASKS


@benchmark
def cluster_throughput() -> None:
    """the time for each of 1,000 independent shell tasks on workers with 8 places, beside bare Procrastinate"""
    tasks = {f"t{n}": "true" for n in range(TASKS)}
    with _server() as server:
        for count in (1, 2, 4):
            bare, ours = partial(_bare, server, count), partial(_flowrun, server, count, tasks)
            compare({f"Procrastinate, workers: {count}": bare, f"flowrun, workers: {count}": ours})


@benchmark
def cluster_chain() -> None:
    """the time for each link in a chain of 200 shell tasks on workers"""
    tasks = {f"t{n}": {"run": "true", "needs": [f"t{n - 1}"] if n else []} for n in range(LINKS)}
    with _server() as server:
        compare({f"workers: {count}": partial(_flowrun, server, count, tasks) for count in (1, 2, 4)})
