"""The keys that a project, a workflow, their defaults and a task have in common."""

import os
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from runner.loading.definitions.result import Expectation
from runner.loading.yaml_tree.document import Document, Path
from runner.model.definitions import MAX_QUEUE_BYTES, Notify
from runner.model.notify_urls import mistake_in, scheme_of, split_urls
from runner.model.templates import references
from runner.model.text import quote

_KEYS = frozenset(["env", "env_file", "notify", "pool", "queue"])


def levels_of(data: Mapping[str, Any]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The mappings of a file that can hold such keys, each with its path."""
    yield (), dict(data)
    yield ("defaults",), data.get("defaults", {})
    for name, keys in data.get("tasks", {}).items():
        if type(keys) is dict:
            yield ("tasks", name), keys


def check_levels(data: Mapping[str, Any], pools: Mapping[str, int], document: Document) -> list[Expectation]:
    """Returns the environment files to look for, each at its first use. Puts each `env` in its order."""
    files: dict[str, Expectation] = {}
    for path, keys in levels_of(data):
        if _KEYS.isdisjoint(keys):
            continue
        if document.has_templates and (env := keys.get("env")):
            ordered = _ordered_env(env, data.get("params", ()), (*path, "env"), document)
            env.clear()
            env.update(ordered)
        if keys.get("pool") is not None and keys["pool"] not in pools:
            close = document.speller.did_you_mean(keys["pool"], pools)
            hint = close or "declare it in flowrun.yaml, as in pools: {NAME: 2}"
            document.error((*path, "pool"), f"there is no pool {quote(keys['pool'])}", hint)
        if len((keys.get("queue") or "").encode()) > MAX_QUEUE_BYTES:
            message = f"the name of a queue can have at most {MAX_QUEUE_BYTES} bytes"
            document.error((*path, "queue"), message, "choose a shorter one")
        if "notify" in keys:
            _check_notify(read_notify(keys["notify"]), (*path, "notify"), document)
        for index, file in enumerate(keys.get("env_file", ())):
            if file not in files:
                hint = "create it before a task starts, or correct the path, which starts at the file's folder"
                warning = document.problem("warning", (*path, "env_file", index), f"no file {quote(file)}", hint)
                place = os.path.join(os.path.dirname(document.source.file), os.path.expanduser(file))
                files[file] = Expectation("file", place, warning)
    return list(files.values())


def read_notify(written: Any) -> Notify:
    if isinstance(written, dict):
        return Notify(**written)
    return Notify(written if isinstance(written, list) else [written])


def _check_notify(notify: Notify, path: Path, document: Document) -> None:
    """What needs Apprise or the environment is checked when `up` starts."""
    hint = "write an Apprise URL such as mailto://... or slack://..., a webhook's https://..., or [] to send nothing"
    for index, address in enumerate(notify.to):
        if "${{" in address:
            continue
        urls, place = split_urls(address), (*path, "to", index)
        if not any(map(scheme_of, urls)):
            document.error(place, "'notify' needs a URL to send to, and this is not one", hint)
        elif mistake := next(filter(None, map(mistake_in, urls)), None):
            document.warn(place, f"a URL here cannot work: {mistake}", hint)
    if notify.late is not None and "late" not in notify.events:
        document.warn((*path, "late"), "'late' has no effect, as it is not among the 'events'", "add it there")


def _ordered_env(env: dict[str, Any], params: Collection[str], path: Path, document: Document) -> dict[str, Any]:
    """An `env` is filled in from first to last, so warn of an entry that reads a later one.

    `extends` leaves an overridden entry in its old place, which may be ahead of an entry that it reads: move it down.
    """
    reads = {
        name: [read for kind, read in references(text) if kind == "env" and read != name and read in env]
        for name, text in env.items()
    }

    def is_written_later(read: str, name: str) -> bool:
        one, other = (document.node((*path, each), key=True) for each in (read, name))
        is_same_file = document.source_of(one) is document.source_of(other)
        return is_same_file and (one.line, one.column) > (other.line, other.column)

    def needs(name: str) -> Iterator[str]:
        return (read for read in reads[name] if not is_written_later(read, name))

    ordered: dict[str, Any] = {}
    seen = set()
    for first in env:
        pending = [] if first in seen else [(first, needs(first))]
        seen.add(first)
        while pending:
            name, rest = pending[-1]
            if (read := next(rest, None)) is None:
                for late in reads[name]:
                    if late not in ordered and late not in params:
                        message = f"{quote(name)} reads {quote(late)}, which is set after it and so lacks that value"
                        document.warn((*path, name), message, f"move {quote(late)} above {quote(name)}")
                ordered[pending.pop()[0]] = env[name]
            elif read not in seen:
                seen.add(read)
                pending.append((read, needs(read)))
    return ordered
