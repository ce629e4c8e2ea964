"""Random projects, as plain definitions. Every schedule is `*/n` minutes, so its slots are multiples of a period."""

import re
from copy import deepcopy

POOLS = {"one": 1, "two": 2}
MINUTES = [10, 15, 20, 30]
RENAMED = "_new"  # ends the name of a workflow that has been renamed
POLL, SETTLE = 90, 20
UPON = ["any_success", "all_failure", "any_failure", "all_done", "any_done", "none_failed"]


def cron(minutes):
    return f"*/{minutes} * * * *"


def period(level):
    """In seconds; None for a workflow or task without a schedule."""
    return 60 * int(level["schedule"]["cron"].split()[0][2:]) if "schedule" in level else None


def periods(project):
    """By job."""
    levels = dict(project)
    levels |= {f"{name}/{task}": each for name, flow in project.items() for task, each in flow["tasks"].items()}
    return {job: period(level) for job, level in levels.items() if period(level)}


def watches_files(flow):
    return "file_" in flow.get("when", "")


def batch(flow, task):
    """How many of its workflow's files a task removes when it succeeds."""
    return int(flow["tasks"][task].get("env", {}).get("BATCH", 0))


def as_written(project, renamed):
    """The files, once those workflows have been renamed. Everything else here keeps to the first names."""

    def reference(text):
        return re.sub(r"\b(\w)(?=/)", lambda found: present(found[1]), text)

    def present(name):
        return name + RENAMED * (name in renamed)

    files = {}
    for name, flow in deepcopy(project).items():
        files[present(name)] = flow | ({"renamed_from": name} if name in renamed else {})
        for level in (files[present(name)], *flow["tasks"].values()):
            level.update({key: reference(level[key]) for key in level.keys() & {"when"}})
            level.update({key: list(map(reference, level[key])) for key in level.keys() & {"needs"}})
            level.update({key: present(level[key]) for key in level.keys() & {"workflow"}})
    return files


def random_project(rng, *, long_gaps):
    project = {}
    for name in "abc"[: rng.choice([1, 2, 2, 3])]:
        project[name] = _workflow(rng, name, project, long_gaps)
    return project


def edited(rng, project):
    project = deepcopy(project)
    flow = rng.choice(list(project.values()))
    for level in (flow, *flow["tasks"].values()):
        if "schedule" in level:
            level["schedule"]["cron"] = cron(rng.choice(MINUTES))
    flow["description"] = f"edition {rng.randrange(1000)}"
    return project


def _workflow(rng, folder, earlier, long_gaps):
    flow = {"overlap": rng.choice(["skip", "queue", "allow", "replace"]), "tasks": {}}
    others = [f"{name}/{task}" for name, each in earlier.items() for task in ("", *each["tasks"])]
    kind = rng.random()
    if kind < 0.62:
        flow |= _timing(rng, long_gaps)
    elif kind < 0.8:
        term = f"{rng.choice(['file_exists', 'file_changed'])}('{folder}', poll={POLL}, settle={SETTLE})"
        flow |= {"when": rng.choice([term, term, f"during(years=2000) or {term}"]), "wait": "12m"}
        flow["tasks"]["p"] = {"run": "work", "env": {"BATCH": rng.choice("0129")}}
    elif kind < 0.92:
        flow["when"] = f"after_done('{rng.choice(others)}')" if others and rng.random() < 0.5 else "every('15m')"
    _maybe(rng, flow, 0.2, max_parallel=rng.choice([1, 2]))
    _maybe(rng, flow, 0.1, timeout="8m")
    callable_ = [name for name, each in earlier.items() if "when" not in each]  # or a child may wait for a day
    for name in "pqr"[len(flow["tasks"]) : rng.randint(1, 3)]:
        task = flow["tasks"][name] = _task(rng, list(flow["tasks"]), others, callable_)
        if name != "p" and rng.random() < 0.12:
            task |= _timing(rng, long_gaps) | {"overlap": flow["overlap"]}
    return flow


def _timing(rng, long_gaps):
    keys = {"schedule": {"cron": cron(rng.choice(MINUTES))}, "catchup": rng.choice(["latest", "all", "none"])}
    _maybe(rng, keys["schedule"], 0.2, jitter=rng.choice(["20s", "3m"]))
    _maybe(rng, keys, 1 if long_gaps and keys["catchup"] == "all" else 0.2, grace=rng.choice(["2m", "25m"]))
    return keys


def _task(rng, siblings, others, workflows):
    kind = rng.random()
    task = {"workflow": rng.choice(workflows)} if workflows and kind < 0.12 else {"run": "work"}
    needs = [name for name in siblings if rng.random() < 0.55]
    if others and rng.random() < 0.3:
        needs.append(rng.choice(others))
    if needs:
        task |= {"needs": needs, "wait": "12m"}
        _maybe(rng, task, 0.3, upon=rng.choice(UPON))
    _maybe(rng, task, 0.3, retry={"times": rng.choice([1, 2]), "delay": rng.choice([0, 30, 200])})
    _maybe(rng, task, 0.15, timeout="3m")
    _maybe(rng, task, 0.1, allow_failure=True)
    _maybe(rng, task, 0.06, approval="go on?")
    _maybe(rng, task, 0.06, **{"if": "during(minutes='0-39')"})
    if needs:
        _maybe(rng, task, 0.15, when=rng.choice(["during(minutes='5-25,35-55')", f"not running('{needs[0]}')"]))
    if "run" in task:
        _maybe(rng, task, 0.35, pool=rng.choice(list(POOLS)))
        _maybe(rng, task, 0.15, foreach=[1, 2, 3], max_parallel=rng.choice([1, 2]))
    return task


def _maybe(rng, level, chance, **keys):
    if rng.random() < chance:
        level.update(keys)
