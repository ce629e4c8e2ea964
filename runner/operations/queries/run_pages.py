"""One run for the web page: found by its id alone, with its tasks and logs cut down to what a page can hold."""

import codecs
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from math import inf
from typing import BinaryIO, NamedTuple

from runner.model.errors import Command, NotFoundError, Text
from runner.model.records import Run, TaskRun
from runner.model.state_paths import Layout
from runner.model.states import TASK_UNFINISHED
from runner.model.text import counted, nearest
from runner.operations.project.redaction import redacted
from runner.operations.project.workspace import Workspace
from runner.operations.queries.logs import log_database
from runner.operations.queries.runs import as_it_stands, is_run_id, tasks_of
from runner.operations.views import GraphView, RunView
from runner.operations.views.build import node_views
from runner.operations.views.web_types import CappedRunView, LogPageView, LogSearchView, MatchView
from runner.store.cluster.logs import open_file, open_uploaded
from runner.store.reader import Reader
from runner.store.retention.files import were_removed

_KEPT_FIRST = {"failed": 0, "running": 1}
MAX_MATCHES = 200
SEARCH_CHUNK = 2**20
AROUND_A_MATCH = 200  # bytes on either side
_CONTINUATION = re.compile(rb"[\x80-\xbf]{0,3}")
_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f]")


def stored_run(store: Reader | None, run_id: str) -> Run:
    """By its id alone: unlike a command, it takes no name."""
    if store and is_run_id(run_id) and (run := store.run(int(run_id))):
        return run
    raise NotFoundError(f"no run {run_id}", Text("it may have been pruned; ", Command("history"), " lists the runs"))


def existing(workspace: Workspace, run_id: str) -> str:
    with workspace.reading() as store:
        return str(stored_run(store, run_id).id)


def capped(run: RunView, items: int | None, output: int | None) -> CappedRunView:
    counts: dict[str, dict[str, int]] = {}
    cut = []
    for task in run["tasks"]:
        if every := task["items"]:
            counts[task["name"]] = dict(Counter(item["state"] for item in every))
            kept = sorted(range(len(every)), key=lambda index: _KEPT_FIRST.get(every[index]["state"], 2))[:items]
            task["items"] = [every[index] for index in sorted(kept)]
        if output is None:
            continue
        for each in (task, *task["items"]):
            if each["output"] is not None and len(text := json.dumps(each["output"], ensure_ascii=False)) > output:
                each["output"] = text[:output]
                cut.append(each["name"])
    return {**run, "item_counts": counts, "cut_outputs": cut}


@redacted
def run_graph(workspace: Workspace, run_id: str) -> GraphView:
    with workspace.reading() as store:
        run = stored_run(store, run_id)
        assert store
        workflow = store.definition(run.definition)
        # A renamed job is not known to the definition that its run began with.
        names = [task.name for task in store.tasks(run.id) if task.item is None] or run.task_names(workflow)
    return {"workflow": run.workflow, "tasks": node_views(workflow, names, {})}


class LogFile(NamedTuple):
    task: TaskRun
    attempt: int
    path: str
    growing: bool
    layout: Layout | None = None  # of a state that may keep it in its database instead
    pruned: bool = False  # its run has lost logs to retention


def find_log(workspace: Workspace, run_id: str, name: str, attempt: int | None) -> LogFile:
    with workspace.reading() as store:
        run = as_it_stands(workspace, stored_run(store, run_id))
        assert store
        if (task := store.task(run.id, name)) is None:
            tasks = {each.name: each for each in tasks_of(store, run)}
            if (task := tasks.get(name)) is None:
                raise NotFoundError(f"run {run.id} has no task '{name}'", nearest(name, list(tasks), "task"))
        removed = were_removed(store, run, "logs")
    if (attempt := attempt or task.attempts) > task.attempts:
        raise NotFoundError(f"there is no attempt {attempt}: '{name}' has made {counted(task.attempts, 'attempt')}")
    growing = attempt == task.attempts and task.state in TASK_UNFINISHED and run.state in ("queued", "running")
    is_older = attempt <= task.attempts_before or (task.ended or inf) < (run.reopened or 0)
    pruned = attempt > 0 and (removed == "all" or (removed == "before_retry" and is_older))
    return LogFile(task, attempt, workspace.layout.log(run.id, task.number, attempt), growing, workspace.layout, pruned)


