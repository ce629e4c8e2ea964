"""Say in plain English, and exactly, which times and dates a rule's fields allow."""

from collections.abc import Callable, Sequence
from datetime import date
from itertools import groupby, pairwise

from runner.timing.calendar.fields import HOURS, MONTH_NAMES, MONTHS, WEEKDAY_NAMES, YEARS
from runner.timing.calendar.search import DateFields, MonthDays, WeekDays, times_of
from runner.timing.calendar.timeset import DAY, EPOCH_ORDINAL, HOUR, MINUTE

_MAX_LISTED = 6
_A_LEAP_YEAR = 2000
_NTH = {1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth", -1: "last"}
_NTH |= {-nth: f"{_NTH[nth]}-last" for nth in range(2, 6)}


def on_dates(times: str, dates: DateFields) -> str:
    days = describe_dates(dates)
    if not days.startswith("on ") and "every" not in times:
        times += " every day"
    return f"{times} {days}".rstrip()


def describe_dates(dates: DateFields) -> str:
    """Such as "on the 1st of March in 2030"; empty when any date will do."""
    months = "" if len(dates.months) == len(MONTHS.everything) else listed(_cycle_items(dates.months, 12, _month))
    by_number, by_weekday = dates.month_days, dates.week_days
    if by_number and len([day for day in by_number.numbers if day > 0]) == 31 and not dates.either:
        by_number = None
    if by_weekday and len(by_weekday.each) == 7 and not dates.either:
        by_weekday = None

    numbered = DateFields(month_days=by_number, months=dates.months)
    if by_number and by_weekday and dates.either and not numbered.compile().in_year(_A_LEAP_YEAR):
        days = f"on {_week_days(by_weekday, months)} ({describe_month_days(by_number, months)} never comes)"
    elif by_number and by_weekday and dates.either:
        days = f"on {describe_month_days(by_number, months)} and also on {_week_days(by_weekday, months)}"
        days += " (either day field is enough)"
    elif by_number and by_weekday:
        article = "" if by_weekday.nth else "a "
        days = f"on {describe_month_days(by_number, months)} if that is {article}{_week_days(by_weekday, '', 'or')}"
    elif by_number:
        days = f"on {describe_month_days(by_number, months)}"
    elif by_weekday:
        days = f"on {_week_days(by_weekday, months)}"
    else:
        days = f"in {months}" if months else ""
    if dates.weeks:
        days += f" in {_numbered('week', dates.weeks)} of the month (weeks start on Monday; week 1 holds the 1st)"
    return f"{days} {_years(dates.years)}".strip()


def describe_table(table: Sequence[int]) -> str:
    """Any sorted times of day."""
    seconds = [time % MINUTE for time in table]
    step = _even_step(table)
    if step and step * len(table) == DAY and table[0] == 0 and step <= HOUR:
        return _every(step)
    if step and len(table) > 3 and (step * len(table) != DAY or step > HOUR):
        return f"{_every(step)} from {_clock(table[0], seconds)} to {_clock(table[-1], seconds)}"
    fields = [tuple(sorted({time // size % 60 for time in table})) for size in (HOUR, MINUTE, 1)]
    if len(table) > _MAX_LISTED and len(fields[0]) * len(fields[1]) * len(fields[2]) == len(table):
        return describe_times(*fields)
    return f"at {listed([_clock(time, fields[2]) for time in table])}"


def describe_day(day: int) -> str:
    """Such as "28 March 2027", for a day counted from 1970-01-01."""
    when = date.fromordinal(day + EPOCH_ORDINAL)
    return f"{when.day} {_month(when.month)} {when.year}"


def describe_clock(wall: int) -> str:
    return _clock(wall % DAY, [wall % MINUTE])


def describe_moment(wall: int) -> str:
    return f"{describe_day(wall // DAY)} at {describe_clock(wall)}"


def describe_length(seconds: int, days: int = 0) -> str:
    """Such as "1 day 2 hours 30 minutes", with nothing rounded."""
    parts = {"day": days, "hour": seconds // HOUR, "minute": seconds // MINUTE % 60, "second": seconds % MINUTE}
    return " ".join(counted(count, unit) for unit, count in parts.items() if count)


def counted(count: int, unit: str) -> str:
    return f"{count} {unit}{'s' * (count != 1)}"


def listed(items: Sequence[str], conjunction: str = "and") -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def describe_times(hours: Sequence[int], minutes: Sequence[int], seconds: Sequence[int]) -> str:
    table = times_of(hours, minutes, seconds).table
    step = _even_step(table)
    if step and step * len(table) == DAY and table[0] == 0 and step <= HOUR:
        return _every(step)
    if len(table) <= _MAX_LISTED and not (step and len(table) > 3):
        return f"at {listed([_clock(time, seconds) for time in table])}"
    all_day = len(hours) == len(HOURS.everything)
    if step and not all_day:
        return f"{_every(step)} from {_clock(table[0], seconds)} to {_clock(table[-1], seconds)}"

    within_hour = times_of((0,), minutes, seconds).table
    if len(within_hour) == 1 and not all_day:
        return f"at {listed([_clock(time, seconds) for time in table])}"
    step = _even_step(within_hour)
    if step and step * len(within_hour) == HOUR and within_hour[0] == 0:
        windows = [
            f"from {_clock(run[0] * HOUR, seconds)} to {_clock(run[-1] * HOUR + within_hour[-1], seconds)}"
            for run in _consecutive(hours)
        ]
        if len(windows) <= 3:
            return f"{_every(step)} {listed(windows)}"
        return f"{_every(step)} during {_numbered('hour', hours)}"

    parts = [] if tuple(seconds) == (0,) else [_numbered("second", seconds, 60)]
    parts.append(_numbered("minute", minutes, 60))
    if not all_day or len(minutes) < 60:
        parts.append(_numbered("hour", hours, 24))
    text = " of ".join(parts)
    return text if text.startswith("every") else f"at {text}"


def _even_step(values: Sequence[int]) -> int | None:
    steps = {later - earlier for earlier, later in pairwise(values)}
    return steps.pop() if len(steps) == 1 else None


def _every(step: int) -> str:
    size, unit = next(pair for pair in ((HOUR, "hour"), (MINUTE, "minute"), (1, "second")) if step % pair[0] == 0)
    return f"every {unit}" if step == size else f"every {step // size} {unit}s"


def _clock(time: int, seconds: Sequence[int]) -> str:
    text = f"{time // HOUR:02}:{time // MINUTE % 60:02}"
    return f"{text}:{time % MINUTE:02}" if any(seconds) else text


def _numbered(unit: str, values: Sequence[int], size: int | None = None) -> str:
    if len(values) == size:
        return f"every {unit}"
    return f"{unit}{'s' * (len(values) > 1)} {listed(_run_items(values, str))}"


def _consecutive(values: Sequence[int]) -> list[list[int]]:
    runs = groupby(enumerate(values), lambda pair: pair[1] - pair[0])
    return [[value for _, value in run] for _, run in runs]


def _run_items(values: Sequence[int], name: Callable[[int], str]) -> list[str]:
    """Name each value, but fold three or more in a row, and a long even series, to their ends."""
    if len(values) > _MAX_LISTED and (_even_step(values) or 1) > 1:
        return [f"{', '.join(map(name, values[:3]))}, ... {name(values[-1])}"]
    items: list[str] = []
    for run in _consecutive(values):
        items += [f"{name(run[0])} to {name(run[-1])}"] if len(run) > 2 else map(name, run)
    return items


def _cycle_items(values: Sequence[int], size: int, name: Callable[[int], str]) -> list[str]:
    """As `_run_items` for values from 1 to `size`, where a run may wrap: November to February."""
    runs = _consecutive(values)
    if len(runs) > 1 and values[0] == 1 and values[-1] == size and len(runs[0]) + len(runs[-1]) > 2:
        values = [*values[len(runs[0]) :], *(value + size for value in runs[0])]
    return _run_items(values, lambda value: name((value - 1) % size + 1))


def _month(month: int) -> str:
    return MONTH_NAMES[month - 1]


def ordinal(number: int) -> str:
    suffix = "th" if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def _month_day(number: int) -> str:
    if number > 0:
        return ordinal(number)
    return "last day" if number == -1 else f"{ordinal(-number)}-last day"


def describe_month_days(days: MonthDays, months: str) -> str:
    items = _run_items([number for number in days.numbers if number > 0], ordinal)
    items += [_month_day(number) for number in days.numbers if number < 0]
    items += [
        "last weekday" if number == -1 else f"weekday nearest the {_month_day(number)}"
        for number in days.weekday_nearest
    ]
    items += [
        f"{ordinal(first)} to {_month_day(last)}{f' in steps of {step}' * (step > 1)}"
        for first, last, step in days.spans
    ]
    return f"the {listed(items)} of {months or 'the month'}"


def _week_days(days: WeekDays, months: str, conjunction: str = "and") -> str:
    monday_first = sorted(weekday or 7 for weekday in days.each)
    each = _cycle_items(monday_first, 7, lambda weekday: WEEKDAY_NAMES[weekday % 7])
    in_order = sorted(days.nth, key=lambda pair: (pair[1] < 0, pair[1], pair[0] or 7))
    nth = [f"the {_NTH[nth]} {WEEKDAY_NAMES[weekday]}" for weekday, nth in in_order]
    if each and nth:
        each[0] = f"any {each[0]}"
    text = listed(each + nth, conjunction)
    if nth:
        return f"{text} of {months or 'the month'}"
    return f"{text} in {months}" if months else text


def _years(years: Sequence[int]) -> str:
    if len(years) == len(YEARS.everything):
        return ""
    step = _even_step(years)
    if step and len(years) > _MAX_LISTED and years[-1] + step > YEARS.high:
        if years[0] <= step and 1970 in years:
            return f"in every {ordinal(step)} year before and after 1970"
        return f"in every {ordinal(step)} year from {years[0]}" if step > 1 else f"from {years[0]} on"
    return f"in {listed(_run_items(years, str))}"
