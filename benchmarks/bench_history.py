import statistics
import time
from functools import partial
from pathlib import Path

from benchmarks.measuring import (
    FLOWRUN,
    ROUNDS,
    benchmark,
    compare,
    fresh_folder,
    peak_memory,
    time_process,
)
from benchmarks.past import make_past
from runner.engine import Workflows
from runner.loading import load_project
from runner.model.state_paths import Layout
from runner.scheduler.bootstrap import open_loop
from runner.scheduler.clock import Clock

WORKFLOWS = 20
PASTS = {"1,000 task runs": (1000, 0), "1,000,000 task runs": (1_000_000, 4000)}  # and skipped slots
COMMANDS = [["up", "--for", "0s"], ["tick"], ["history"], ["status"], ["run", "w1"]]
PASSES = 200


@benchmark
def history() -> None:
    """20 workflows, with a thousand past task runs and with a million"""
    with fresh_folder() as root:
        folders = {name: root / str(task_runs) for name, (task_runs, _) in PASTS.items()}
        for name, (task_runs, skipped) in PASTS.items():
            folder = folders[name]
            make_past(
                folder / "workflows", folder / ".state", workflows=WORKFLOWS, task_runs=task_runs, skipped=skipped
            )
            time_process([FLOWRUN, "tick"], folder)  # fills the cache, and prunes
        for words in COMMANDS:
            print(f" flowrun {' '.join(words)}")
            timers = {name: partial(time_process, [FLOWRUN, *words], path, (0, 1)) for name, path in folders.items()}
            compare(timers, 3 * ROUNDS)
        print(" a pass of the loop")
        compare({name: partial(time_pass, folder) for name, folder in folders.items()})
        print(" peak memory of flowrun up --for 3s, which includes a round of pruning")
        peaks = {name: peak_memory([FLOWRUN, "up", "--for", "3s"], folder) for name, folder in folders.items()}
        for name, peak in peaks.items():
            print(f"  {name:28} {peak / 2**20:6.1f} MiB {'':26} {peak / next(iter(peaks.values())):6.2f}x")


def time_pass(folder: Path) -> float:
    """One that takes the lock, reads what other owners have done and steps the engine."""
    workflows = load_project(str(folder / "workflows")).workflows
    with open_loop(Layout(str(folder / ".state")), 1, Clock(), lambda *_: None, print, leading=True) as loop:
        loop.post(Workflows(workflows))
        times = []
        for _ in range(PASSES):
            with loop.store.database.writing():
                loop.store.database.rows("UPDATE counters SET revision = revision + 1")
            began = time.perf_counter()
            loop.turn(0)
            times.append(time.perf_counter() - began)
    return statistics.median(times)
