"""Move and filter a source's times: `shift`, then `calendar`, `business_days` and `roll`."""

from functools import partial
from typing import NamedTuple

from runner.timing.calendar.combinators import Shifted, rolled
from runner.timing.calendar.describe import describe_length, describe_month_days
from runner.timing.calendar.dst import InZone, OnWall
from runner.timing.calendar.fields import Field
from runner.timing.calendar.intersection import Intersection, only_on
from runner.timing.calendar.search import ALL_DAY, Days, Pattern
from runner.timing.calendar.timeset import DAY, Union
from runner.timing.datetimes import split_duration
from runner.timing.errors import RuleError, quoted, suggestion
from runner.timing.rules.base_times import BaseTimes, on_clock
from runner.timing.rules.compiled import Mistake, Setting
from runner.timing.rules.mapping_fields import read_positions
from runner.timing.rules.mapping_values import Fields

_BUSINESS_DAYS = Field("business day", 1, 31)
_ROLLS = ("next", "previous")


class Shift(NamedTuple):
    days: int  # on the calendar
    seconds: int  # of elapsed time

    def describe(self) -> str:
        direction = "later" if self.days + self.seconds > 0 else "earlier"
        return f"moved {describe_length(abs(self.seconds), abs(self.days))} {direction}"


def read_shift(text: str) -> Shift:
    sign = -1 if text.startswith("-") else 1
    days, seconds = split_duration(text[text.startswith(("+", "-")) :])
    if seconds % 1:
        raise RuleError(f"shift {quoted(text)} is not a whole number of seconds", "write it like 1d, -2h or 90s")
    return Shift(sign * days, sign * int(seconds))


def shifted(source: BaseTimes, shift: Shift) -> BaseTimes:
    clockwork = source.clockwork
    if clockwork.wall is None:
        return source._replace(slots=Shifted(source.slots, shift.days * DAY + shift.seconds))
    wall = Shifted(clockwork.wall, shift.days * DAY) if shift.days else clockwork.wall
    return on_clock(clockwork._replace(wall=wall, lag=clockwork.lag + shift.seconds), source.zone, source.describe)


def restricted(source: BaseTimes, days: Days) -> BaseTimes:
    """The source's times on these days only."""
    clockwork = source.clockwork
    if clockwork.wall is None or clockwork.lag:
        allowed = InZone(Pattern(days, ALL_DAY), source.zone, fixed=False)
        return source._replace(slots=Intersection(source.slots, allowed, keep=True))
    return on_clock(clockwork._replace(wall=only_on(clockwork.wall, days)), source.zone, source.describe)


class OnWorkingDays(NamedTuple):
    source: BaseTimes
    words: str
    named: dict[str, object]  # the calendar's definition, if it is a named one
    holiday_years: tuple[range, ...]
    mistakes: tuple[Mistake, ...]


def on_working_days(source: BaseTimes, fields: Fields, setting: Setting) -> OnWorkingDays:
    from runner.timing.rules.holidays import calendar_mistakes, check_calendar, find_calendar

    name = fields.one("calendar", str)
    calendar = fields.one("calendar", lambda name: find_calendar(name, setting.calendars)) or check_calendar({})
    named = {name: calendar.definition} if name is not None and name in (setting.calendars or ()) else {}
    which = "(Monday to Friday)" if name is None else f"({name if named else name.upper()} calendar)"
    # Those of a named calendar are reported where it is defined.
    mistakes = () if named else tuple(calendar_mistakes(calendar.definition))
    result = partial(OnWorkingDays, named=named, holiday_years=calendar.holiday_years, mistakes=mistakes)
    roll = fields.one("roll", _read_roll)
    if "business_days" in fields:
        if roll:
            raise RuleError("'business_days' picks working days, so there is nothing to roll", "remove it", ("roll",))
        positions = read_positions(fields, "business_days", _BUSINESS_DAYS)
        if sum(number > 0 for number in positions.numbers) < _BUSINESS_DAYS.high:
            nth = describe_month_days(positions, "").replace(" day", "").replace(" of the", " working day of the")
            return result(restricted(source, calendar.nth_days(positions)), f"only on {nth} {which}")
    if not roll:
        return result(restricted(source, calendar.days), f"only on working days {which}")
    source = _rolled(source, calendar.days, forwards=roll == "next")
    return result(source, f"moved to the {roll} working day {which} if that day is closed")


def _rolled(source: BaseTimes, open_days: Days, *, forwards: bool) -> BaseTimes:
    wall, lag = source.clockwork.wall, source.clockwork.lag
    if wall is None:
        # An open day keeps its own times in a repeated hour, which no reading of the wall clock can name.
        moved = rolled(OnWall(source.slots, source.zone, first_pass_on=open_days), open_days, forwards=forwards)
        return source._replace(
            slots=Union([InZone(moved, source.zone, fixed=True), restricted(source, open_days).slots])
        )
    # The day that a time falls on depends on its shift, so here all of that is made on the wall clock.
    moved = rolled(Shifted(wall, lag) if lag else wall, open_days, forwards=forwards)
    return on_clock(source.clockwork._replace(wall=moved, lag=0), source.zone, source.describe)


def _read_roll(text: str) -> str:
    if text.lower() not in _ROLLS:
        raise RuleError(f"roll cannot be {quoted(text)}", suggestion(text, _ROLLS, "write next or previous"))
    return text.lower()
