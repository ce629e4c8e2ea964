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
BENCHMARKS: dict[str, Callable[[], None]] = {}


def benchmark(function: Callable[[], None]) -> Callable[[], None]:
    BENCHMARKS[function.__name__] = function
    return function


@contextmanager
def fresh_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="flowrun-bench-") as folder:
        yield Path(folder)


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
