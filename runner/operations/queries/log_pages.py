"""A piece of one attempt's log, and a search through it, at a cost that the page can bear for any size."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from math import inf
from typing import BinaryIO, NamedTuple

from runner.model.errors import NotFoundError
from runner.model.records import TaskRun
from runner.model.state_paths import Layout
from runner.model.states import TASK_UNFINISHED
from runner.model.text import counted, nearest
from runner.operations.project.workspace import Workspace
from runner.operations.queries.logs import log_database
from runner.operations.queries.run_pages import stored_run
from runner.operations.queries.runs import as_it_stands, tasks_of
from runner.operations.views.web_types import LogPageView, LogSearchView, MatchView
from runner.store.cluster.logs import open_file, open_uploaded
from runner.store.removed_files import were_removed

MAX_MATCHES = 200
SEARCH_CHUNK = 2**20
AROUND_A_MATCH = 200  # bytes on either side
_CONTINUATION = re.compile(rb"[\x80-\xbf]{0,3}")
_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f]")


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


def window(log: LogFile, offset: int, limit: int) -> LogPageView:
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


def search(log: LogFile, text: str) -> LogSearchView:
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
