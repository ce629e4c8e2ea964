"""Split a workflow into jobs: rules, each with the tasks that it drives."""

from collections.abc import Mapping
from typing import Any

from runner.loading.definitions.schedules import read_schedule
from runner.loading.yaml_tree.document import Document, Path
from runner.model.definitions import Job, Task
from runner.model.text import quote

POLICIES = ("catchup", "grace", "overlap")
NO_KEYS: Mapping[str, Any] = {}


def split_into_jobs(
    workflow: str,
    data: Mapping[str, Any],
    inherited: Mapping[str, Any],
    tasks: Mapping[str, Task],
    calendars: Mapping[str, Any],
    document: Document,
) -> list[Job]:
    """`inherited` holds the keys that a job takes unless its first task sets its own."""

    def job(name: str, members: list[str], own: Mapping[str, Any], path: Path, **start: Any) -> Job:
        keys = {**inherited, **own}
        zone, catchup = keys["timezone"], keys.get("catchup", "latest")
        schedule = None
        if "schedule" in own:
            schedule = read_schedule(own["schedule"], (*path, "schedule"), zone, calendars, document)
        return Job(
            name=name,
            workflow=workflow,
            tasks=members,
            rule=schedule.to_json() if schedule else None,
            timezone=schedule.timezone if schedule else zone,
            overlap=keys.get("overlap", "queue" if catchup == "all" else "skip"),
            catchup=catchup,
            grace=keys.get("grace"),
            if_=data.get("if"),
            wait=data.get("wait"),
            **start,
        )

    written, when = data.get("tasks", {}), data.get("when")
    has_rule = "schedule" in data or when is not None
    members: dict[str | None, list[str]] = {None: []}  # by their job's first task; None is the workflow
    heads: dict[str, str | None] = {}
    for name, task in tasks.items():
        keys = written[name] if type(written[name]) is dict else NO_KEYS
        upstream = {heads.get(need) for need in task.needs if "/" not in need}
        # `task.when` may come from `defaults`, and then it only makes the task wait.
        stands_alone = not upstream and not has_rule and (task.needs or "when" in keys)
        heads[name] = head = (
            name if "schedule" in keys or len(upstream) > 1 or stands_alone else next(iter(upstream), None)
        )
        members.setdefault(head, []).append(name)
        if head != name and not keys.keys().isdisjoint(POLICIES):
            where = "at the top of the file" if head is None else f"on {quote(head)}"
            for key in filter(keys.__contains__, POLICIES):
                message = f"{key!r} has no effect on {quote(name)}, which has no schedule or trigger of its own"
                document.error(("tasks", name, key), message, f"set it {where}", key=True)

    main = job(workflow, members.pop(None), data, (), when=when, trigger=None if "schedule" in data else when)
    if "schedule" in data and tasks and not main.tasks:
        message = "this schedule starts nothing, because every task has a rule of its own"
        document.warn(("schedule",), message, "remove it, or a task's own 'schedule'")
    jobs = [main] if main.tasks or not members else []
    for head, names in members.items():
        assert head is not None
        own = written[head] if type(written[head]) is dict else NO_KEYS
        follows_needs = "schedule" not in own and bool(tasks[head].needs)
        trigger = None if "schedule" in own or follows_needs else own.get("when")
        # If the workflow has no job of its own, its `when` applies to all the others.
        start = {"trigger": trigger, "follows_needs": follows_needs, "when": None if main.tasks else when}
        jobs.append(job(f"{workflow}/{head}", names, own, ("tasks", head), **start))
    return jobs
