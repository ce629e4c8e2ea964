"""A project's secrets: kept up to date with its files, and put back into what the state has stored."""

import json
import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

from runner.loading.discovery import SETTINGS_FILE, find_project, read_file
from runner.loading.yaml_tree.source import split_lines
from runner.model.definitions import Catalog, Workflow, is_made_in_code
from runner.model.errors import FlowrunError
from runner.secrets.redactor import PLACEHOLDER_PATTERN, PLACEHOLDER_PREFIX, Gate, Redactor, find_sealed, placeholder

ENV_FILE_POLL_INTERVAL = 1.0
_EXTENDS = r"""(?m)^["']?extends["']?: *["']?([^\n#"']+?)["']? *(?:#|$)"""
_search = lru_cache(maxsize=256)(find_sealed)


class ProjectSecrets(Gate):
    """`load` makes the project load, which calls `follow`. Threads may share one."""

    def __init__(self, load: Callable[[], object] = lambda: None) -> None:
        self._load = load
        self._catalog: Catalog | None = None
        self._kept: dict[str, Workflow] = {}
        # By placeholder. Nothing is forgotten, since a run may outlast the version of the file that it began with.
        self._written: dict[str, str] = {}
        self._current: Redactor | None = None
        self._is_outdated: Callable[[], bool] = lambda: False
        self._poll_at = 0.0
        self._lock = threading.RLock()

    def follow(self, catalog: Catalog) -> None:
        with self._lock:
            before = [*self._kept.values(), *(self._catalog.workflows.values() if self._catalog else ())]
            self._kept = {workflow.name: workflow for workflow in before if workflow.file in catalog.broken}
            self._catalog, self._current = catalog, None
            files = (found for file, found in catalog.secrets.items() if not is_made_in_code(file))
            values = {value for found in files for value in found.values}.difference(self._written.values())
            self._written |= {placeholder(value): value for value in values}

    def keep(self, workflows: Iterable[Workflow]) -> None:
        """Workflows that are not in the catalog, whose secrets count too until the next one."""
        with self._lock:
            for workflow in workflows:
                if self._kept.get(workflow.name) != workflow:
                    self._kept[workflow.name], self._current = workflow, None

    def redactor(self) -> Redactor:
        """It loads no files, so that a command which reads only the state need not."""
        if (current := self._current) and (now := time.monotonic()) >= self._poll_at:
            self._poll_at = now + ENV_FILE_POLL_INTERVAL
            current = None if self._is_outdated() else current
        return current or self._build()

    def unseal(self, text: str, file: Callable[[], str] | None = None, *, is_json: bool = True) -> str:
        def restore(found: re.Match[str]) -> str:
            value = self._find(found[0], file)
            return found[0] if value is None else json.dumps(value)[1:-1] if is_json else value

        return re.sub(PLACEHOLDER_PATTERN, restore, text) if PLACEHOLDER_PREFIX in text else text

    def _find(self, wanted: str, file: Callable[[], str] | None) -> str | None:
        if wanted not in self._written and self._catalog is None:
            self._load()
        if wanted in self._written:
            return self._written[wanted]
        values = (value for value in self.redactor().declared if placeholder(value) == wanted)
        in_files = (_search(text, wanted) for text in _texts_behind(file() if file else ""))
        if (value := next(values, None) or next(filter(None, in_files), None)) is not None:
            with self._lock:
                self._written[wanted], self._current = value, None
        return value

    def _build(self) -> Redactor:
        from runner.execution.launch.secrets import SecretValues

        with self._lock:
            catalog = self._catalog
            root, workflows, files = (catalog.root, catalog.workflows, catalog.secrets) if catalog else ("", {}, {})
            declared = SecretValues(root, [*workflows.values(), *self._kept.values()], files)
            in_code = [value for file, found in files.items() if is_made_in_code(file) for value in found.values]
            self._is_outdated = declared.is_outdated
            self._current = Redactor(declared.labels, set(self._written.values()), in_code, declared.names)
            return self._current


def _texts_behind(file: str) -> Iterator[str]:
    """Of a workflow file, the files that it extends and its settings, as they are now, with or without errors.

    Each also comes without the escapes of single quotes, and of double quotes.
    """
    paths = [file] if file else []
    with suppress(FlowrunError):
        paths += [os.path.join(find_project(os.path.dirname(file)), SETTINGS_FILE)] if file else []
    for path in paths:
        with suppress(OSError, ValueError):
            yield (text := "\n".join(split_lines(read_file(path))))
            yield text.replace("''", "'")
            yield re.sub(r'\\(["\\/]|u[0-9a-fA-F]{4})', lambda escape: json.loads(f'"{escape[0]}"'), text)
            for base in map(os.path.expanduser, re.findall(_EXTENDS, text)):
                if (place := os.path.normpath(os.path.join(os.path.dirname(path), base))) not in paths:
                    paths.append(place)
