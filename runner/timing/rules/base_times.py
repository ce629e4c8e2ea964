"""Where a mapping's times come from, before they are shifted or filtered: plain fields, cron or once."""

from collections.abc import Callable, Iterable
from datetime import tzinfo
from typing import NamedTuple

from runner.timing.calendar.combinators import Shifted, Spans
from runner.timing.calendar.day_masks import DateFields
from runner.timing.calendar.describe import describe_moment, describe_table, on_dates
from runner.timing.calendar.dst import InZone
from runner.timing.calendar.search import Pattern
from runner.timing.calendar.timeset import TimeSet
from runner.timing.rules.compiled import Clockwork, Mistake
from runner.timing.rules.cron import parse_cron
from runner.timing.rules.cron_warnings import likely_mistakes
from runner.timing.rules.mapping_fields import read_clock
from runner.timing.rules.mapping_values import Fields, instant_at, read_moment


class BaseTimes(NamedTuple):
    slots: TimeSet
    clockwork: Clockwork
    zone: tzinfo
    describe: Callable[[], str]
    mistakes: Callable[[], Iterable[Mistake]] = tuple
    notes: tuple[str, ...] = ()


def on_clock(clockwork: Clockwork, zone: tzinfo, describe: Callable[[], str]) -> BaseTimes:
    assert clockwork.wall is not None
    slots: TimeSet = InZone(clockwork.wall, zone, fixed=clockwork.fixed)
    return BaseTimes(Shifted(slots, clockwork.lag) if clockwork.lag else slots, clockwork, zone, describe)


def from_fields(fields: Fields, dates: DateFields, zone: tzinfo) -> BaseTimes:
    times, fixed = read_clock(fields)
    clockwork = Clockwork(Pattern(dates.compile(), times), fixed)
    return on_clock(clockwork, zone, lambda: on_dates(describe_table(times.table), dates))


def from_cron(text: str, zone: tzinfo) -> BaseTimes:
    cron = parse_cron(text)
    source = on_clock(Clockwork(cron.pattern, cron.fixed), zone, cron.describe)
    return source._replace(mistakes=lambda: likely_mistakes(cron))


def from_once(text: str, zone: tzinfo) -> BaseTimes:
    moment = read_moment(text, zone)
    second_pass = moment.instant - instant_at(moment.wall, zone)  # an offset can name it in a repeated hour
    clockwork = Clockwork(Spans([(moment.wall, moment.wall)]), True, lag=second_pass)
    return on_clock(clockwork, zone, lambda: f"once, on {describe_moment(moment.wall)}")
