import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmarks.measuring import (
    FLOWRUN,
    PEERS,
    benchmark,
    compare,
    fresh_folder,
    peak_memory,
    print_idle_cost,
    project,
    short,
    time_process,
)
from benchmarks.runners import DAGU, Graph, Runner, dagu, flowrun, random_graph

BURST = 100
STAMP = "echo $EPOCHREALTIME >> started"
APSCHEDULER = f"""
import subprocess, sys, time
from datetime import datetime
from apscheduler.schedulers.background import BackgroundScheduler
scheduler, due = BackgroundScheduler(), float(sys.argv[1])
for _ in range({BURST}):
    command = [["bash", "-eo", "pipefail", "-c", {STAMP!r}]]
    scheduler.add_job(subprocess.run, "date", run_date=datetime.fromtimestamp(due), args=command)
scheduler.start()
time.sleep(due + 1 - time.time())
"""


def _validate(runner: Runner, command: Sequence[str], graph: Graph) -> float:
    with fresh_folder() as folder:
        runner(graph, 1, folder)
        return time_process([*command, "validate", str(folder / "flow.yaml")], folder)


@benchmark
def validate() -> None:
    """checking a random graph of 10,000 tasks that has never been seen, in dependency order and shuffled"""
    for shuffled in (False, True):
        graph, label = random_graph(10_000, shuffled=shuffled), ", shuffled" * shuffled
        contenders = {f"flowrun{label}": partial(_validate, flowrun, [FLOWRUN], graph)}
        compare(contenders | ({f"dagu{label}": partial(_validate, dagu, [str(DAGU)], graph)} if DAGU.exists() else {}))


@benchmark
def large() -> None:
    """`plan` and `run` of a random graph of 10,000 tasks and of one ten times that, never seen before"""
    for words in ("plan", "run flow -j 8"):
        base = None
        for size in (10_000, 100_000):
            with fresh_folder() as folder:
                flowrun(random_graph(size), 8, folder, head="schedule: daily\ndefaults: {shell: [sh, -c]}\n")
                began = time.perf_counter()
                peak = peak_memory([FLOWRUN, *words.split()], folder)
                seconds = time.perf_counter() - began
            base = base or seconds
            label = f"{words.split()[0]}, {size:,} tasks"
            print(
                f"  {label:28} {short(seconds):>10} {peak / 2**20:6.0f} MiB {'':15} {seconds / base:6.2f}x", flush=True
            )


def _lateness(start: Callable[[Path, int], None]) -> float:
    due = int(time.time()) + 3
    rule = time.strftime("%S %M %H * * *", time.gmtime(due))
    with project({f"w{n}": f'schedule: "{rule}"\ntasks: {{t: {STAMP}}}' for n in range(BURST)}) as folder:
        start(folder / "workflows", due)
        stamps = [float(line.replace(",", ".")) for line in (folder / "workflows/started").read_text().split()]
    assert len(stamps) == BURST
    return max(stamps) - due


@benchmark
def burst() -> None:
    """how late the last of 100 jobs starts that are due at one instant"""

    def ours(folder: Path, due: int) -> None:
        time_process([FLOWRUN, "up", "--for", f"{due + 0.8 - time.time():.1f}s", "--state", "../state"], folder)

    def theirs(folder: Path, due: int) -> None:
        time_process([str(PEERS / "py/bin/python"), "-c", APSCHEDULER, str(due)], folder)

    compare({"apscheduler": partial(_lateness, theirs), "flowrun": partial(_lateness, ours)})


@benchmark
def many() -> None:
    """10,000 scheduled workflows: whole commands, then an `up` with nothing due"""
    hour = (time.gmtime().tm_hour + 3) % 24
    files = {f"w{n}": f'schedule: "{n % 60} {hour} {n % 28 + 1} * *"\ntasks: {{t: "true"}}' for n in range(10_000)}
    with project(files) as folder:
        for words in ("validate", "validate", "tick", "tick", "status", "list", "plan", "run w1"):
            print(f"  flowrun {words:20} {short(time_process([FLOWRUN, *words.split()], folder, (0, 1))):>10}")
        print_idle_cost(folder, settle=6)
