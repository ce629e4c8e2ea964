import os
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from itertools import cycle
from pathlib import Path

import httpx

from benchmarks.measuring import FLOWRUN, ROUNDS, benchmark, environment, fresh_folder, short, time_process
from benchmarks.past import make_past

WORKFLOWS, TASK_RUNS, WIDE = 1000, 1_000_000, 1000
WATCHED_FOR = float(os.environ.get("WATCHED_FOR", "20"))
READERS = 8
LOUD = "yes 'a line of an ordinary length, as a task might print one' | head -c 100000000 || true"


@benchmark
def web() -> None:
    """1,000 workflows with a million past task runs, a run of 1,000 tasks and a log of 100 MB"""
    with fresh_folder() as folder:
        project = folder / "workflows"
        make_past(project, folder / ".state", workflows=WORKFLOWS, task_runs=TASK_RUNS)
        tasks = "".join(f"  t{n}: {{run: 'true', needs: [{f't{n // 2}' if n else ''}]}}\n" for n in range(WIDE))
        (project / "wide.yaml").write_text(f"tasks:\n{tasks}")
        (project / "loud.yaml").write_text(f"tasks:\n  t: {LOUD}\n")
        (project / "beat.yaml").write_text("schedule: every 1s\ntasks: {t: {call: 'time:time'}}\n")
        for number in range(20):
            (project / f"hourly{number}.yaml").write_text("schedule: hourly\ntasks: {a: 'true', b: 'true'}\n")
        for name in ("wide", "loud"):
            time_process([FLOWRUN, "run", name], folder)
        with serving(folder) as api:
            paths = views(*(api.get(f"/api/runs?name={name}&tasks=false").json()[0]["id"] for name in ("wide", "loud")))
            for path in paths:
                answers = [api.get(path).raise_for_status() for _ in range(1 + 2 * ROUNDS)]
                first, *times = [answer.elapsed.total_seconds() for answer in answers]
                size = f"{len(answers[0].content) / 1000:,.0f} kB"
                print(f"  {path:52} {short(statistics.median(times)):>9}  (first {short(first)}, {size})", flush=True)
            print(f" how long after its slot a run starts, over {WATCHED_FOR:.0f} s")
            for readers in (0, READERS):
                late = lateness(api, paths, readers)
                median, worst = short(statistics.median(late)), short(max(late))
                print(f"  {readers} readers, without pause: median {median}, worst {worst}")


def views(wide: str, loud: str) -> list[str]:
    return [
        *(f"/api/{name}" for name in ("revision", "status", "problems", "jobs", "jobs?q=w9", "timeline")),
        *(f"/api/workflows/{name}{part}" for name in ("w1", "wide") for part in ("", "/grid", "/source")),
        *(f"/api/runs{query}" for query in ("", "?state=failed", "?name=w1", f"/{wide}?items=50", f"/{wide}/graph")),
        "/api/why?target=w1",
        f"/api/runs/{loud}/log?task=t&offset=-262144",
        f"/api/runs/{loud}/log/search?task=t&q=absent",
        "/metrics",
    ]


@contextmanager
def serving(folder: Path) -> Iterator[httpx.Client]:
    printed, argv = folder / ".printed", [FLOWRUN, "up", "--web", "127.0.0.1:0"]
    with (
        printed.open("w") as out,
        subprocess.Popen(argv, cwd=folder, env=environment(folder), stdout=out, stderr=out) as up,
    ):
        try:
            while not (link := re.search(r"(http://\S+/)#token=(\S+)\n", printed.read_text())):
                if up.poll() is not None:
                    raise RuntimeError(f"{argv} exited with {up.returncode}")
                time.sleep(0.1)
            signed = {"Authorization": f"Bearer {link[2]}"}
            with httpx.Client(base_url=link[1], headers=signed, trust_env=False, timeout=60) as api:
                yield api
        finally:
            up.terminate()


def lateness(api: httpx.Client, paths: list[str], readers: int) -> list[float]:
    """By the clock of the task itself, so that starting its process counts too."""
    began = time.time()

    def read(first: int) -> None:
        for path in cycle(paths[first:] + paths[:first]):
            if time.time() > began + WATCHED_FOR:
                return
            api.get(path).raise_for_status()

    with ThreadPoolExecutor(READERS) as pool:
        reading = pool.map(read, range(readers))
        time.sleep(WATCHED_FOR)
        list(reading)
    runs = api.get("/api/runs?name=beat&limit=1000").json()
    slots = [(datetime.fromisoformat(run["slot"]).timestamp(), run) for run in runs]
    watched = [(slot, run) for slot, run in slots if began < slot < began + WATCHED_FOR - 1]
    if lost := [run["slot"] for _, run in watched if run["state"] != "success"]:
        raise RuntimeError(f"these slots did not run: {lost}")
    return [float(run["tasks"][0]["output"]) - slot for slot, run in watched]
