"""A plan's runs by day. Frequent runs are folded into one line, and days that are alike into one block."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import pairwise
from typing import NamedTuple

from runner.cli.ansi import one_line, paint
from runner.cli.render import formatting
from runner.cli.terminal import Terminal
from runner.model.text import counted
from runner.operations.views import PlanView, RunView
from runner.timing import format_duration

MAX_UNFOLDED = 3  # runs of one job in a day
MAX_ROWS = 80  # in a block
MAX_NAMES = 12  # in a row
MAX_BLOCKS = 14
ENOUGH_ROWS = 120  # no block begins after these


class Slot(NamedTuple):
    at: datetime  # in the project's zone
    own: datetime  # in the rule's
    run: RunView


class Row(NamedTuple):
    time: str
    job: str
    note: str


class Block(NamedTuple):
    """Consecutive days with the same rows."""

    days: list[list[Slot]]
    rows: list[Row]


def name_by_slot(slot: datetime, today: date | None) -> str:
    """The timeline shows no run numbers."""
    day = "" if slot.date() == today else f"{formatting.day(slot, slot.year)} "
    return f"run of {day}{formatting.clock(slot)}"


def timeline_lines(screen: Terminal, plan: PlanView, start: datetime, end: datetime) -> Iterator[str]:
    days: dict[date, list[Slot]] = {}
    later: list[Slot] = []
    for run in plan["runs"]:
        own = datetime.fromisoformat(run["slot"] or run["created"])
        slot = Slot(own.astimezone(start.tzinfo), own, run)
        (later if own > end else days.setdefault(slot.at.date(), [])).append(slot)

    within = [slot for slots in days.values() for slot in slots]
    total = _tally(within) if within else "nothing is due in this period"
    zone = paint(f"(times in {plan['timezone']})", "dim")
    yield from screen.wrap(f"{total} {zone}", paint("Timeline", "bold") + "  ")
    blocks = _blocks(days)
    shown = _first_blocks(blocks)
    sections = [(_title(block, start.year), block.rows) for block in shown]
    if rest := [slot for block in blocks[len(shown) :] for slots in block.days for slot in slots]:
        title = f"{formatting.day(rest[0].at, start.year)} – {formatting.day(rest[-1].at, start.year)}, in all"
        sections.append((title, [Row("", job, _tally(slots)) for job, slots in _by_job(rest).items()]))
    yield from _sections(screen, sections)
    if later:
        rows = [
            _row([slot])._replace(time=f"{formatting.day(slot.at, start.year)} {formatting.clock(slot.at)}")
            for slot in later
        ]
        yield from _sections(screen, [("First runs after that", rows)])


def _sections(screen: Terminal, sections: Sequence[tuple[str, list[Row]]]) -> Iterator[str]:
    merged = [(title, list(_merge(rows).items())) for title, rows in sections]
    visible = [line for _, lines in merged for line in lines[:MAX_ROWS]]
    time_width = max((len(time) for (time, _), _ in visible), default=0)
    alone = (screen.measure(one_line(jobs[0])) for _, jobs in visible if len(jobs) == 1)
    job_width = min(max(alone, default=0), 28)
    for title, lines in merged:
        yield f"  {paint(title, 'accent')}"
        for (time, note), jobs in lines[:MAX_ROWS]:
            names = screen.pad(formatting.some(jobs, MAX_NAMES), job_width)
            lead = f"    {time.ljust(time_width)}  "
            each = f"each {note}" if len(jobs) > 1 and note[:1].isdigit() else note
            whole = f"{names}  {each}".rstrip()
            if screen.measure(lead + whole) <= screen.width or not note:
                yield from screen.wrap(whole, lead)
            else:
                yield from screen.wrap(names.rstrip(), lead)
                yield from screen.wrap(each, " " * (len(lead) + 2))
        if len(lines) > MAX_ROWS:
            yield paint(f"    … and {len(lines) - MAX_ROWS:,} more; --json has them all", "dim")


def _merge(rows: Sequence[Row]) -> dict[tuple[str, str], list[str]]:
    """Jobs with the same time and note share a line."""
    jobs: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        jobs.setdefault((row.time, row.note), []).append(row.job)
    return jobs


def _blocks(days: dict[date, list[Slot]]) -> list[Block]:
    blocks: list[Block] = []
    for today, slots in days.items():
        groups: list[list[Slot]] = []
        for own in _by_job(slots).values():
            groups += [own] if len(own) > MAX_UNFOLDED else [[slot] for slot in own]
        groups.sort(key=lambda group: (group[0].own, len(group) == 1))
        rows = [_row(group) for group in groups]
        if blocks and blocks[-1].rows == rows and (today - blocks[-1].days[-1][0].at.date()).days == 1:
            blocks[-1].days.append(slots)
        else:
            blocks.append(Block([slots], rows))
    return blocks


def _first_blocks(blocks: list[Block]) -> list[Block]:
    rows = 0
    for index, block in enumerate(blocks[:-1]):
        if index == MAX_BLOCKS or rows > ENOUGH_ROWS:
            return blocks[:index]
        rows += min(len(_merge(block.rows)), MAX_ROWS)
    return blocks


def _title(block: Block, this_year: int) -> str:
    first, last = (formatting.day(block.days[index][0].at, this_year) for index in (0, -1))
    return first if len(block.days) == 1 else f"{first} – {last}, each day"


def _by_job(slots: Sequence[Slot]) -> dict[str, list[Slot]]:
    jobs: dict[str, list[Slot]] = {}
    for slot in slots:
        jobs.setdefault(slot.run["job"], []).append(slot)
    return jobs


def _row(slots: Sequence[Slot]) -> Row:
    first, run = slots[0], slots[0].run
    if len(slots) > 1:
        gaps = {after.own - before.own for before, after in pairwise(slots)}
        pace = paint(f"every {format_duration(gaps.pop().total_seconds())}", "dim") if len(gaps) == 1 else ""
        return Row(f"{first.at:%H:%M}–{slots[-1].at:%H:%M}", run["job"], formatting.dotted(_tally(slots), pace))
    abroad = first.own.utcoffset() != first.at.utcoffset()
    weekday = f"{first.own:%a} " if first.own.date() != first.at.date() else ""
    local = f"{weekday}{formatting.clock(first.own)} in {run['timezone']}" if abroad else ""
    if run["state"] == "success":
        outcome = paint(f"takes ~{formatting.took(run['seconds'])}", "dim") if (run["seconds"] or 0) >= 1 else ""
    else:
        outcome = f"{formatting.STATES[run['state']]}: {one_line(run['reason'])}"
    started = datetime.fromisoformat(run["started"]).astimezone(first.at.tzinfo) if run["started"] else first.at
    later = "" if started.date() == first.at.date() else f"{started:%a} "
    delay = f"starts at {later}{formatting.clock(started)}" if (started - first.own).total_seconds() >= 1 else ""
    called = paint("called by another run", "dim") if run["parent"] else ""
    note = formatting.dotted(paint(local and f"({local})", "dim"), called, delay, outcome)
    return Row(formatting.clock(first.at), run["job"], note)


def _tally(slots: Sequence[Slot]) -> str:
    states: Counter[str] = Counter()
    for slot in slots:
        states[slot.run["state"]] += slot.run["slots"]
    problems = {state: states.pop(state, 0) for state in ("skipped", "missed")}
    problems = {"of them failed": states["failed"], **problems}
    others = (paint(f"{number:,} {state}", "warn") for state, number in problems.items() if number)
    return ", ".join([counted(states.total(), "run"), *others])
