"""Find the `notify` addresses that cannot work, before there is a notification to lose. Sends nothing."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from queue import Empty, SimpleQueue
from typing import Any, cast

from runner.conditions import Facts, as_text, parse_template
from runner.execution.launch.environment import Scope, withheld
from runner.model.definitions import Workflow
from runner.model.text import listed
from runner.scheduler.notifications.addresses import UnsendableError, fill_address
from runner.scheduler.notifications.notifier import addresses_in

DELAY = 0.5  # Loading Apprise would compete with the slots that are due at the start.
STOP_TIMEOUT = 5.0
_OF_A_RUN = ("FLOWRUN_RUN_ID", "FLOWRUN_SLOT", "FLOWRUN_DATE", "FLOWRUN_PREVIOUS_SLOT")
_UNKNOWN = "\0"  # stands for a value that only a run has; no real variable can hold it


class AddressChecker:
    """Works on a thread of its own, and warns of each problem once for as long as it lasts."""

    def __init__(self, root: str, warn: Callable[[str], None]) -> None:
        self._root, self._warn = root, warn
        self._requests: SimpleQueue[Sequence[Workflow] | None] = SimpleQueue()
        self._reported: set[tuple[str, str, str]] = set()
        self._thread = threading.Thread(target=self._work, name="flowrun-addresses", daemon=True)
        self._thread.start()

    def check(self, workflows: Sequence[Workflow]) -> None:
        self._requests.put(workflows)

    def close(self) -> None:
        self._requests.put(None)
        self._thread.join(STOP_TIMEOUT)

    def _work(self) -> None:
        request = self._requests.get()
        while request is not None:
            workflows, deadline = request, time.monotonic() + DELAY
            with suppress(Empty):
                while (request := self._requests.get(timeout=max(0, deadline - time.monotonic()))) is not None:
                    workflows = request
            self._report(workflows)
            if request is not None:
                request = self._requests.get()

    def _report(self, workflows: Sequence[Workflow]) -> None:
        found = dict.fromkeys(find_problems(workflows))
        new: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for written, why, file in found:
            if (written, why, file) not in self._reported:
                new[written, why].append(os.path.relpath(file, self._root))
        self._reported = set(found)
        for (_, why), files in new.items():
            self._warn(f"a notify address of {listed(files)} cannot work: {why}")


def find_problems(workflows: Sequence[Workflow]) -> Iterator[tuple[str, str, str]]:
    """An address as it is written, what is wrong with it, and a file that uses it."""
    known: dict[tuple[str, str], list[str]] = {}
    problem_of = cache(_problem_of)
    for workflow in workflows:
        for written in addresses_in(workflow):
            defaults = {name: param.default for name, param in workflow.params.items()}
            sources = (os.path.dirname(workflow.file), workflow.variables, defaults)
            key = written, repr(sources) if "${{" in written else ""
            if key not in known:
                known[key] = list(_problems(written, _Defaults(workflow, defaults), problem_of))
            yield from ((written, why, workflow.file) for why in known[key])


class _Defaults:
    """The values that a scheduled run would have. A template asks for nothing else."""

    def __init__(self, workflow: Workflow, params: Mapping[str, Any]) -> None:
        self.workflow, self._params = workflow, params

    def value(self, root: str, key: str) -> Any:
        if root == "env":
            return self._environment.get(key, "")
        return self._params.get(key) if root == "params" else _UNKNOWN

    def needs_run(self, kind: str, name: str) -> bool:
        if kind == "env":
            return name in self._made_from_a_run or _UNKNOWN in self.value(kind, name)
        return kind != "params" or self._params.get(name) in (None, "")

    @cached_property
    def _environment(self) -> Scope:
        given = {name: _UNKNOWN if value in (None, "") else as_text(value) for name, value in self._params.items()}
        given |= dict.fromkeys(_OF_A_RUN, _UNKNOWN) | {"FLOWRUN_WORKFLOW": self.workflow.name}
        scope = Scope(withheld(), cast(Facts, self))
        scope.add_levels(self.workflow, None, given, need_files=False, need_values=False)
        return scope

    @cached_property
    def _made_from_a_run(self) -> set[str]:
        """An expression can fail on the stand-in for a run's value, or drop it."""
        names = {*_OF_A_RUN, *(name for name in self._params if self.needs_run("params", name))}
        for level in self.workflow.variables:
            for name, text in level.values.items():
                reads = parse_template(text).references
                if any(read in names if kind == "env" else self.needs_run(kind, read) for kind, read in reads):
                    names.add(name)
        return names


def _problems(written: str, facts: _Defaults, problem_of: Callable[[str], str | None]) -> Iterator[str]:
    references = parse_template(written).references
    if any(facts.needs_run(kind, name) for kind, name in references):
        return
    try:
        address = fill_address(written, facts.workflow, cast(Facts, facts))
    except UnsendableError as error:
        if all(kind != "params" for kind, _ in references):  # A run's values are typed, and these are not.
            yield str(error)
        return
    if address.unset or not address.urls:
        yield address.why_empty + "; set it for `flowrun up`, or in the workflow's `env` or `env_file`" * bool(
            address.unset
        )
        return
    for number, url in enumerate(address.urls, 1):
        if why := problem_of(url):
            yield why if len(address.urls) == 1 else f"{why} (URL {number} of {len(address.urls)})"


def _problem_of(url: str) -> str | None:
    from runner.scheduler.notifications.send import service_for

    try:
        service_for(url)
    except UnsendableError as error:
        return str(error)
    return None
