"""What a notice says, as plain text."""

import os
import shlex
from typing import BinaryIO, NamedTuple

from runner.model.layout import Layout
from runner.model.records import Run
from runner.model.states import NoticeEvent
from runner.model.words import counted
from runner.store import outbox
from runner.store.outbox import Letter
from runner.store.reader import Reader
from runner.store.shipped_logs import open_log
from runner.timing import iso

TAIL_LINES = 20
TAIL_BYTES = 16384  # read from the end of a log
TAILS_LENGTH = 3000  # shared among the failed tasks
REASON_LENGTH = 500
HEADLINES = {"failure": "failed", "recovery": "recovered", "late": "is late", "success": "succeeded"}


class Message(NamedTuple):
    event: NoticeEvent
    title: str
    body: str


def compose(store: Reader, layout: Layout, letter: Letter) -> Message:
    """The command comes before the logs, because services cut a long message at its end."""
    run = store.run(letter.run)
    assert run
    headline = HEADLINES.get(letter.event) or f"missed {counted(run.slots, 'slot')}"
    lines = [_one_line(letter.reason), f"Job: {_one_line(run.job)}", f"Run: {run.id}"]
    if run.slot is not None:
        lines.append(f"Slot: {iso(run.slot, run.timezone)}")
    lines += [f"Time: {iso(letter.happened // 1, run.timezone)}", _next_step(run, letter.event)]
    failures, total = outbox.failures(store.database, letter)
    paragraphs = ["\n".join(filter(None, lines))]
    for failure in failures:
        log = open_log(store.database, layout, (run.id, failure.number, failure.attempt))
        tail = _tail(log, TAILS_LENGTH // len(failures))
        paragraphs.append(f"{_one_line(f'{failure.task}: {failure.reason}')}\n{tail}".rstrip())
    if total > len(failures):
        paragraphs.append(f"and {total - len(failures):,} more")
    return Message(letter.event, f"flowrun: {_one_line(run.job)} {headline}", "\n\n".join(paragraphs))


def _next_step(run: Run, event: NoticeEvent) -> str:
    if event == "missed" and run.slot is not None:
        first, last = (iso(slot, run.timezone) for slot in (run.slot, run.last_slot or run.slot))
        return f"To catch up: {shlex.join(['flowrun', 'backfill', run.job, '--from', first, '--to', last])}"
    if event == "late":
        return f"More: flowrun show {run.stand_in if run.state == 'skipped' and run.stand_in else run.id}"
    return f"More: flowrun {'logs' if event == 'failure' and run.started is not None else 'show'} {run.id}"


def _tail(log: BinaryIO, length: int) -> str:
    with log:
        log.seek(max(0, log.seek(0, os.SEEK_END) - TAIL_BYTES))
        text = log.read(TAIL_BYTES).decode(errors="replace")
    tail = "\n".join(_plain(text).rstrip().split("\n")[-TAIL_LINES:])
    return tail if len(tail) <= length else "…" + tail[-length:]


def _one_line(text: str) -> str:
    line = " ".join(_plain(text).split())
    return line if len(line) <= REASON_LENGTH else line[:REASON_LENGTH] + "…"


def _plain(text: str) -> str:
    """Without control sequences. Of a line that was redrawn, such as a progress bar, the last state remains."""
    if not text.replace("\n", "").isprintable():
        from rich.text import Text

        text = Text.from_ansi("\n".join(line.rstrip("\r") for line in text.split("\n"))).plain
    return "".join(char if char.isprintable() or char in "\n\t" else " " * char.isspace() for char in text)
