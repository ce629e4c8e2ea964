"""What a notification says, as plain text, and how it is shortened for a service."""

import os
import shlex
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from runner.model.records import Run
from runner.model.state_paths import Layout
from runner.model.states import NotificationEvent
from runner.model.text import counted
from runner.store import outbox
from runner.store.cluster.logs import open_log
from runner.store.outbox import Failure, OutboxEntry
from runner.store.reader import Reader
from runner.timing import iso

TAIL_LINES = 20
TAIL_BYTES = 16384  # read from the end of a log
TAILS_LENGTH = 3000  # shared among the failed tasks
REASON_LENGTH = 500
GAP = "..."  # One character that is not ASCII would halve the length of an SMS.
HEADLINES = {"failure": "failed", "recovery": "recovered", "late": "is late", "success": "succeeded"}
MIN_SIZE = 24
MIN_EXCERPT_SIZE = 200  # with less for each, fewer tasks are quoted


class Excerpt(NamedTuple):
    heading: str  # a failed task and its reason
    log: str


class Message(NamedTuple):
    """In pieces, so that it can be shortened for a service."""

    event: NotificationEvent
    title: str
    reason: str
    details: Sequence[str]
    excerpts: Sequence[Excerpt]
    left_out: int  # failed tasks with no excerpt
    about: Mapping[str, Any]  # the details again, as a plain webhook's fields

    @property
    def body(self) -> str:
        more = [f"and {self.left_out:,} more" if self.left_out else ""]
        paragraphs = [[self.reason, *self.details], *self.excerpts, more]
        return "\n\n".join(filter(None, ("\n".join(filter(None, lines)) for lines in paragraphs)))


def compose(store: Reader, layout: Layout, entry: OutboxEntry) -> Message:
    """The whole text of a notification. Later steps only leave parts of it out."""
    run = store.run(entry.run)
    assert run
    job, happened = _one_line(run.job), iso(entry.happened // 1, run.timezone)
    slot = None if run.slot is None else iso(run.slot, run.timezone)
    details = [f"Job: {job}", f"Run: {run.id}", *([f"Slot: {slot}"] if slot else []), f"Time: {happened}"]
    failures, total = outbox.failures(store.database, entry)
    hide = layout.secrets.redactor().hide_text
    excerpts = [
        Excerpt(
            _one_line(hide(f"{each.task}: {each.reason}")),
            end_of(hide(_tail(store, layout, each)), TAILS_LENGTH // len(failures)),
        )
        for each in failures
    ]
    headline = HEADLINES.get(entry.event) or f"missed {counted(run.slots, 'slot')}"
    return Message(
        entry.event,
        f"flowrun: {job} {headline}",
        _one_line(hide(entry.reason)),
        [*details, _next_step(run, entry.event)],
        excerpts,
        total - len(failures),
        {"workflow": run.workflow, "job": run.job, "run": run.id, "slot": slot, "time": happened},
    )


def end_of(text: str, length: int) -> str:
    return text if len(text) <= length else GAP + text[len(text) - max(0, length - len(GAP)) :]


def _next_step(run: Run, event: NotificationEvent) -> str:
    if event == "missed" and run.slot is not None:
        first, last = (iso(slot, run.timezone) for slot in (run.slot, run.last_slot or run.slot))
        return f"To catch up: {shlex.join(['flowrun', 'backfill', run.job, '--from', first, '--to', last])}"
    if event == "late":
        return f"More: flowrun show {run.stand_in if run.state == 'skipped' and run.stand_in else run.id}"
    return f"More: flowrun {'logs' if event == 'failure' and run.started is not None else 'show'} {run.id}"


def _tail(store: Reader, layout: Layout, failure: Failure) -> str:
    try:
        with open_log(store.database, layout, (failure.run, failure.number, failure.attempt)) as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - TAIL_BYTES))
            text = log.read(TAIL_BYTES).decode(errors="replace")
    except OSError as error:  # The notification matters more than the log.
        return f"(its log cannot be read: {error.strerror})"
    return "\n".join(_plain(text).rstrip().split("\n")[-TAIL_LINES:])


def _one_line(text: str) -> str:
    line = " ".join(_plain(text).split())
    return line if len(line) <= REASON_LENGTH else line[:REASON_LENGTH] + GAP


def _plain(text: str) -> str:
    """Without control sequences. Of a line that was redrawn, such as a progress bar, the last state remains."""
    if not text.replace("\n", "").isprintable():
        from rich.text import Text

        text = Text.from_ansi("\n".join(line.rstrip("\r") for line in text.split("\n"))).plain
    return "".join(char if char.isprintable() or char in "\n\t" else " " * char.isspace() for char in text)


def fit(message: Message, fits: Callable[[str, str], bool], max_lines: int = 0) -> tuple[str, str]:
    """The longest title and body that fit. The job, the reason and the end of the first log are kept longest.

    Escapes make a text grow unevenly, so sizes are tried.
    """

    def text(shown: Message) -> tuple[str, str]:
        lines = shown.body.split("\n")
        if 0 < max_lines < len(lines):
            joined = len(lines) - max_lines + 1
            lines[:joined] = [" | ".join(filter(None, lines[:joined]))]
        return shown.title, "\n".join(lines)

    if fits(*text(message)):
        return text(message)
    sizes = range(MIN_SIZE, len(message.title) + len(message.body))
    too_large = bisect_left(sizes, True, key=lambda size: not fits(*text(_shortened(message, size))))
    return text(_shortened(message, MIN_SIZE + max(0, too_large - 1)))


def without_middle(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    kept = max(2, length - len(GAP))
    return text[: kept // 2] + GAP + text[kept // 2 - kept :]


def _shortened(message: Message, size: int) -> Message:
    """To about that many characters."""
    title = without_middle(message.title, size // 3)
    reason = without_middle(message.reason, size // 3 if message.excerpts else size - len(title))
    space = size - len(title) - len(reason)
    for_logs = min(MIN_EXCERPT_SIZE, sum(len(each.heading) + len(each.log) for each in message.excerpts))
    details: list[str] = []
    for line in reversed(message.details):  # The last is the command that tells more.
        if len(line) < space - for_logs:
            details.insert(0, line)
            space -= len(line) + 1
    # A task with no log has nothing to add to the reason when space is short.
    excerpts = sorted(message.excerpts, key=lambda each: not each.log)[: max(1, space // MIN_EXCERPT_SIZE)]
    left_out = message.left_out + len(message.excerpts) - len(excerpts) if space >= MIN_EXCERPT_SIZE else 0
    return message._replace(
        title=title, reason=reason, details=details, excerpts=_sharing(excerpts, space), left_out=left_out
    )


def _sharing(excerpts: list[Excerpt], space: int) -> list[Excerpt]:
    """Each has an equal share, and what a short one leaves goes to the longer ones."""
    shortened = list(excerpts)
    for done, (index, (heading, log)) in enumerate(sorted(enumerate(excerpts), key=lambda each: len(each[1].log))):
        share = space // (len(excerpts) - done)
        if len(heading) + len(log) > share:
            heading = without_middle(heading, share // 3) if share >= MIN_EXCERPT_SIZE else ""
            log = end_of(log, share - len(heading))
        shortened[index] = Excerpt(heading, log)
        space -= len(heading) + len(log)
    return shortened
