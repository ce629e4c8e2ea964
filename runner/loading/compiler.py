"""The stage that takes each file alone: bytes, tree, data, validation, model."""

import json
import textwrap
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from runner.actions import action_of
from runner.loading.definitions.jobs import POLICIES, check_calendars, check_rule_conflicts, split_into_jobs
from runner.loading.definitions.params import check_starts, read_params
from runner.loading.definitions.references import ReferenceCheck
from runner.loading.definitions.result import Compiled, Link
from runner.loading.definitions.shared_keys import check_levels, read_notify
from runner.loading.definitions.tasks import build_tasks, expectations
from runner.loading.definitions.templates import Use, read_conditions, read_templates
from runner.loading.definitions.unexpanded import check_unexpanded
from runner.loading.discovery import Read, default_name, read_file
from runner.loading.extends import read_workflow
from runner.loading.schema.convert import valid_data
from runner.loading.yaml_tree.document import Document
from runner.loading.yaml_tree.nodes import Node
from runner.loading.yaml_tree.parser import parse
from runner.loading.yaml_tree.private_text import secrets_of_broken
from runner.loading.yaml_tree.source import Source, split_lines
from runner.model.definitions import FileSecrets, Task, Variables, Workflow
from runner.model.errors import FlowrunError
from runner.secrets.patterns import has_signs
from runner.secrets.redactor import secrets_in

MAX_TASKS = 200_000
_ADDING_UP = ("env", "env_file", "secrets")


def compile_settings(file: str, content: bytes) -> Compiled:
    source = Source(file, content)
    if (root := parse(source)) is None:
        return Compiled(source.problems, secrets=_secrets_of_broken(source, (), read_file))
    document = Document(source, root)
    settings = valid_data(document, "settings")
    _uses(settings, document)
    check_unexpanded(settings, {}, document)
    check_calendars(settings.get("calendars", {}), document)
    files = check_levels(settings, settings.get("pools", {}), document)
    if settings.get("defaults", {}).get("pool") not in settings.get("pools", {}):
        settings.get("defaults", {}).pop("pool", None)  # reported here, and not again for each workflow
    # Its values are found in the workflows that inherit them.
    names = [*settings.get("secrets", ()), *settings.get("defaults", {}).get("secrets", ())]
    secrets = _secrets_of_broken(source, (), read_file) if source.has_errors else FileSecrets(names=names)
    return Compiled(
        source.problems, settings=settings, expectations=files, local_zone=document.local_zone, secrets=secrets
    )


def compile_workflow(file: str, content: bytes, settings: Mapping[str, Any], read: Read = read_file) -> Compiled:
    source = Source(file, content)
    bases: dict[str, str] = {}
    document = read_workflow(source, bases, read)
    if document is None or _has_too_many_tasks(document):
        return Compiled(source.problems, bases=bases, secrets=_secrets_of_broken(source, bases, read))
    links: list[Link] = []
    data = valid_data(document, "workflow")
    files = check_levels(data, settings.get("pools", {}), document)
    workflow = _build_workflow(data, settings, links, document)
    references = ReferenceCheck(workflow, data, document)
    references.check([*_uses(data, document), *_project_uses(settings)])
    links += references.links
    marked = {name: workflow.params[name]._replace(is_condition=True) for name in references.conditions}
    workflow = workflow._replace(params={**workflow.params, **marked})
    check_starts(workflow, data, document)
    check_rule_conflicts(workflow, document)
    for task in workflow.tasks.values():
        if check := action_of(task).check:
            check(task, workflow, document)
    check_unexpanded(data, settings, document)
    workflow = workflow._replace(links=sorted({link.workflow for link in links} - {workflow.name}))
    return Compiled(
        problems=source.problems,
        name=workflow.name,
        workflow=None if source.has_errors else workflow,
        expectations=[*files, *expectations(workflow, document)],
        local_zone=document.local_zone,
        links=links,
        bases=bases,
        expires=document.expires,
        secrets=_secrets_of_broken(source, bases, read) if source.has_errors else _secrets_of(workflow),
    )


def _secrets_of(workflow: Workflow) -> FileSecrets:
    names = sorted(workflow.secret_names())
    files = [file for level in workflow.variables for file in level.files] if names else []
    rules = [{"params": json.loads(job.rule)} for job in workflow.jobs if job.rule and '"params"' in job.rule]
    tasks = list(filter(_may_hold_secret, workflow.tasks.values()))
    return FileSecrets(secrets_in([workflow._replace(tasks={}), tasks, rules], names), names, files)


def _may_hold_secret(task: Task) -> bool:
    """A quick test, which saves searching most tasks."""
    fields = [value for value in filter(None, task[1:]) if value is not task.retry]
    return bool(task.env or task.notify) or has_signs(str(fields))


def _secrets_of_broken(source: Source, bases: Iterable[str], read: Read) -> FileSecrets:
    lines = list(source.lines)
    for base in bases:
        with suppress(OSError):
            lines += split_lines(read(base))
    return secrets_of_broken("\n".join(lines))


def _uses(data: Mapping[str, Any], document: Document) -> list[Use]:
    return [*read_conditions(data, document), *(read_templates(data, document) if document.has_templates else ())]


def _project_uses(settings: Mapping[str, Any]) -> list[Use]:
    """Their names can only be checked against a workflow. Their other mistakes have been reported already."""
    discarded = Document(Source("", b""), Node("", 1, 1))
    discarded.has_templates = True
    inherited = {key: settings[key] for key in ("env", "notify", "defaults") if key in settings}
    return [use._replace(from_settings=True) for use in _uses(inherited, discarded)]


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
    project = {"timezone": "UTC"} | {key: settings[key] for key in ("timezone", *_ADDING_UP) if key in settings}
    for_all_tasks = {key: data[key] for key in ("cwd", "timezone", "wait", *_ADDING_UP, *POLICIES) if key in data}
    levels: list[Mapping[str, Any]] = [project, settings.get("defaults", {}), for_all_tasks, data.get("defaults", {})]
    defaults = {key: value for level in levels for key, value in level.items() if key not in _ADDING_UP}
    tasks = build_tasks(name, data.get("tasks", {}), defaults, links, document)
    calendars, pools = settings.get("calendars", {}), settings.get("pools", {})
    secrets = list(dict.fromkeys(secret for level in levels for secret in level.get("secrets", ())))
    notify = data.get("notify", settings.get("notify"))
    params = {}
    if "params" in data:
        of_tasks = (secret for task in tasks.values() for secret in task.secrets)
        params = read_params(data["params"], {*secrets, *of_tasks}, document)
    return Workflow(
        name=name,
        file=document.source.file,
        tasks=tasks,
        jobs=split_into_jobs(name, data, defaults, tasks, calendars, document),
        cwd=defaults.get("cwd", ""),
        calendars=calendars,
        timezone=defaults["timezone"],
        variables=[
            Variables(level.get("env_file") or (), level.get("env", {}))
            for level in levels
            if level.get("env") or level.get("env_file")
        ],
        secrets=secrets or (),
        params=params,
        pools={task.pool: pools[task.pool] for task in tasks.values() if task.pool and task.pool in pools},
        notify=None if notify is None else read_notify(notify),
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
    rule = valid_data(Document(source, root), "workflow").get("schedule") if root else None
    for problem in source.problems:
        raise FlowrunError(problem.message, problem.hint)
    return rule
