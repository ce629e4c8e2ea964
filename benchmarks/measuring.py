"""Time things in turn and compare medians, since a shared machine's speed drifts."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

FLOWRUN = str(Path(sys.executable).with_name("flowrun"))
PEERS = Path(os.environ.get("PEERS") or Path(__file__).with_name(".peers")).absolute()
ROUNDS = int(os.environ.get("ROUNDS", "5"))
IDLE_SECONDS = 20
# A child starts with the peak of the process that made it, so a small one has to make it.
PEAK = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(os.wait4(child.pid, 0)[2].ru_maxrss)
"""
BENCHMARKS: dict[str, Callable[[], None]] = {}


def benchmark(function: Callable[[], None]) -> Callable[[], None]:
    BENCHMARKS[function.__name__] = function
    return function


@contextmanager
def fresh_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="flowrun-bench-") as folder:
        yield Path(folder)


@contextmanager
def project(files: Mapping[str, str]) -> Iterator[Path]:
    """A fresh folder with these workflows in `workflows/`."""
    with fresh_folder() as folder:
        (folder / "workflows").mkdir()
        for name, text in files.items():
            (folder / "workflows" / f"{name}.yaml").write_text(text)
        yield folder


def environment(folder: Path) -> dict[str, str]:
    """Keeps every tool's state and cache in `folder`, and turns off Dagu's telemetry and examples."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("FLOWRUN_", "MAKE"))}
    return inherited | {
        "FLOWRUN_STATE": str(folder / ".state"),
        "XDG_CACHE_HOME": str(folder / ".cache"),
        "DAGU_HOME": str(folder / ".dagu"),
        "DAGU_SKIP_EXAMPLES": "true",
        "DO_NOT_TRACK": "1",
        "SHELL": "/bin/sh",
    }


def time_process(argv: Sequence[str], folder: Path, statuses: Sequence[int] = (0,)) -> float:
    """The wall time of a whole process."""
    log, env = folder / ".output", environment(folder)
    with log.open("wb") as output:
        began = time.perf_counter()
        status = subprocess.call(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        seconds = time.perf_counter() - began
    if status not in statuses:
        raise RuntimeError(f"{argv} exited with {status}:\n{log.read_text(errors='replace')[-2000:]}")
    return seconds


def peak_memory(argv: Sequence[str], folder: Path) -> int:
    peak = int(subprocess.check_output([sys.executable, "-c", PEAK, *argv], cwd=folder, env=environment(folder)))
    return peak if sys.platform == "darwin" else peak * 1024


def print_idle_cost(folder: Path, settle: float = 3) -> None:
    """The processor time and the memory of an `up` that has nothing to do. Linux only."""

    def processor_seconds() -> float:
        return sum(int(path.read_text().split()[0]) for path in proc.glob("task/*/schedstat")) / 1e9

    with subprocess.Popen([FLOWRUN, "up", "--json"], cwd=folder, env=environment(folder), stdout=subprocess.PIPE) as up:
        try:
            proc = Path(f"/proc/{up.pid}")
            assert up.stdout and any(b'"started"' in line for line in up.stdout), "`up` did not start"
            time.sleep(settle)
            before = processor_seconds()
            time.sleep(IDLE_SECONDS)
            used, resident = processor_seconds() - before, int((proc / "statm").read_text().split()[1])
            assert up.poll() is None, "`up` has ended"
        finally:
            up.terminate()
    memory = resident * os.sysconf("SC_PAGE_SIZE") / 2**20
    print(f"  {used / IDLE_SECONDS:.3%} of a core over {IDLE_SECONDS} s, in {memory:.0f} MiB")


def compare(contenders: Mapping[str, Callable[[], float]], rounds: int = ROUNDS) -> None:
    """Print each contender's median, and its ratio to the first one's."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            samples[name].append(measure())
    base = statistics.median(next(iter(samples.values())))
    for name, times in samples.items():
        median, spread = statistics.median(times), f"({short(min(times))} to {short(max(times))})"
        print(f"  {name:28} {short(median):>10} {spread:26} {median / base:6.2f}x", flush=True)


def short(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"
