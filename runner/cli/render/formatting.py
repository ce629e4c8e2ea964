"""The small phrases that every answer is made of: states, counts, times and paths."""

import os
from collections.abc import Sequence
from datetime import datetime

from runner.cli.ansi import Style, one_line, paint, shorten
from runner.operations.views import JobView
from runner.timing import format_duration

# Each state has a sign of its own, so colour is never the only difference.
_LOOKS: dict[str, tuple[str, Style]] = {
    "pending": ("·", "dim"),
    "queued": ("◌", "warn"),
    "waiting": ("◌", "warn"),
    "running": ("▶", "accent"),
    "success": ("✓", "good"),
    "failed": ("✗", "bad"),
    "skipped": ("○", "dim"),
    "blocked": ("⊘", "warn"),
    "cancelled": ("■", "warn"),
    "missed": ("!", "warn"),
}
SIGNS = {state: paint(sign, style) for state, (sign, style) in _LOOKS.items()}
STATES = {state: paint(f"{sign} {state}", style) for state, (sign, style) in _LOOKS.items()}
DOT = paint(" · ", "dim")
MAX_NAME_WIDTH = 60


def dotted(*parts: str) -> str:
    return DOT.join(part for part in parts if part)


def some(names: Sequence[str], limit: int) -> str:
    """Up to `limit` of the names, and how many more there are."""
    shown = names if len(names) <= limit + 1 else names[:limit]
    text = ", ".join(shorten(one_line(name), MAX_NAME_WIDTH) for name in shown)
    return text if len(shown) == len(names) else f"{text} and {len(names) - limit:,} more"


def took(seconds: float | None) -> str:
    return "" if seconds is None else format_duration(seconds)


def relative(time: str, now: float) -> str:
    ahead = datetime.fromisoformat(time).timestamp() - now
    size, unit = next(pair for pair in ((86400, "d"), (3600, "h"), (60, "m"), (1, "s")) if _fills(ahead, pair[0]))
    amount = round(abs(ahead) / size)
    if not amount:
        return "now"
    return f"in {amount}{unit}" if ahead > 0 else f"{amount}{unit} ago"


def _fills(seconds: float, unit: int) -> bool:
    return unit == 1 or abs(seconds) >= 1.5 * unit


def clock(moment: datetime) -> str:
    return f"{moment.hour:02}:{moment.minute:02}" + (f":{moment.second:02}" if moment.second else "")


def day(moment: datetime, this_year: int | None = None) -> str:
    return f"{moment:%a} {moment.day} {moment:%b}" + ("" if moment.year == this_year else f" {moment.year}")


def timestamp(time: str | None) -> str:
    """The date and time to the second, with the offset unless that is UTC's."""
    if time is None:
        return ""
    return datetime.fromisoformat(time).isoformat(" ", "seconds").removesuffix("+00:00")


def rule(job: JobView) -> str:
    if not job["enabled"]:
        return paint("disabled", "warn")
    words = one_line(job["rule"])
    if job["paused"]:
        return dotted(paint("paused", "warn"), words)
    if job["next"] is None or job["timezone"] in words:
        return words
    return words + " " + paint(f"({job['timezone']})", "dim")


def path(absolute: str) -> str:
    """A path as one would type it here."""
    try:
        inside = os.path.relpath(absolute)
    except (OSError, ValueError):  # the current folder is gone, or there is no path
        return one_line(absolute)
    return one_line(absolute if inside.startswith(os.path.join(os.pardir, os.pardir)) else inside)


def command_line(*words: str, options: Sequence[str] = ()) -> str:
    """A flowrun command that can be pasted into a shell."""
    import shlex

    name, *arguments = words
    if any(argument.startswith("-") for argument in arguments):
        return one_line(shlex.join(["flowrun", name, *options, "--", *arguments]))
    return one_line(shlex.join(["flowrun", name, *arguments, *options]))


def approval_command(run: str, task: str, flags: Sequence[str]) -> str:
    return paint(command_line("approve", run, task, options=flags), "accent")
