"""Load a project: compile each file, or take it from the cache, then check the files against each other."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from runner.loading.cache import Cache
from runner.loading.definitions.result import Compiled
from runner.loading.discovery import SETTINGS_FILE, absolute, unreadable
from runner.loading.link import File, link
from runner.loading.snapshot import Snapshot
from runner.model.definitions import Catalog, Settings
from runner.model.errors import FlowrunError, InvalidProjectError, Problem
from runner.model.gc_pause import collector_paused


def load_settings(root: str) -> Settings:
    """The project's settings alone. Raises InvalidProjectError."""
    snapshot = Snapshot(root)
    compiled = _load_settings_file(snapshot, Cache(snapshot))
    if any(problem.severity == "error" for problem in compiled.problems):
        raise InvalidProjectError(_in_order(compiled.problems))
    return _settings(root, compiled.settings)


def load_project(
    root: str, *, also: Sequence[str] = (), made: Mapping[str, Mapping[str, Any]] = {}, snapshot: Snapshot | None = None
) -> Catalog:
    """Every workflow under `root`, the files in `also` even if their names would be ignored, and those `made`.

    `made` holds definitions as Python data, by name. Each stands for a file `<name>` in the root.
    Files come from `snapshot` if it has them, and are added to it if not.
    """
    snapshot = snapshot or Snapshot(root)
    paths, problems = snapshot.listing.files, list(snapshot.listing.problems)
    with collector_paused():
        cache = Cache(snapshot)
        settings = _load_settings_file(snapshot, cache)
        files = [
            _load_workflow_file(path, _seen_from(path, root, settings.settings), snapshot, cache)
            for path in _with_extras(root, paths, also)
        ]
        files += [_load_made(root, name, definition, settings.settings, snapshot) for name, definition in made.items()]
        cache.save()
        snapshot.finish_load()
    problems += [*settings.problems, *_unmet(settings)]
    broken = {problem.file: "" for problem in problems if problem.severity == "error"}
    link(root, files)
    for file in files:
        file.explain_inherited_errors()
        if any(problem.severity == "error" for problem in file.problems):
            broken[file.path] = file.likely_name
    sound = {file.path for file in files} - broken.keys()
    for file in files:
        for problem in [*file.problems, *_unmet(file.compiled)]:
            if problem.severity == "error":
                if problem.file in sound:  # a workflow in its own right, which is wrong only as this one's base
                    continue
                broken.setdefault(problem.file, file.likely_name)
            problems.append(problem)
    problems = _in_order(problems)
    usable = (file.compiled.workflow for file in files if file.path not in broken)
    workflows = {workflow.name: workflow for workflow in usable if workflow}
    by_file = {os.path.join(root, SETTINGS_FILE): settings, **{file.path: file.compiled for file in files}}
    secrets = {path: compiled.secrets for path, compiled in by_file.items() if any(compiled.secrets)}
    return Catalog(root, _settings(root, settings.settings), workflows, problems, broken, secrets)


def _unmet(compiled: Compiled) -> Iterator[Problem]:
    return filter(None, (expectation.unmet() for expectation in compiled.expectations))


def _seen_from(file: str, root: str, settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """The settings, with the paths of their environment files starting at a workflow file's folder."""

    def rebased(level: Mapping[str, Any]) -> dict[str, Any]:
        if "env_file" not in level:
            return dict(level)
        way = os.path.relpath(os.path.realpath(root), os.path.realpath(os.path.dirname(file)))
        return {
            **level,
            "env_file": [each if each[0] == "~" else os.path.join(way, each) for each in level["env_file"]],
        }

    if os.path.dirname(file) == root:
        return settings
    return rebased(settings) | {"defaults": rebased(settings.get("defaults", {}))}


def _load_made(
    root: str, name: str, definition: Mapping[str, Any], settings: Mapping[str, Any], snapshot: Snapshot
) -> File:
    from runner.loading.compiler import compile_workflow
    from runner.loading.from_code import as_content, stand_in_path

    path = stand_in_path(root, name)
    try:
        content = as_content(name, definition)
    except FlowrunError as error:
        return File(path, b"", Compiled([Problem("error", path, 1, 1, error.message, error.hint)], name))
    compiled = compile_workflow(path, content, settings, snapshot.read)
    return File(path, content, compiled._replace(name=name))


def _with_extras(root: str, paths: list[str], extras: Sequence[str]) -> list[str]:
    if not extras:
        return paths
    by_identity = {_identity(path): path for path in [*paths, os.path.join(root, SETTINGS_FILE)]}
    added = {_identity(path): path for path in map(absolute, extras)}
    return paths + [path for identity, path in added.items() if identity not in by_identity]


def _identity(path: str) -> tuple[str, str]:
    # A link to a file is a workflow of its own, under the link's name.
    return os.path.realpath(os.path.dirname(path)), os.path.basename(path)


def _load_settings_file(snapshot: Snapshot, cache: Cache) -> Compiled:
    def compile_file() -> Compiled:
        from runner.loading.compiler import compile_settings

        return compile_settings(path, content)

    path = os.path.join(snapshot.root, SETTINGS_FILE)
    if not snapshot.holds(path):
        return Compiled([])
    try:
        content = snapshot.read(path)
    except OSError as error:
        return Compiled([unreadable(path, error)])
    return cache.get(path, content, "", compile_file)


def _load_workflow_file(path: str, settings: Mapping[str, Any], snapshot: Snapshot, cache: Cache) -> File:
    def compile_file() -> Compiled:
        from runner.loading.compiler import compile_workflow

        return compile_workflow(path, content, settings, snapshot.read)

    try:
        content = snapshot.read(path)
    except OSError as error:
        return File(path, b"", Compiled([unreadable(path, error)]))
    return File(path, content, cache.get(path, content, json.dumps(settings), compile_file))


def _settings(root: str, data: Mapping[str, Any]) -> Settings:
    fields = {key: data[key] for key in Settings._fields if key in data}
    if "state" in fields:
        fields["state"] = os.path.normpath(os.path.join(root, os.path.expanduser(fields["state"])))
    return Settings(**fields)


def _in_order(problems: Sequence[Problem]) -> list[Problem]:
    """By place, and each once: aliases and a second parse can lead to the same mistake again."""
    return sorted(dict.fromkeys(problems), key=lambda problem: (problem.file, problem.line, problem.column))
