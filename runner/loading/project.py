"""Load a project: compile each file, or take it from the cache, then check the files against each other."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from runner.loading.cache import Cache
from runner.loading.definitions.result import Compiled
from runner.loading.discovery import SETTINGS_FILE, absolute
from runner.loading.link import File, link
from runner.loading.snapshot import Snapshot
from runner.model.definitions import Catalog, Settings
from runner.model.errors import FlowrunError, InvalidProjectError, Problem
from runner.model.gc_pause import collector_paused

# JSON allows these as they are, where YAML refuses them or counts them as line breaks.
_UNPRINTABLE = "[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"


def load_settings(root: str) -> Settings:
    """The project's settings alone. Raises InvalidProjectError."""
    compiled = Cache(Snapshot(root)).settings()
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
        settings = cache.settings()
        files = [
            File(path, *cache.load(path, _seen_from(path, root, settings.settings)))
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
                if problem.file in sound:  # valid by itself, and wrong only as this file's base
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

    path = placeholder_path(root, name)
    try:
        content = _as_content(name, definition)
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


def _settings(root: str, data: Mapping[str, Any]) -> Settings:
    fields = {key: data[key] for key in Settings._fields if key in data}
    if "state" in fields:
        fields["state"] = os.path.normpath(os.path.join(root, os.path.expanduser(fields["state"])))
    return Settings(**fields)


def _in_order(problems: Sequence[Problem]) -> list[Problem]:
    """By place, and each once: aliases and a second parse can lead to the same mistake again."""
    return sorted(dict.fromkeys(problems), key=lambda problem: (problem.file, problem.line, problem.column))


def placeholder_path(root: str, name: str) -> str:
    return os.path.join(root, "<" + re.sub("[/\0]", "_", name) + ">")


def _as_content(name: str, definition: Mapping[str, Any]) -> bytes:
    """A definition made in code as a file's content, so that it is loaded like any other. Raises FlowrunError."""
    if definition.get("name", name) != name:
        raise FlowrunError(f"the definition of {name!r} has another 'name'", "remove it, or make the two the same")
    content = {"name": name, **definition}
    if isinstance(tasks := content.get("tasks"), dict):
        content["tasks"] = {key: _with_plain_approval(task) for key, task in tasks.items()}
    text = json.dumps(content, indent=2, ensure_ascii=False)
    text = re.sub(r"(?m): null(,?)$", r": \1", text)  # where text is expected, `null` would keep its spelling
    return re.sub(_UNPRINTABLE, lambda found: f"\\u{ord(found[0]):04x}", text).encode()


def _with_plain_approval(task: Any) -> Any:
    """None is written as nothing, and an `approval` with nothing after it is refused as a forgotten question."""
    return task | {"approval": False} if isinstance(task, dict) and task.get("approval", "") is None else task
