"""Fill in a `notify` address, and tell its URLs apart without keeping them. No error from here quotes an address."""

import os
from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import quote

from runner.conditions import EvaluationError, Expression, Facts, as_text, parse_template
from runner.engine import EngineView
from runner.execution.launch.environment import beside, environment
from runner.model.definitions import Task, Workflow
from runner.model.errors import FlowrunError
from runner.model.notify_urls import split_urls
from runner.model.text import listed
from runner.secrets.redactor import has_placeholder
from runner.store.outbox import OutboxEntry
from runner.store.reader import Reader


class UnsendableError(Exception):
    def __init__(self, why: str, *, permanent: bool) -> None:
        super().__init__(why)
        self.permanent = permanent  # another try cannot help


class Address(NamedTuple):
    urls: list[str]
    unset: list[str]  # the variables that left a gap in it

    @property
    def why_empty(self) -> str:
        return f"nothing is set for {listed(self.unset)}" if self.unset else "it is empty"


def address_of(store: Reader, entry: OutboxEntry) -> Address:
    run = store.run(entry.run)
    assert run
    workflow = store.definition(run.definition)
    facts = EngineView(store, environment, entry.happened, {}).facts(workflow, workflow.as_one_job(), run)
    address = fill_address(_as_written(store, entry.url, workflow), workflow, facts)
    return address._replace(urls=_chosen(address.urls, entry.part)) if entry.part else address


def _as_written(store: Reader, sealed: str, workflow: Workflow) -> str:
    """The state keeps no URL. If it has left the file since, those that replaced it get the notification."""
    url = store.database.secrets.unseal(sealed, lambda: workflow.file, is_json=False)
    if not has_placeholder(url):
        return url
    before = _addresses(workflow)
    digests = (digest for file, digest in store.last_good().items() if workflow.file.endswith(f"/{file}"))
    for today in map(_addresses, map(store.definition, digests)):
        places = (place for place, urls in before.items() if url in urls)
        new = [each for place in places for each in today.get(place, ()) if each not in before[place]]
        if new and not any(map(has_placeholder, new)):
            return "\n".join(dict.fromkeys(new))
    raise UnsendableError(f"its URL is no longer in {os.path.basename(workflow.file)}", permanent=False)


def _addresses(workflow: Workflow) -> dict[str, Sequence[str]]:
    """By task, with the workflow's own under no name."""
    holders: dict[str, Task | Workflow] = {"": workflow, **workflow.tasks}
    return {name: holder.notify.to for name, holder in holders.items() if holder.notify}


def lacks_env_file(store: Reader, entry: OutboxEntry) -> bool:
    run = store.run(entry.run)
    assert run
    workflow = store.definition(run.definition)
    files = (beside(workflow, name) for level in workflow.variables for name in level.files)
    return not all(os.access(file, os.R_OK) and os.path.getsize(file) for file in files)


def fill_address(written: str, workflow: Workflow, facts: Facts) -> Address:
    text, unset = "", []
    parts = parse_template(written.strip()).parts
    try:
        for part in parts:
            if isinstance(part, str):
                text += part
                continue
            value, variables = _fill(part, workflow, facts, alone=len(parts) == 1)
            text += value
            if not value.strip():
                unset += [name for name in variables if not facts.value("env", name).strip()]
    except (EvaluationError, FlowrunError) as error:
        permanent = isinstance(error, EvaluationError)
        raise UnsendableError("a `${{ }}` in it cannot be evaluated", permanent=permanent) from error
    return Address(split_urls(text), list(dict.fromkeys(unset)))


def parts_of(urls: Sequence[str]) -> list[str]:
    """For each URL, what finds it again: its position, and a checksum of each URL that is too short to reveal it."""
    checksums = " ".join(map(_checksum, urls))
    return [f"{position} {checksums}" for position in range(len(urls))]


def _chosen(urls: list[str], part: str) -> list[str]:
    """The variable may have been edited since. A URL that has gone is replaced by one that is new, if there is one."""
    number, *before = part.split()
    position, now = int(number), [_checksum(url) for url in urls]
    if now == before:
        return [urls[position]]
    if before[position] in now:
        return [urls[now.index(before[position])]]
    new = [url for url, checksum in zip(urls, now, strict=True) if checksum not in before]
    if urls and not new:
        raise UnsendableError("its URL has been taken out of the list", permanent=True)
    gone_earlier = sum(checksum not in now for checksum in before[:position])
    return new[gone_earlier : gone_earlier + 1] or new[-1:]


def _checksum(url: str) -> str:
    return sha256(url.encode(errors="replace")).hexdigest()[:4]


def _fill(part: Expression, workflow: Workflow, facts: Facts, *, alone: bool) -> tuple[str, list[str]]:
    """Its text, and the variables that it names.

    The environment may supply any stretch of a URL, but a parameter is only ever one value in it.
    """
    text, references = as_text(part.value(facts)), parse_template(f"${{{{ {part.text} }}}}").references
    variables = [each.name for each in references if each.kind == "env"]
    is_environment = len(variables) == len(references) and workflow.params.keys().isdisjoint(variables)
    return text if alone or is_environment else quote(text, safe=""), variables
