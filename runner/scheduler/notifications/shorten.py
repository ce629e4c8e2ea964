"""Shorten a message until a service takes it. The job, the reason and the end of the first log are kept longest."""

from bisect import bisect_left
from collections.abc import Callable

from runner.scheduler.notifications.message import GAP, Excerpt, Message, end_of

SMALLEST = 24
MIN_EXCERPT_SIZE = 200  # with less for each, fewer tasks are quoted


def fit(message: Message, fits: Callable[[str, str], bool], max_lines: int = 0) -> tuple[str, str]:
    """The longest title and body that fit. Escapes make a text grow unevenly, so sizes are tried."""

    def text(shown: Message) -> tuple[str, str]:
        lines = shown.body.split("\n")
        if 0 < max_lines < len(lines):
            joined = len(lines) - max_lines + 1
            lines[:joined] = [" | ".join(filter(None, lines[:joined]))]
        return shown.title, "\n".join(lines)

    if fits(*text(message)):
        return text(message)
    sizes = range(SMALLEST, len(message.title) + len(message.body))
    too_large = bisect_left(sizes, True, key=lambda size: not fits(*text(_shortened(message, size))))
    return text(_shortened(message, SMALLEST + max(0, too_large - 1)))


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
