from functools import partial
from pathlib import Path

from benchmarks.measuring import FLOWRUN, benchmark, compare, fresh_folder, time_process
from benchmarks.runners import Graph, chain_graph, contenders, dagu, doit, fan_graph, flowrun, luigi, make, random_graph


@benchmark
def fan() -> None:
    """5,000 independent shell tasks, 8 at a time"""
    compare(contenders(fan_graph(5000), 8, make, flowrun, doit))


@benchmark
def chain() -> None:
    """a chain of 2,000 shell tasks"""
    compare(contenders(chain_graph(2000), 1, make, flowrun, doit))


@benchmark
def small_fan() -> None:
    """1,000 independent shell tasks, 8 at a time"""
    compare(contenders(fan_graph(1000), 8, flowrun, make, doit, luigi, dagu), rounds=3)


@benchmark
def small_chain() -> None:
    """a chain of 200 shell tasks"""
    compare(contenders(chain_graph(200), 1, flowrun, make, doit, luigi, dagu), rounds=3)


@benchmark
def tangle() -> None:
    """a random graph of 5,000 shell tasks in no order, 8 at a time, also with flowrun's default shell"""

    def flowrun_with_bash(graph: Graph, jobs: int, folder: Path) -> list[str]:
        return flowrun(graph, jobs, folder, head="")

    compare(contenders(random_graph(5000, shuffled=True), 8, make, flowrun, flowrun_with_bash), rounds=3)


def _chatty(runner: str) -> float:
    command, names = "seq 2000000", [f"t{n}" for n in range(8)]
    with fresh_folder() as folder:
        (folder / "Makefile").write_text(f"all: {' '.join(names)}\n{' '.join(names)}:\n\t@{command}\n")
        (folder / "flow.yaml").write_text("tasks:\n" + "".join(f"  {name}: {command}\n" for name in names))
        return time_process(["make", "-j8"] if runner == "make" else [FLOWRUN, "run", "flow.yaml"], folder)


@benchmark
def chatty() -> None:
    """8 tasks that each print 2 million lines, shown and (by flowrun) logged and labelled"""
    compare({runner: partial(_chatty, runner) for runner in ("make", "flowrun")}, rounds=3)
