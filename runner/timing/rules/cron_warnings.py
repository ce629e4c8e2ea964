"""Spot cron rules that are valid but probably not what their author meant."""

import re
from collections.abc import Iterator, Sequence

from runner.timing.calendar.describe import describe_dates, listed
from runner.timing.calendar.fields import (
    HOURS,
    MINUTES,
    MONTH_DAYS,
    MONTHS,
    SECONDS,
    WEEKDAY_NAMES,
    WEEKDAYS,
    Field,
    whole_number,
)
from runner.timing.rules.compiled import Misreading, Mistake
from runner.timing.rules.cron import Cron, is_valid_cron

SUNDAY_IN_QUARTZ = 1
_WEEKDAY_NUMBER = r"(?<![#/0-9])0?([0-7])(?![0-9])"


def likely_mistakes(cron: Cron) -> Iterator[Mistake]:
    text = cron.text
    yield from _quartz_weekdays(cron)
    yield from _seconds_last(cron)
    yield from _uneven_step(SECONDS, text.second, "second", "minute")
    yield from _uneven_step(MINUTES, text.minute, "minute", "hour")
    yield from _uneven_step(HOURS, text.hour, "hour", "day")
    yield from _uneven_step(MONTHS, text.month, "month", "year")
    yield from _day_steps(cron)
    if text.minute == "*" and text.second != "*" and _is_single_or_stepped(text.hour, cron.hours):
        yield (
            f"{text.canonical()!r} fires in every minute of its hours, not once an hour",
            f"for once, write {text._replace(minute='0').canonical()!r}; to keep it, write the minutes as */1",
        )
    if text.second == "*" and len(cron.minutes) < len(MINUTES.everything):
        yield (
            f"{text.canonical()!r} has seconds first, so it fires in every second of its minutes",
            f"for once, write {text._replace(second='0').canonical()!r}; to keep it, write the seconds as */1",
        )
    if cron.dates.either:
        yield (
            f"cron needs only one of its two day fields to match, so this fires {describe_dates(cron.dates)}",
            "for the first Monday of the month write '*' and 'mon#1'; if both are meant, list them as two rules",
        )
    if "l" in text.weekday.split(","):
        yield "L alone as the day of week means every Saturday", "for the last Friday of the month, write friL"
    if cron.dates.years[-1] < 100:
        yield f"year {cron.dates.years[-1]} is in the first century", "write all four digits of the year"


def weekday_names(field: str, sunday: int = 0) -> str:
    """A weekday field with names for its numbers, given Sunday's number. A lower number is kept as it is."""

    def name(number: re.Match[str]) -> str:
        day = int(number[1]) - sunday
        return number[0] if day < 0 else WEEKDAY_NAMES[day % 7][:3].lower()

    return re.sub(r"(?<=[a-z]{3})l\b", "L", re.sub(_WEEKDAY_NUMBER, name, field))


def seconds_first(fields: Sequence[str]) -> str:
    """Our order for croniter's fields, in which seconds follow the weekday."""
    return " ".join(fields[:5] if list(fields[5:]) == ["0"] else [fields[5], *fields[:5], *fields[6:]])


def _quartz_weekdays(cron: Cron) -> Iterator[Mistake]:
    """Spring writes the same marks and counts as cron does, so only the author knows which days are meant."""
    weekday, count = cron.text.weekday, len(cron.written)
    numbers = re.findall(_WEEKDAY_NUMBER, weekday)
    has_marks = cron.text.day == "?" or count == 7 or (count == 6 and re.search("[#l]", weekday))
    if not has_marks or not numbers or "0" in numbers or (cron.dates.week_days and len(cron.dates.week_days.each) == 7):
        return
    position = 4 if count == 5 else 5
    theirs, ours = (
        " ".join([*cron.written[:position], weekday_names(weekday, sunday), *cron.written[position + 1 :]])
        for sunday in (SUNDAY_IN_QUARTZ, 0)
    )
    yield Misreading(
        f"Quartz counts Sunday as 1, but here 1 is Monday, so this fires {describe_dates(cron.dates)}",
        f"for Quartz's days write {theirs!r}; to keep these, as in cron and Spring, write {ours!r}",
    )


def _seconds_last(cron: Cron) -> Iterator[Mistake]:
    """A daily rule in croniter's order, with seconds last, reads here as every hour of one weekday."""
    text = cron.text
    if (
        len(cron.written) < 6
        or (text.hour, text.day) != ("*", "*")
        or not re.fullmatch(r"[0-7]|\*/[0-9]+", text.weekday)
    ):
        return
    if not is_valid_cron(theirs := seconds_first(cron.written)):
        return
    yield Misreading(
        f"seconds come first here, not last as in croniter and Airflow, so this fires {describe_dates(cron.dates)}",
        f"for croniter's times write {theirs!r}; to keep these, write the day of week by name",
    )


def _is_single_or_stepped(text: str, hours: tuple[int, ...]) -> bool:
    """A range such as 9-17 is a window in which every minute is plausible; 2 or */6 is not."""
    return "-" not in text and len(hours) < len(HOURS.everything)


def _star_step(text: str) -> int:
    """The n of `*/n` or `0/n`; 1 for any other text."""
    start, _, step = text.partition("/")
    return (whole_number(step) or 1) if start in ("*", "0") else 1


def _uneven_step(field: Field, text: str, unit: str, whole: str) -> Iterator[Mistake]:
    step, size = _star_step(text), len(field.everything)
    if size % step == 0:
        return
    even = [str(divisor) for divisor in range(2, size) if size % divisor == 0]
    gap = size % step
    effect = f"one gap is only {gap} {unit}{'s' * (gap > 1)}" if step < size else f"it fires once each {whole}"
    interval = f"{step} months" if field is MONTHS else f"{step}{unit[0]}"
    yield (
        f"{text!r} is not every {step} {unit}s: the count starts again each {whole}, so {effect}",
        f"for even gaps write 'every {interval}'; steps that divide the {whole} evenly are {listed(even)}",
    )


def _day_steps(cron: Cron) -> Iterator[Mistake]:
    text = cron.text
    if text.day not in ("*", "?") and text.weekday not in ("*", "?"):
        yield from _both_day_fields(cron)
        return
    for field, written, whole in ((MONTH_DAYS, text.day, "month"), (WEEKDAYS, text.weekday, "week")):
        step = _star_step(written)
        if step > 1 and (field, step) != (WEEKDAYS, 7):
            yield (
                f"{field.name} {written!r} is not every {step} days: the count starts again each {whole}",
                f"it fires {describe_dates(cron.dates)}; if that is meant, write the days as a range or a list",
            )


def _both_day_fields(cron: Cron) -> Iterator[Mistake]:
    text = cron.text
    day, weekday = text.day, text.weekday
    # A step as long as the week or the month is the known way to make cron demand both day fields.
    if day.startswith("*") and 1 < _star_step(day) < MONTH_DAYS.high:
        day = day.replace("*", "1-31")
    elif weekday.startswith("*") and 1 < _star_step(weekday) < len(WEEKDAY_NAMES):
        weekday = weekday.replace("*", "0-6")
    else:
        return
    either = [text._replace(day=day, weekday="*").canonical(), text._replace(day="*", weekday=weekday).canonical()]
    yield (
        f"a day field starts with '*', so as in cron both must match, and this fires {describe_dates(cron.dates)}",
        f"for either, as in croniter and Airflow, write {either}; for both, use a mapping's 'days' and 'weekdays'",
    )
