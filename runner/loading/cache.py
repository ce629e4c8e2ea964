"""A disposable cache of compiled files, one cache file a project. Whatever goes wrong here only costs time."""

import functools
import hashlib
import json
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from runner.loading.definitions.result import Compiled, Expectation, Link, content_digest
from runner.loading.discovery import Read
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
        # On a reload the snapshot has all that is still of use, without any decoding.
        self._folder = None if snapshot.is_loaded else _cache_folder(snapshot.root)
        self._name = _digest(os.fsencode(snapshot.root))
        self._stored = self._read()
        self._used: dict[str, str] = {}

    def get(self, file: str, content: bytes, context: str, compile_file: Callable[[], Compiled]) -> Compiled:
        """What `compile_file` returns, which may depend only on the other arguments, the local zone and its bases."""
        known = self._snapshot.compiled.get(file)
        if known is None or known[:2] != (content, context) or not _is_current(known[2], self._snapshot.read):
            known = self._snapshot.compiled[file] = content, context, self._fetch(file, content, context, compile_file)
        return known[2]

    def _fetch(self, file: str, content: bytes, context: str, compile_file: Callable[[], Compiled]) -> Compiled:
        key = _digest(json.dumps([_code_version(), os.path.expanduser("~"), file, context]).encode(), content)
        if key in self._stored and _is_current(compiled := _decode(self._stored[key]), self._snapshot.read):
            self._used[key] = self._stored[key]
            return compiled
        compiled = compile_file()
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
                    file.write(_digest(body).encode() + b"\n" + body)
                os.replace(draft, os.path.join(self._folder, self._name + _SUFFIX))
            except OSError:
                os.unlink(draft)
            _prune(self._folder)

    def _read(self) -> dict[str, str]:
        with suppress(OSError):
            if self._folder and _is_private(self._folder):
                with open(os.path.join(self._folder, self._name + _SUFFIX), "rb") as file:
                    checksum, _, body = file.read().partition(b"\n")
                if checksum == _digest(body).encode():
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


def _digest(*parts: bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


@functools.cache
def _code_version() -> str:
    """Changes with any file that loading uses. Taken once, so that an upgrade on disk cannot relabel running code."""
    package = os.path.dirname(os.path.dirname(__file__))
    stamps = [sorted(_stamps(os.path.join(package, part))) for part in _PARTS_USED]
    return _digest(json.dumps([sys.version, package, stamps]).encode())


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
    return _zone_is_current(compiled) and all(_file_digest(path, read) == was for path, was in compiled.bases.items())


def _file_digest(path: str, read: Read) -> str:
    try:
        return content_digest(read(path))
    except OSError:
        return ""


def _zone_is_current(compiled: Compiled) -> bool:
    try:
        return compiled.local_zone is None or compiled.local_zone == zone_name("local")
    except RuleError:
        return False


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