@contextmanager
def _open(log: LogFile) -> Iterator[BinaryIO]:
    with log_database(log.layout) if log.layout else nullcontext() as database:
        key = log.task.run, log.task.number, log.attempt
        with open_uploaded(database, key) if database else open_file(log.path) as file:
            yield file


def log_window(log: LogFile, offset: int, limit: int) -> LogPageView:
    """Whole lines where there are any, else whole characters. Reading on from `next` misses nothing."""
    with _open(log) as file:
        size = file.seek(0, os.SEEK_END)
        start = min(offset, size) if offset >= 0 else max(size + offset, 0)
        if offset < 0 < start:
            file.seek(start - 1)
            if (partial := file.readline(limit)).endswith(b"\n") and file.tell() < size:
                start += len(partial) - 1
        file.seek(start)
        data = file.read(min(limit, size - start))
    end = start + len(data)
    if start and (stray := _CONTINUATION.match(data)):
        start, data = start + stray.end(), data[stray.end() :]
    if end < size and (whole_lines := data.rfind(b"\n") + 1):
        data = data[:whole_lines]
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    text = decoder.decode(data, final=end == size and not log.growing)
    return {
        "task": log.task.name,
        "attempt": log.attempt,
        "attempts": log.task.attempts,
        "text": text,
        "offset": start,
        "next": start + len(data) - len(decoder.getstate()[0]),
        "size": size,
        "growing": log.growing,
        "pruned": log.pruned and not size,
        "child": None if log.task.child is None else str(log.task.child),
    }


def search_log(log: LogFile, text: str) -> LogSearchView:
    with _open(log) as file:
        matches = list(islice(_matches(file, text), MAX_MATCHES + 1))
    return {"matches": matches[:MAX_MATCHES], "more": len(matches) > MAX_MATCHES}


def _matches(file: BinaryIO, text: str) -> Iterator[MatchView]:
    """One for each line. Chunks overlap, so that a match may lie across two."""
    pattern, overlap = _in_any_case(text), 4 * len(text) + AROUND_A_MATCH
    base, line, line_start, reported, data = 0, 1, 0, 0, b""
    while fresh := file.read(SEARCH_CHUNK):
        data += fresh
        lowered, position, counted_to, number = data.lower(), 0, 0, line
        while found := pattern.search(lowered, position):
            number += data.count(b"\n", counted_to, found.start())
            counted_to = found.start()
            first = data.rfind(b"\n", 0, found.start()) + 1
            position = data.find(b"\n", found.end()) + 1 or len(data)
            if number > reported:
                reported = number
                shown = data[max(first, found.start() - AROUND_A_MATCH) : min(position, found.end() + AROUND_A_MATCH)]
                plain = _CONTROL.sub("", shown.decode(errors="replace")).rstrip("\n")
                yield {"offset": base + first if first else line_start, "line": number, "text": plain}
        done = max(len(data) - overlap, 0)
        line += data.count(b"\n", 0, done)
        if last_break := data.rfind(b"\n", 0, done) + 1:
            line_start = base + last_break
        base, data = base + done, data[done:]


def _in_any_case(text: str) -> re.Pattern[bytes]:
    """For bytes whose ASCII letters have been lowered."""
    cases = ({re.escape(form.encode().lower()) for form in (each, each.lower(), each.upper())} for each in text)
    return re.compile(b"".join(b"(?:%s)" % b"|".join(forms) for forms in cases))
