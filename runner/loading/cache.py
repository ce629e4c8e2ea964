"""A disposable cache of compiled files, one cache file a project. Whatever goes wrong here only costs time."""

import functools
import json
import os
import stat
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from runner.loading.definitions.result import Compiled, Expectation, Link, content_digest
from runner.loading.discovery import SETTINGS_FILE, Read, unreadable
from runner.loading.snapshot import Snapshot
from runner.model import codec
from runner.model.definitions import FileSecrets
from runner.model.errors import Problem
from runner.timing import RuleError, zone_name

MAX_BYTES = 128 * 2**20
MAX_PROJECTS = 64
_PARTS_USED = ("actions", "loading", "model", "schemas", "secrets", "conditions", "external_checks", "timing")
_SUFFIX = ".compiled"


class Cache:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        # A reload needs no cache file: the snapshot already has the compiled files.
        self._folder = None if snapshot.is_loaded else _cache_folder(snapshot.root)
        self._name = content_digest(os.fsencode(snapshot.root))
        self._stored = self._read()
        self._used: dict[str, str] = {}

    def settings(self) -> Compiled:
        path = os.path.join(self._snapshot.root, SETTINGS_FILE)
        return self.load(path, None)[1] if self._snapshot.holds(path) else Compiled([])

    def load(self, file: str, settings: Mapping[str, Any] | None) -> tuple[bytes, Compiled]:
        """A file's content, and what it compiles to. `settings` is None for the settings file itself."""
        try:
            content = self._snapshot.read(file)
        except OSError as error:
            return b"", Compiled([unreadable(file, error)])
        known, context = self._snapshot.compiled.get(file), json.dumps(settings)
        if known is None or known[:2] != (content, context) or not _is_current(known[2], self._snapshot.read):
            known = self._snapshot.compiled[file] = content, context, self._fetch(file, content, context, settings)
        return content, known[2]

    def _fetch(self, file: str, content: bytes, context: str, settings: Mapping[str, Any] | None) -> Compiled:
        """The result may depend only on what the key holds, and on what `_is_current` checks."""
        key = content_digest(json.dumps([_code_version(), os.path.expanduser("~"), file, context]).encode() + content)
        if key in self._stored and _is_current(compiled := _decode(self._stored[key]), self._snapshot.read):
            self._used[key] = self._stored[key]
            return compiled
        from runner.loading.compiler import compile_settings, compile_workflow

        if settings is None:
            compiled = compile_settings(file, content)
        else:
            compiled = compile_workflow(file, content, settings, self._snapshot.read)
        if self._folder:
            self._used[key] = _encode(compiled)
        return compiled

    def save(self) -> None:
        """Keep the entries that were asked for, and no others."""
        if not self._folder or self._used == self._stored:
            return
        body = "\n".join(f"{key}\t{entry}" for key, entry in self._used.items()).encode()
        if len(body) > MAX_BYTES // 2:
            return
        draft = os.path.join(self._folder, f"{self._name}.{os.urandom(6).hex()}{_SUFFIX}")
        with suppress(OSError):
            os.makedirs(self._folder, 0o700, exist_ok=True)
            if not _is_private(self._folder):
                return
            try:
                with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                    file.write(content_digest(body).encode() + b"\n" + body)
                os.replace(draft, os.path.join(self._folder, self._name + _SUFFIX))
            except OSError:
                os.unlink(draft)
            _prune(self._folder)

    def _read(self) -> dict[str, str]:
        with suppress(OSError):
            if self._folder and _is_private(self._folder):
                with open(os.path.join(self._folder, self._name + _SUFFIX), "rb") as file:
                    checksum, _, body = file.read().partition(b"\n")
                if checksum == content_digest(body).encode():
                    return dict(line.partition("\t")[::2] for line in body.decode().split("\n") if line)
        return {}


def _cache_folder(root: str) -> str | None:
    base = os.environ.get("XDG_CACHE_HOME", "")
    folder = os.path.join(base if os.path.isabs(base) else os.path.expanduser("~/.cache"), "flowrun")
    in_project = os.path.realpath(folder).startswith(os.path.join(os.path.realpath(root), ""))
    return folder if os.path.isabs(folder) and not in_project else None


def _is_private(folder: str) -> bool:
    """Entries hold commands, so nobody else may have been able to write them."""
    status = os.stat(folder)
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _prune(folder: str) -> None:
    files = [(entry.stat(), entry.path) for entry in os.scandir(folder) if entry.name.endswith(_SUFFIX)]
    total = 0
    for count, (status, path) in enumerate(sorted(files, key=lambda file: -file[0].st_mtime_ns), 1):
        total += status.st_size
        if count > MAX_PROJECTS or total > MAX_BYTES:
            os.unlink(path)


@functools.cache
def _code_version() -> str:
    """Changes with any file that loading uses. Taken once, so that an upgrade on disk cannot relabel running code."""
    package = os.path.dirname(os.path.dirname(__file__))
    stamps = [sorted(_stamps(os.path.join(package, part))) for part in _PARTS_USED]
    return content_digest(json.dumps([sys.version, package, stamps]).encode())


def _stamps(folder: str) -> Iterator[tuple[str, int, int]]:
    for entry in os.scandir(folder):
        with suppress(OSError):
            if entry.name.endswith((".py", ".json")):
                yield entry.name, entry.stat().st_size, entry.stat().st_ctime_ns
            elif entry.name != "__pycache__" and entry.is_dir():
                yield from _stamps(entry.path)


def _is_current(compiled: Compiled, read: Read) -> bool:
    if compiled.expires is not None and compiled.expires <= time.time():
        return False
    with suppress(RuleError):
        if compiled.local_zone is None or compiled.local_zone == zone_name("local"):
            return all(_file_digest(path, read) == was for path, was in compiled.bases.items())
    return False


def _file_digest(path: str, read: Read) -> str:
    try:
        return content_digest(read(path))
    except OSError:
        return ""


def _encode(compiled: Compiled) -> str:
    workflow = codec.encode(compiled.workflow) if compiled.workflow else ""
    return f"{json.dumps(compiled._replace(workflow=None))}\t{workflow}"


def _decode(entry: str) -> Compiled:
    fields, _, workflow = entry.partition("\t")
    raw = Compiled(*json.loads(fields))
    return raw._replace(
        workflow=codec.decode(workflow) if workflow else None,
        problems=[Problem(*problem) for problem in raw.problems],
        secrets=FileSecrets(*raw.secrets),
        links=[Link(*link) for link in raw.links],
        expectations=[Expectation(kind, path, Problem(*warning)) for kind, path, warning in raw.expectations],
    )
