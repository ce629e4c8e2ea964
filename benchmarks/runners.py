"""The same graph of shell tasks, written for each runner. Every task is run by sh and leaves a line."""

import json
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.measuring import FLOWRUN, PEERS, fresh_folder, time_process

Graph = dict[str, list[str]]  # task -> its needs; the last task depends on all the others
COMMAND = "echo x >> ran.txt"
DAGU = PEERS / "dagu/package/bin/dagu"


def fan_graph(width: int) -> Graph:
    leaves = [f"t{n}" for n in range(width)]
    return {"root": [], **{leaf: ["root"] for leaf in leaves}, "sink": leaves}


def chain_graph(length: int) -> Graph:
    return {f"t{n}": [f"t{n - 1}"] * (n > 0) for n in range(length)}


def random_graph(size: int, *, shuffled: bool = False) -> Graph:
    """Each task needs up to three of the hundred before it."""
    dice = random.Random(size)
    needs = [
        {dice.randrange(max(0, n - 100), n) for _ in range(dice.randint(0, 3) if n else 0)} for n in range(size - 1)
    ]
    order = dice.sample(range(size - 1), size - 1) if shuffled else range(size - 1)
    loose = set(range(size - 1)).difference(*needs)
    return {f"t{n}": [f"t{need}" for need in needs[n]] for n in order} | {"sink": [f"t{n}" for n in loose]}


def flowrun(graph: Graph, jobs: int, folder: Path, head: str = "defaults: {shell: [sh, -c]}\n") -> list[str]:
    tasks = "".join(
        f"  {name}:\n    run: {COMMAND}\n    needs: [{', '.join(needs)}]\n" for name, needs in graph.items()
    )
    (folder / "flow.yaml").write_text(f"{head}tasks:\n{tasks}")
    return [FLOWRUN, "run", "flow.yaml", "-j", str(jobs)]


def make(graph: Graph, jobs: int, folder: Path) -> list[str]:
    rules = "".join(f"{name}: {' '.join(needs)}\n\t@{COMMAND}\n" for name, needs in graph.items())
    (folder / "Makefile").write_text(f".PHONY: {' '.join(graph)}\n{rules}")
    return ["make", "-j", str(jobs), next(reversed(graph))]


def doit(graph: Graph, jobs: int, folder: Path) -> list[str]:
    (folder / "dodo.py").write_text(
        f"def task_graph():\n    for name, needs in {graph!r}.items():\n"
        f"        yield {{'basename': name, 'actions': [{COMMAND!r}], 'task_dep': needs}}\n"
    )
    return [str(PEERS / "py/bin/doit"), "run", *(["-n", str(jobs), "-P", "thread"] if jobs > 1 else [])]


LUIGI = """
import pathlib, subprocess, luigi
NEEDS = {graph!r}
class Node(luigi.Task):
    name = luigi.Parameter()
    def requires(self): return [Node(need) for need in NEEDS[self.name]]
    def output(self): return luigi.LocalTarget(f"{{self.name}}.done")
    def run(self): {work}; pathlib.Path(self.output().path).touch()
goals = [Node(name) for name in {goals!r}]
raise SystemExit(not luigi.build(goals, local_scheduler=True, workers={jobs}, log_level="WARNING"))
"""


def luigi(
    graph: Graph, jobs: int, folder: Path, work: str = f"subprocess.check_call({COMMAND!r}, shell=True)"
) -> list[str]:
    needed = {need for needs in graph.values() for need in needs}
    goals = [name for name in graph if name not in needed]
    (folder / "graph.py").write_text(LUIGI.format(graph=graph, work=work, goals=goals, jobs=jobs))
    return [str(PEERS / "py/bin/python"), "graph.py"]


def dagu(graph: Graph, jobs: int, folder: Path) -> list[str]:
    steps = "".join(
        f"  - name: {name}\n    command: {COMMAND}\n    depends: [{', '.join(needs)}]\n"
        for name, needs in graph.items()
    )
    head = f"type: graph\nmaxActiveSteps: {jobs}\nworkingDir: {json.dumps(str(folder))}\n"
    (folder / "flow.yaml").write_text(f"{head}steps:\n{steps}")
    return [str(DAGU), "start", "--quiet", str(folder / "flow.yaml")]


Runner = Callable[[Graph, int, Path], list[str]]


def time_graph(runner: Runner, graph: Graph, jobs: int) -> float:
    """From an empty history and cache. It counts only if every task ran exactly once."""
    with fresh_folder() as folder:
        seconds = time_process(runner(graph, jobs, folder), folder)
        if (ran := len((folder / "ran.txt").read_text().split())) != len(graph):
            raise RuntimeError(f"{ran} of {len(graph)} tasks ran")
    return seconds


def contenders(graph: Graph, jobs: int, *runners: Runner) -> dict[str, Callable[[], float]]:
    installed = [runner for runner in runners if runner is not dagu or DAGU.exists()]
    return {runner.__name__: partial(time_graph, runner, graph, jobs) for runner in installed}
