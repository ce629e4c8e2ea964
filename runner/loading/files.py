"""The stage that takes each file alone: bytes, tree, data, validation, model."""

import os
import textwrap
from collections.abc import Mapping
from typing import Any

from runner.loading import pitfalls
from runner.loading.compiled import Compiled, Link
from runner.loading.conversion import convert
from runner.loading.discovery import default_name
from runner.loading.document import Document
from runner.loading.jobs import POLICIES, split_into_jobs
from runner.loading.limits import MAX_TASKS
from runner.loading.rules import check_calendars
from runner.loading.schema import Kind
from runner.loading.source import Source
from runner.loading.statements import KEYS, StatementCheck, read_statement
from runner.loading.syntax import parse
from runner.loading.tasks import build_tasks
from runner.loading.validation import valid_part
from runner.model.definitions import Variables, Workflow
from runner.model.errors import FlowrunError


def compile_settings(file: str, content: bytes) -> Compiled:
    source = Source(file, content)
    if (root := parse(source)) is None:
        return Compiled(source.problems)
    document = Document(source, root)
    settings = _data(document, "settings")
    for key in filter((defaults := settings.get("defaults", {})).__contains__, KEYS):
        read_statement(defaults, ("defaults",), key, document)
    check_calendars(settings.get("calendars", {}), document)
    return Compiled(source.problems, settings=settings, local_zone=document.local_zone)


def compile_workflow(file: str, content: bytes, settings: Mapping[str, Any]) -> Compiled:
    source = Source(file, content)
    root = parse(source)
    if root is None or _has_too_many_tasks(document := Document(source, root)):
        return Compiled(source.problems)
    links: list[Link] = []
    workflow = _build_workflow(_data(document, "workflow"), settings, links, document)
    pitfalls.check_commands(workflow, document)
    return Compiled(
        problems=source.problems,
        name=workflow.name,
        workflow=None if source.has_errors else workflow,
        expectations=list(pitfalls.expectations(workflow, document)),
        local_zone=document.local_zone,
        links=links,
    )


def parse_again(file: str, content: bytes) -> Document | None:
    """To place an error that only the whole project shows. Trees are not kept."""
    source = Source(file, content)
    root = parse(source)
    return None if root is None else Document(source, root)


def _data(document: Document, kind: Kind) -> dict[str, Any]:
    return valid_part(convert(document, kind), kind, document)


def _has_too_many_tasks(document: Document) -> bool:
    tasks = document.node(("tasks",)).value
    if not isinstance(tasks, dict) or len(tasks) <= MAX_TASKS:
        return False
    message = f"{len(tasks):,} tasks are more than the {MAX_TASKS:,} that a workflow may have"
    document.error(("tasks",), message, "split it into several workflows", key=True)
    return True


def _build_workflow(
    data: Mapping[str, Any], settings: Mapping[str, Any], links: list[Link], document: Document
) -> Workflow:
    name = data.get("name") or default_name(document.source.file)
    project = {"env": settings.get("env", {}), "timezone": settings.get("timezone", "UTC")}
    for_all_tasks = {key: data[key] for key in ("env", "cwd", "timezone", "wait", *POLICIES) if key in data}
    levels = [project, settings.get("defaults", {}), for_all_tasks, data.get("defaults", {})]
    defaults = {key: value for level in levels for key, value in level.items() if key != "env"}
    tasks = build_tasks(name, data.get("tasks", {}), defaults, links, document)
    calendars = settings.get("calendars", {})
    statements = StatementCheck(name, data, tasks, calendars, document)
    statements.check_file()
    links += statements.links
    return Workflow(
        name=name,
        file=document.source.file,
        tasks=tasks,
        jobs=split_into_jobs(name, data, defaults, tasks, calendars, document),
        cwd=os.path.expanduser(defaults.get("cwd", "")),
        calendars=calendars,
        links=sorted({link.workflow for link in links} - {name}),
        timezone=defaults["timezone"],
        variables=[Variables((), level["env"]) for level in levels if level.get("env")],
        **{
            key: data[key]
            for key in ("description", "tags", "enabled", "timeout", "max_parallel", "renamed_from")
            if key in data
        },
    )


def read_rule(text: str) -> Any:
    """A mapping or a list typed on the command line, as the data that it would be under `schedule`."""
    source = Source("rule", ("schedule:\n" + textwrap.indent(text, "  ") + "\ntasks: {t: x}").encode(errors="replace"))
    root = parse(source)
    rule = _data(Document(source, root), "workflow").get("schedule") if root else None
    for problem in source.problems:
        raise FlowrunError(problem.message, problem.hint)
    return rule
