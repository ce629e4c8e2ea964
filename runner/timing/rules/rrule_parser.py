"""Read the text of an RFC 5545 recurrence, and say it in words."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, tzinfo
from typing import NamedTuple

from runner.timing.calendar.describe import counted, describe_table, listed, ordinal
from runner.timing.calendar.fields import MONTH_NAMES, WEEKDAY_NAMES
from runner.timing.calendar.timeset import DAY, EPOCH_ORDINAL
from runner.timing.errors import RuleError, quoted, suggestion
from runner.timing.rules.mapping_values import Moment, moment_of, read_count
from runner.timing.zones import find_zone, zone_name

_USAGE = "write two lines, such as DTSTART:20300107T090000 and RRULE:FREQ=WEEKLY;BYDAY=MO,TH"
_UNITS = {"DAILY": "day"} | {
    f"{unit.upper()}LY": unit for unit in ("year", "month", "week", "hour", "minute", "second")
}
_WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_RANGES = {
    "BYSECOND": (0, 59),
    "BYMINUTE": (0, 59),
    "BYHOUR": (0, 23),
    "BYMONTH": (1, 12),
    "BYMONTHDAY": (-31, 31),
    "BYYEARDAY": (-366, 366),
    "BYWEEKNO": (-53, 53),
    "BYSETPOS": (-366, 366),
}
_PARTS = ("FREQ", "INTERVAL", "COUNT", "UNTIL", "WKST", "BYDAY", *_RANGES)
_GAP = r"(?i)((?:\s|\\[rn])+)"  # a line break may be spelled out, as in single quotes
_PROPERTY = r"(?i)(?:DTSTART|DTEND|RRULE|EXRULE|RDATE|EXDATE)[:;]"
_RULE_PART = r"(?i)(?:FREQ|INTERVAL|COUNT|UNTIL|WKST|BY[A-Z]+)="


class Recurrence(NamedTuple):
    """A rule with the days that DTSTART implies filled in. Weekdays count from Monday as 0."""

    timezone: str
    start: Moment
    unit: str
    interval: int
    limit: int | None
    until: Moment | None
    week_start: int
    weekdays: list[tuple[int, int]]  # with the nth in the month or year, or 0 for each
    by: dict[str, tuple[int, ...]]
    added: list[Moment]
    removed: list[Moment]


def read_recurrence(text: str, timezone: str) -> Recurrence:
    """`timezone` applies if DTSTART names none."""
    lines: dict[str, list[tuple[str, str]]] = {"DTSTART": [], "RRULE": [], "RDATE": [], "EXDATE": []}
    for line in text.upper().replace("\\R", " ").replace("\\N", " ").split():
        head, _, value = line.partition(":") if ":" in line else ("RRULE", "", line)
        name, _, parameters = head.partition(";")
        if name not in lines:
            raise RuleError(f"an rrule cannot have the line {quoted(line)}", f"its lines are {listed(list(lines))}")
        named_zone = re.search(r'TZID="?([^;"]*)', parameters)
        lines[name].append((value, zone_name(named_zone[1]) if named_zone else ""))
    for name in ("DTSTART", "RRULE"):
        if len(lines[name]) != 1:
            raise RuleError(f"an rrule needs one {name} line, but this has {len(lines[name])}", _USAGE)
    [(start_text, start_zone)] = lines["DTSTART"]
    timezone = "UTC" if start_text.endswith("Z") else start_zone or timezone
    zone = find_zone(timezone)
    start = _moment(start_text, "", zone)
    parts = _parts(lines["RRULE"][0][0])
    unit = _UNITS[parts["FREQ"]]
    by = {name: _numbers(name, parts[name]) for name in _RANGES if name in parts}
    most = 53 if unit == "year" and "BYMONTH" not in by else 5
    weekdays = [_weekday(item, most) for item in parts["BYDAY"].split(",")] if "BYDAY" in parts else []
    if unit not in ("year", "month"):
        weekdays = [(day, 0) for day, _ in weekdays]
    if not (weekdays or by.keys() & {"BYMONTHDAY", "BYYEARDAY", "BYWEEKNO"}):
        first = date.fromordinal(start.wall // DAY + EPOCH_ORDINAL)
        if unit == "year":
            by.setdefault("BYMONTH", (first.month,))
        if unit in ("year", "month"):
            by["BYMONTHDAY"] = (first.day,)
        elif unit == "week":
            weekdays = [(first.weekday(), 0)]
    added, removed = (
        [_moment(item, own_zone, zone) for value, own_zone in lines[name] for item in value.split(",")]
        for name in ("RDATE", "EXDATE")
    )
    return Recurrence(
        timezone,
        start,
        unit,
        read_count(parts.get("INTERVAL", "1")),
        read_count(parts["COUNT"]) if "COUNT" in parts else None,
        _moment(parts["UNTIL"], "", zone) if "UNTIL" in parts else None,
        _weekday(parts.get("WKST", "MO"), 0)[0],
        list(dict.fromkeys(weekdays)),
        by,
        added,
        removed,
    )


def _parts(text: str) -> dict[str, str]:
    parts: dict[str, str] = {}
    for part in filter(None, text.split(";")):
        name, _, value = part.partition("=")
        if name not in _PARTS:
            hint = suggestion(name, map(str.lower, _PARTS), f"the parts are {', '.join(_PARTS)}")
            raise RuleError(f"unknown rrule part {quoted(name)}", hint)
        if name in parts:
            raise RuleError(f"the rrule has {name} twice", "list its values with commas")
        parts[name] = value
    if parts.get("FREQ") not in _UNITS:
        raise RuleError(f"the rrule needs a FREQ of {listed(list(_UNITS), 'or')}", _USAGE)
    return parts


def _numbers(name: str, text: str) -> tuple[int, ...]:
    low, high = _RANGES[name]
    for item in text.split(","):
        if not re.fullmatch(r"[-+]?[0-9]{1,3}", item) or not low <= int(item) <= high or (low and not int(item)):
            raise RuleError(f"{name} cannot be {quoted(item)}", f"use {low} to {high}{', but not 0' * (low < 0)}")
    return tuple(sorted(set(map(int, text.split(",")))))


def _weekday(text: str, most: int) -> tuple[int, int]:
    match = re.fullmatch(rf"([-+]?0?[1-9][0-9]?)?({'|'.join(_WEEKDAYS)})", text)
    if not match or abs(int(match[1] or 0)) > most:
        raise RuleError(f"{quoted(text)} is not a weekday of this rrule", "write MO to SU; 2TU is the second Tuesday")
    return _WEEKDAYS.index(match[2]), int(match[1] or 0)


def _moment(text: str, own_zone: str, zone: tzinfo) -> Moment:
    problem = RuleError(f"{quoted(text)} is not a date or time of an rrule", "write 20300107 or 20300107T090000")
    if not re.fullmatch(r"[0-9]{8}(T[0-9]{6}Z?)?", text):
        raise problem
    try:
        written = datetime.fromisoformat(text.removesuffix("Z"))
    except ValueError:
        raise problem from None
    written_in = UTC if text.endswith("Z") else find_zone(own_zone) if own_zone else zone
    is_date = "T" not in text
    return moment_of(
        written if is_date or written_in is zone else written.replace(tzinfo=written_in), zone, is_date=is_date
    )


def describe_recurrence(rule: Recurrence, times: Sequence[int]) -> str:
    by = rule.by
    parts = [f"every {rule.unit if rule.interval == 1 else counted(rule.interval, rule.unit)}"]
    if rule.unit in ("hour", "minute", "second") and rule.interval > 1:
        parts[0] += " by the wall clock"
    if rule.unit == "week" and rule.week_start and rule.interval > 1:
        parts[0] += f" (starting on {_day_name(rule.week_start)})"
    if "BYMONTH" in by:
        parts.append(f"in {listed([MONTH_NAMES[month - 1] for month in by['BYMONTH']])}")
    for name, said in (("BYWEEKNO", "in the {} week of the year"), ("BYYEARDAY", "on the {} day of the year")):
        if name in by:
            parts.append(said.format(_ordinals(by[name])))
    if "BYMONTHDAY" in by:
        parts.append(f"on the {_ordinals(by['BYMONTHDAY'])} day of the month")
    if rule.weekdays:
        whole = "year" if rule.unit == "year" and "BYMONTH" not in by else "month"
        names = [f"the {_ordinals([n])} {_day_name(d)} of the {whole}" if n else _day_name(d) for d, n in rule.weekdays]
        narrows = by.keys() & {"BYMONTHDAY", "BYYEARDAY"}
        parts.append(f"if that is {listed(names, 'or')}" if narrows else f"on {listed(names)}")
    if rule.unit not in ("hour", "minute", "second"):
        parts.append(describe_table(times))
    else:
        if rule.unit == "hour" and "BYMINUTE" not in by:
            parts.append(f"at minute {rule.start.wall // 60 % 60}")
        for unit in ("hour", "minute", "second"):
            if values := by.get(f"BY{unit.upper()}"):
                parts.append(f"at {unit}{'s' * (len(values) > 1)} {listed(list(map(str, values)))}")
    clauses = [" ".join(parts)]
    if "BYSETPOS" in by:
        clauses.append(f"only the {_ordinals(by['BYSETPOS'])} of those in each {rule.unit}")
    clauses.append(f"from {rule.start.describe()}")
    clauses += [f"up to and including {rule.until.describe()}"] if rule.until else []
    clauses += [f"{counted(rule.limit, 'time')} in all"] if rule.limit else []
    for word, moments in (("also", rule.added), ("except", rule.removed)):
        clauses += [f"{word} on {listed([moment.describe() for moment in moments])}"] if moments else []
    return ", ".join(clauses)


def _day_name(weekday: int) -> str:
    return WEEKDAY_NAMES[(weekday + 1) % 7]


def _ordinals(numbers: Sequence[int]) -> str:
    in_order = sorted(numbers, key=lambda number: (number < 0, number))
    return listed([ordinal(n) if n > 0 else "last" if n == -1 else f"{ordinal(-n)}-last" for n in in_order])


def unfolded(text: str) -> str:
    """Join folded lines, also where YAML made the fold a space. A line may be indented, so its first word counts."""
    line, *pieces = re.split(_GAP, text.strip())
    done: list[str] = []
    for gap, word in zip(pieces[::2], pieces[1::2], strict=True):
        breaks = gap.lower().replace("\\r", "\r").replace("\\n", "\n")
        if _begins_line(line, breaks, word):
            done += line, gap
            line = word
            continue
        number = re.search(r"(?i)(?:INTERVAL|COUNT|BY[A-Z]+)=(?:[^;]*,)?[-+]?[0-9]+$", line)
        if number and word[:1].isdigit() and "\n" not in breaks:
            hint = "put a comma between two numbers, or remove the space inside one"
            raise RuleError(f"{quoted(f'{number[0]} {word}')} can be read in more than one way", hint)
        line += word
    return "".join([*done, line])


def _begins_line(line: str, gap: str, word: str) -> bool:
    if re.match(_PROPERTY, word):
        return True
    is_rule = line.upper().startswith("RRULE") or bool(re.match(_RULE_PART, line))
    if re.match(_RULE_PART, word):  # a rule may lack its RRULE:
        return not is_rule
    if line.endswith((";", ",", "=", ":")) or not (is_rule or ":" in line):
        return False
    return bool(re.match(r"(?i)[A-Z-]+:", word)) or (gap.endswith("\n") and word[:1].isalpha())
