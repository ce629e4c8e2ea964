import json
from functools import partial

from benchmarks.measuring import FLOWRUN, benchmark, compare, fresh_folder, time_process
from benchmarks.runners import doit, luigi


def _flowrun_calls(count: int) -> float:
    with fresh_folder() as folder:
        (folder / "work.py").write_text("def nothing():\n    pass\n")
        tasks = "".join(f"  t{n}:\n    call: work:nothing\n" for n in range(count))
        (folder / "flow.yaml").write_text(f"tasks:\n{tasks}")
        return time_process([FLOWRUN, "run", "flow.yaml", "-j", "8"], folder)


def _luigi_calls(count: int) -> float:
    with fresh_folder() as folder:
        return time_process(luigi({f"t{n}": [] for n in range(count)}, 1, folder, work="pass"), folder)


@benchmark
def calls() -> None:
    """2,000 independent functions that do nothing: each in a process of its own in flowrun, all in one in Luigi"""
    compare({"flowrun": partial(_flowrun_calls, 2000), "luigi": partial(_luigi_calls, 2000)})


def _per_item(count: int) -> float:
    with fresh_folder() as folder:
        (folder / "flow.yaml").write_text(
            f"tasks:\n  each:\n    run: ['true']\n    foreach: {json.dumps([*range(count)])}"
        )
        return time_process([FLOWRUN, "run", "flow.yaml", "-j", "8"], folder) / count


@benchmark
def foreach() -> None:
    """the time for each item of a foreach"""
    compare({f"{count:,} items": partial(_per_item, count) for count in (10_000, 100_000)}, rounds=1)


@benchmark
def start_up() -> None:
    """whole commands, repeated in a project that has been used before, beside doit running one task"""
    with fresh_folder() as folder:
        (folder / "flow.yaml").write_text('schedule: "0 0 1 1 *"\ntasks: {t: echo x >> ran.txt}')
        commands = {"doit": doit({"t": []}, 1, folder)}
        commands |= {
            f"flowrun {words}": [FLOWRUN, *words.split()] for words in ("tick", "run flow", "status", "--help")
        }
        contenders = {name: partial(time_process, argv, folder, (0, 1)) for name, argv in commands.items()}
        for warm_up in contenders.values():
            warm_up()
        compare(contenders, rounds=21)
