"""Compile a mapping: find its source of times, then apply the other fields in order."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain, islice

from runner.timing.calendar.combinators import Bounded, Limited
from runner.timing.calendar.describe import counted, describe_dates, describe_length, describe_moment
from runner.timing.calendar.dst import InZone, offset_at
from runner.timing.calendar.search import DateFields
from runner.timing.calendar.timeset import EARLIEST, LATEST, TimeSet, Union
from runner.timing.datetimes import parse_duration
from runner.timing.errors import RuleError, Under
from runner.timing.rules.adjustments import on_working_days, read_shift, restricted, shifted
from runner.timing.rules.base_times import BaseTimes, from_cron, from_fields, from_interval, from_once, read_interval
from runner.timing.rules.compiled import Member, Mistake, Setting
from runner.timing.rules.exclusions import Compile, exclusion_mistakes, read_exclusions, without
from runner.timing.rules.mapping_fields import DATE_KEYS, TIME_KEYS, read_dates
from runner.timing.rules.mapping_values import (
    Fields,
    Moment,
    describe_params,
    read_count,
    read_moment,
    read_params,
    read_truth,
    text_of,
)
from runner.timing.zones import find_zone, zone_name

_WHOLE_RULES = ("cron", "rrule", "once")
_PICKERS = (*TIME_KEYS, *DATE_KEYS, "every", *_WHOLE_RULES, "calendar", "business_days")
_ABOUT_RUNS = ("jitter", "immediately", "timezone", "params")
KEYS = (*_PICKERS, "shift", "roll", "except", "start", "end", "limit", *_ABOUT_RUNS)
_LISTS = (*TIME_KEYS, *DATE_KEYS, "business_days")
_ALIASES = {
    alias: key
    for key, aliases in {
        "at": "time times",
        "every": "interval",
        "weekdays": "on dow day_of_week",
        "days": "dom day_of_month",
        "once": "date",
        "start": "from since starting start_date",
        "end": "until to end_date",
        "limit": "count max_runs",
        "except": "exclude skip not",
        "shift": "offset delay",
        "calendar": "holidays",
        "timezone": "tz zone",
        "params": "parameters with",
    }.items()
    for alias in aliases.split()
}
_SPELLINGS: dict[str, Callable[[str], str]] = {"timezone": zone_name, "calendar": str}
_AT_FIRST_SIGHT = "once when first seen"


def compile_mapping(mapping: Mapping[object, object], setting: Setting, compile_rule: Compile) -> Member:
    fields = Fields(mapping, KEYS, _ALIASES)
    if isinstance(rrule := fields.values.get("rrule"), str):
        from runner.timing.rules.rrule_parser import unfolded

        with Under("rrule"):
            text_of(rrule)  # refuses one that is too long
            fields.values["rrule"] = unfolded(rrule)
    setting = setting._replace(timezone=_timezone(fields, setting.timezone))
    jitter = fields.one("jitter", parse_duration) or 0.0
    immediately = bool(fields.one("immediately", read_truth))
    params = read_params(fields.values.get("params", {}))
    at_boot = fields.one("cron", str.lower) == "@reboot"
    if at_boot or not fields.among(*_PICKERS):
        member = _without_slots(fields, setting, at_boot, immediately)
    else:
        member = _with_slots(fields, setting, compile_rule)

    def describe() -> str:
        text = member.describe()
        if jitter:
            text += (
                f", starting up to {describe_length(int(jitter)) if jitter % 1 == 0 else f'{jitter:g} seconds'} late"
            )
        if immediately and not text.startswith(_AT_FIRST_SIGHT):
            text += f", and also {_AT_FIRST_SIGHT}"
        return f"{text}, {describe_params(params)}" if params else text

    return member._replace(describe=describe, jitter=jitter, immediately=immediately, at_boot=at_boot, params=params)


def _timezone(fields: Fields, default: str) -> str:
    if "rrule" in fields and "timezone" not in fields:
        from runner.timing.rules.rrule_parser import read_recurrence

        return fields.one("rrule", lambda text: read_recurrence(text, default).timezone) or default
    return fields.one("timezone", zone_name) or default


def _without_slots(fields: Fields, setting: Setting, at_boot: bool, immediately: bool) -> Member:
    extra = [key for key in fields.values if key not in ("cron", *_ABOUT_RUNS)]
    if at_boot and extra:
        raise RuleError(f"@reboot has no times for {extra[0]!r} to apply to", "remove it", (extra[0],))
    if extra or not (at_boot or immediately):
        raise RuleError("the rule does not say when to run", "add a field such as at, every, weekdays, cron or once")
    words = "once each time the machine has booted" if at_boot else _AT_FIRST_SIGHT
    return Member(Union(()), setting.timezone, _canonical(fields), lambda: words)


def _with_slots(fields: Fields, setting: Setting, compile_rule: Compile) -> Member:
    zone = find_zone(setting.timezone)
    start, end = (fields.one(key, partial(read_moment, zone=zone)) for key in ("start", "end"))
    dates = read_dates(fields)
    original = source = _source(fields, dates, start, setting)
    clauses: list[str] = []
    if fields.among(*_WHOLE_RULES) and dates != DateFields():
        source = restricted(source, dates.compile())
        clauses.append(f"only {describe_dates(dates) or 'on any day'}")
    _refuse_if_empty(source.slots, fields.among(*_PICKERS), "no time satisfies its fields together")
    if (shift := fields.one("shift", read_shift)) and any(shift):
        source = shifted(source, shift)
        clauses.append(shift.describe())
    calendars: dict[str, object] = {}
    holiday_years: tuple[range, ...] = ()
    of_calendar: tuple[Mistake, ...] = ()
    if keys := fields.among("business_days", "calendar", "roll"):
        source, words, calendars, holiday_years, of_calendar = on_working_days(source, fields, setting)
        _refuse_if_empty(source.slots, keys[:1], "none of its times is on such a working day")
        clauses.append(words)
    slots = source.slots
    if start or end or not isinstance(slots, InZone):
        slots = _bounded(slots, start, end, setting)
        _refuse_if_empty(slots, fields.among("end", "start")[:1], "none of its times lies between its start and end")
    unexcepted = slots
    # Applied after the bounds, so that a search for the remaining slots stops at them.
    if exclusions := read_exclusions(fields, setting, compile_rule):
        slots = without(slots, exclusions)
        _refuse_if_empty(slots, ["except"], "'except' leaves out all of its times")
    limit = fields.one("limit", read_count)
    counted_from = start.instant if start else None if setting.anchor is None else setting.anchor + 1
    if limit and counted_from is not None:
        slots = Limited(slots, counted_from, limit)

    def describe() -> str:
        parts = [original.describe(), *clauses]
        if clauses and clauses[0].startswith("only on") and " every day" in parts[0]:
            parts[:2] = [parts[0].replace("every day", clauses[0].removeprefix("only "), 1)]
        if exclusions:
            parts.append(f"except {' and except '.join(exclusion.describe() for exclusion in exclusions)}")
        said = start and parts[0].endswith(f"counted from {start.describe()}")
        return ", ".join([*parts, *islice(_describe_bounds(start, end, limit, setting), bool(said), None)])

    canonical = _canonical(fields)
    if exclusions:
        canonical["except"] = [exclusion.canonical for exclusion in exclusions]
    calendars |= dict(named for exclusion in exclusions if exclusion.rule for named in exclusion.rule.calendars)
    holiday_years += tuple(years for each in exclusions if each.rule for years in each.rule.holiday_years)
    return Member(
        slots,
        setting.timezone,
        canonical,
        lambda: describe() + _wrap_note(fields),
        lambda: chain(
            original.mistakes(), of_calendar, _mistakes(fields, dates), exclusion_mistakes(unexcepted, exclusions)
        ),
        source.clockwork if source.zone is zone else source.clockwork._replace(wall=None),
        needs_anchor=bool(limit) and counted_from is None,
        calendars=tuple(calendars.items()),
        holiday_years=holiday_years,
        notes=original.notes,
    )


def _source(fields: Fields, dates: DateFields, start: Moment | None, setting: Setting) -> BaseTimes:
    zone = find_zone(setting.timezone)
    if not (whole := fields.among(*_WHOLE_RULES)):
        interval = fields.one("every", read_interval)
        return from_interval(interval, fields, dates, start, zone) if interval else from_fields(fields, dates, zone)
    key = whole[0]
    if clashing := [*whole[1:], *fields.among("every", *TIME_KEYS)]:
        hint = "keep one of them; for the times of both, write a list of two rules"
        raise RuleError(f"{key!r} and {clashing[0]!r} both say when to run", hint, (clashing[0],))
    with Under(key):
        text = text_of(fields.values[key])
        if key != "rrule":
            return from_cron(text, zone) if key == "cron" else from_once(text, zone)
        from runner.timing.rules.rrule import from_rrule
        from runner.timing.rules.rrule_parser import read_recurrence

        recurrence = read_recurrence(text, setting.timezone)
        source = from_rrule(recurrence, find_zone(recurrence.timezone))
        if recurrence.timezone == setting.timezone:
            return source
        return source._replace(describe=lambda: f"{source.describe()} ({recurrence.timezone} time)")


def _bounded(slots: TimeSet, start: Moment | None, end: Moment | None, setting: Setting) -> TimeSet:
    """Also keeps slots to what a datetime can hold, both in UTC and in the zone."""
    zone = find_zone(setting.timezone)
    low, high = EARLIEST - min(offset_at(EARLIEST, zone), 0), LATEST - max(offset_at(LATEST, zone), 0)
    return Bounded(slots, max(start.instant, low) if start else low, min(end.last_instant, high) if end else high)


def _refuse_if_empty(slots: TimeSet, keys: list[str], why: str) -> None:
    if slots.first(0) is None and slots.last(0) is None:
        hint = f"check {', '.join(keys) or 'its fields'}"
        if "days" in keys:
            hint += "; 'days: last' is the last day of any month"
        raise RuleError(f"the rule can never match: {why}", hint, tuple(keys[-1:]))


def _describe_bounds(start: Moment | None, end: Moment | None, limit: int | None, setting: Setting) -> Iterator[str]:
    if start:
        yield f"from {start.describe()}"
    if end:
        yield f"up to and including {end.describe()}"
    if limit:
        since = "" if start else " from when it is first seen"
        if not start and setting.anchor is not None:
            since = f" after {describe_moment(setting.anchor + offset_at(setting.anchor, find_zone(setting.timezone)))}"
        yield f"at most {counted(limit, 'time')}{since}"


def _wrap_note(fields: Fields) -> str:
    for item in fields.each("days", str) + fields.each("business_days", str):
        if item.startswith(("last-", "l-")) and item.partition("-")[2].isdigit():
            return f" ({item} is a range from the last day into the next month, not a subtraction)"
    return ""


def _mistakes(fields: Fields, dates: DateFields) -> Iterator[Mistake]:
    if dates.years[-1] < 100:
        yield f"year {dates.years[-1]} is in the first century", "write all four digits of the year"
    if "business_days" in fields and (shift := fields.one("shift", read_shift)) and shift.days:
        yield (
            "'shift' applies before 'business_days', so it does not move the day that is picked",
            "count the working days instead: -2 is the one before the last",
        )


def _canonical(fields: Fields) -> dict[str, object]:
    canonical: dict[str, object] = {}
    for key in fields.values:
        if key in _LISTS:
            items = fields.each(key, str)
            canonical[key] = items[0] if len(items) == 1 else items
        elif key == "params":
            canonical[key] = read_params(fields.values[key])
        elif key != "except":
            canonical[key] = fields.one(key, _SPELLINGS.get(key, str.lower))
    return canonical
