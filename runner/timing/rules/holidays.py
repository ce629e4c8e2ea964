"""Which days are working days: weekends, the holidays of countries and markets, and dates of one's own."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, date
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from runner.timing.calendar.combinators import Spans
from runner.timing.calendar.describe import listed
from runner.timing.calendar.search import DateFields, Days, MonthDays, WeekDays, month_starts, whole_year
from runner.timing.calendar.timeset import DAY, EPOCH_ORDINAL, new_year
from runner.timing.errors import RuleError, nearest, quoted
from runner.timing.rules.compiled import Misreading
from runner.timing.rules.mapping_fields import read_weekdays
from runner.timing.rules.mapping_values import Fields, read_range, text_of

if TYPE_CHECKING:
    from holidays import HolidayBase

_KEYS = ("holidays", "weekend", "closed", "open")
_ALIASES = {"country": "holidays", "market": "holidays", "code": "holidays", "except": "closed", "dates": "closed"}
_USAGE = "use a country (US), a country and region (DE-BY) or a market (NYSE)"
_SATURDAY_AND_SUNDAY = (0, 6)
# Countries whose national calendar lacks a holiday that three quarters of their regions have, with an example.
# Finding them in the holidays package would take too long at each load.
_REGIONAL_HOLIDAYS = {
    code: (codes.split()[0], part, example)
    for codes, part, example in (
        ("AU AUS", "state", "the weekday that replaces a Christmas Day at a weekend"),
        ("BA BIH", "region", "the weekday that replaces a Labour Day on a Sunday"),
        ("CA CAN", "province", "Remembrance Day"),
        ("CH CHE", "canton", "Good Friday"),
        ("ES ESP", "community", "Maundy Thursday"),
        ("GB GBR UK", "nation", "Easter Monday"),
        ("MY MYS", "state", "Deepavali"),
    )
    for code in codes.split()
}


class Calendar(NamedTuple):
    days: Days  # its working days
    definition: object  # JSON data that gives the same calendar
    holiday_years: tuple[range, ...]  # the years that each of its codes covers

    def nth_days(self, positions: MonthDays) -> Days:
        """The working days at these positions among those of their month."""

        @lru_cache(maxsize=64)
        def pick(mask: int, starts: tuple[int, ...]) -> int:
            picked = 0
            for start, stop in pairwise(starts):
                working = [day for day in range(start, stop) if mask >> day & 1]
                chosen = positions.mask(len(working), 0)
                picked |= sum(1 << day for index, day in enumerate(working) if chosen >> index & 1)
            return picked

        return Days(lambda year: pick(self.days.in_year(year), tuple(month_starts(year))))


def find_calendar(name: str, calendars: Mapping[str, object] | None = None) -> Calendar:
    """The calendar defined under a name, else that of a country, region or market code."""
    if calendars and name in calendars:
        try:
            return check_calendar(calendars[name])
        except RuleError as error:
            raise RuleError(f"calendar {quoted(name)} is not valid: {error.message}", error.hint) from None
    try:
        return check_calendar(text_of(name))
    except RuleError as error:
        own = {str(key).lower(): key for key in calendars or ()}
        if close := nearest(str(name), own):
            raise RuleError(error.message, f"did you mean {own[close]!r}?") from None
        if error.hint == _USAGE:
            raise RuleError(error.message, f"{_USAGE}, or define it under 'calendars' in flowrun.yaml") from None
        raise


def check_calendar(definition: object) -> Calendar:
    """Read a code, or a mapping of holidays, weekend, closed and open. Raises RuleError with a path."""
    if not isinstance(definition, Mapping):
        code = text_of(definition).upper()
        return Calendar(_holidays(code).working_days, code, (_holidays(code).years,))
    fields = Fields(definition, _KEYS, _ALIASES)
    codes = fields.each("holidays", lambda code: _holidays(code.upper()))
    weekend: tuple[int, ...] | None = None if codes else _SATURDAY_AND_SUNDAY
    if "weekend" in fields:
        weekend = () if definition["weekend"] in ([], (), "none") else read_weekdays(fields, "weekend")
    usual = [code.working_days for code in codes]
    if weekend is not None:
        usual = [_days_other_than(weekend), *(~code.holidays for code in codes)]
    closed, opened = (_dates(fields, key) for key in ("closed", "open"))

    def mask_of(year: int) -> int:
        start, stop = new_year(year), new_year(year + 1)
        mask = whole_year(year) & ~closed.bits(start, stop)
        for days in usual:
            mask &= days.in_year(year)
        return mask | opened.bits(start, stop)

    stored = {key: fields.items(key, lambda item: text_of(item).lower(), may_be_empty=True) for key in fields.values}
    return Calendar(
        Days(mask_of), stored | ({"weekend": []} if weekend == () else {}), tuple(code.years for code in codes)
    )


def calendar_mistakes(definition: object) -> Iterator[Misreading]:
    """A warning for each country of a valid definition that needs a region and has none."""
    if isinstance(definition, Mapping):
        codes = Fields(definition, _KEYS, _ALIASES).each("holidays", str.upper)
    else:
        codes = [str(definition).strip().upper()]
    with_region = {_REGIONAL_HOLIDAYS.get(code.partition("-")[0]) for code in codes if "-" in code}
    for code in codes:
        if (lack := _REGIONAL_HOLIDAYS.get(code)) and lack not in with_region:
            country, part, example = lack
            regions = [f"{country}-{region}" for region in _holidays(country).regions]
            yield Misreading(
                f"calendar {code!r} lacks each {part}'s own holidays, so {example} counts as a working day",
                f"name the {part}: {listed(regions, 'or')}",
            )


def _dates(fields: Fields, key: str) -> Spans:
    def read(value: object) -> list[tuple[int, int]]:
        ranges = [read_range(item.strip(), UTC) for item in text_of(value).split(",")]
        if not all(first.is_date and last.is_date for first, last in ranges):
            raise RuleError(f"{quoted(text_of(value))} has a time of day", "a calendar opens and closes whole days")
        return [(first.wall // DAY, last.wall // DAY) for first, last in ranges]

    return Spans(span for spans in fields.items(key, read, may_be_empty=True) for span in spans)


def _days_other_than(weekend: Sequence[int]) -> Days:
    return DateFields(week_days=WeekDays(tuple(day for day in range(7) if day not in weekend))).compile()


class _Holidays:
    """What the holidays package knows of one code. Outside the years it covers, only weekends are closed."""

    def __init__(self, make: "Callable[..., HolidayBase]") -> None:
        self._make = make
        sample = make()
        self.years = range(sample.start_year, sample.end_year + 1)
        self.regions = sample.subdivisions
        self._weekdays = _days_other_than([(day + 1) % 7 for day in sample.weekend])
        self._known: dict[int, tuple[int, int]] = {}
        self.working_days = Days(lambda year: self._masks(year)[0])
        self.holidays = Days(lambda year: self._masks(year)[1])

    def _masks(self, year: int) -> tuple[int, int]:
        if year not in self.years:
            return self._weekdays.in_year(year), 0
        if year not in self._known:
            with warnings.catch_warnings(action="ignore"):  # about years whose lunar dates it lacks
                known = self._make(years=year)
            days = [date.fromordinal(day + EPOCH_ORDINAL) for day in range(new_year(year), new_year(year + 1))]
            self._known[year] = (
                sum(1 << index for index, day in enumerate(days) if known.is_working_day(day)),
                sum(1 << index for index, day in enumerate(days) if day in known),
            )
        return self._known[year]


@cache
def _holidays(code: str) -> _Holidays:
    import holidays
    from holidays.registry import EntityLoader

    name, dash, region = code.partition("-")
    known = {known.lower(): known for known in (*EntityLoader.get_country_codes(), *EntityLoader.get_financial_codes())}
    if name.lower() not in known:
        close = nearest(name, known) if 4 <= len(name) <= 5 else None  # a near country code is another country
        raise RuleError(f"unknown calendar {quoted(code)}", f"did you mean {known[close]!r}?" if close else _USAGE)
    make = getattr(holidays, name)
    if not dash:
        return _Holidays(make)
    sample = make()
    regions = {written.upper(): written for written in (*sample.subdivisions, *sample.subdivisions_aliases)}
    if region not in regions:
        hint = f"its regions are {', '.join(sample.subdivisions)}" if regions else f"it has none; write {name}"
        raise RuleError(f"{name} has no region {quoted(region)}", hint)
    return _Holidays(partial(make, subdiv=regions[region]))
