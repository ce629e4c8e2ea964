"""Spot cron rules that are valid but probably not what their author meant."""

from collections.abc import Iterator

from runner.timing.compiled import Mistake
from runner.timing.cron import Cron
from runner.timing.fields import HOURS, MINUTES, MONTH_DAYS, MONTHS, SECONDS, WEEKDAYS, Field, whole_number
from runner.timing.words import describe_dates, listed


def likely_mistakes(cron: Cron) -> Iterator[Mistake]:
    text = cron.text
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
        return  # a step here is the known way to make cron demand both day fields
    for field, written, whole in ((MONTH_DAYS, text.day, "month"), (WEEKDAYS, text.weekday, "week")):
        step = _star_step(written)
        if step > 1 and (field, step) != (WEEKDAYS, 7):
            yield (
                f"{field.name} {written!r} is not every {step} days: the count starts again each {whole}",
                f"it fires {describe_dates(cron.dates)}; if that is meant, write the days as a range or a list",
            )
