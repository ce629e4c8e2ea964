"""Split a workflow into jobs: rules, each with the tasks that it drives."""

from collections.abc import Mapping
from typing import Any

from runner.loading.document import Document, Path
from runner.model.definitions import Job, Task
from runner.timing import RuleError, Schedule


def split_into_jobs(
    workflow: str, data: Mapping[str, Any], tasks: Mapping[str, Task], timezone: str, document: Document
) -> list[Job]:
    catchup = data.get("catchup", "latest")
    job = Job(
        name=workflow,
        workflow=workflow,
        tasks=list(tasks),
        rule=_rule(data["schedule"], ("schedule",), timezone, document) if data.get("schedule") is not None else None,
        timezone=timezone,
        overlap=data.get("overlap", "queue" if catchup == "all" else "skip"),
        catchup=catchup,
        grace=data.get("grace"),
    )
    return [job]


def _rule(written: Any, path: Path, timezone: str, document: Document) -> str | None:
    # Parsing a list stops at its first mistake and does not say which item a warning is about.
    items = written if isinstance(written, list) else [written]
    parsed = [_parse(item, (*path, index), timezone, document) for index, item in enumerate(items)]
    for index, schedule in enumerate(parsed):
        for message, hint in schedule.warnings if schedule else ():
            document.warn((*path, index), message, hint)
    if not parsed or not all(parsed):
        return None
    whole = parsed[0] if len(parsed) == 1 else _parse(written, path, timezone, document)
    return whole.to_json() if whole else None


def _parse(rule: Any, path: Path, timezone: str, document: Document) -> Schedule | None:
    try:
        return Schedule.parse(rule, timezone=timezone)
    except RuleError as error:
        document.refuse(document.node((*path, *error.path)), error)
        return None
