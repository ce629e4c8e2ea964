"""Read and print lengths of time."""

import re

from runner.timing.calendar.timeset import DAY, HOUR, MINUTE
from runner.timing.errors import RuleError, misspelled, quoted

_MAX_YEARS = 100
_USAGE = "write it like 90s, 1h30m, 2 days or 500ms; a bare number is seconds"
_MILLISECONDS = {
    spelling: milliseconds
    for spellings, milliseconds in (
        ("ms msec msecs millisecond milliseconds", 1),
        ("s sec secs second seconds", 1000),
        ("m min mins minute minutes", 1000 * MINUTE),
        ("h hr hrs hour hours", 1000 * HOUR),
        ("d day days", 1000 * DAY),
        ("w wk wks week weeks", 7000 * DAY),
    )
    for spelling in spellings.split()
}
_UNEVEN_UNITS = ("mo", "mos", "mon", "mons", "mth", "mths", "month", "months", "y", "yr", "yrs", "year", "years")
_NUMBER = r"[0-9]+(?:\.[0-9]*)?|\.[0-9]+"
_PART = rf"({_NUMBER})\s*([a-z]+)(?:\s*,\s*|\s+and\s+|\s*)"


def parse_duration(value: object) -> float:
    """The seconds in `90s`, `1h30m`, `2 days`, `500ms`, `1.5h` or a bare number."""
    if isinstance(value, bool) or not isinstance(value, str | int | float) or value != value:
        raise RuleError(f"{quoted(value)} is not a duration", _USAGE)
    seconds = _read(value) if isinstance(value, str) else value
    if seconds < 0:
        raise RuleError(f"duration {quoted(value)} is negative", "use a length of time of zero or more")
    if seconds > _MAX_YEARS * 366 * DAY:
        raise RuleError(f"duration {quoted(value)} is too long", f"the maximum is {_MAX_YEARS} years")
    return float(abs(seconds))


def split_duration(text: str) -> tuple[int, float]:
    """The whole days and weeks of a duration, as calendar days, and the seconds of its other parts."""
    total = parse_duration(text)
    parts = [(float(number), _unit(unit, text) / 1000 / DAY) for number, unit in re.findall(_PART, text.lower())]
    days = int(sum(number * size for number, size in parts if size >= 1))
    return days, round(total - days * DAY, 3)


def _read(written: str) -> float:
    text = written.strip().lower()
    sign = -1 if text.startswith("-") else 1
    text = text.removeprefix("-")
    if re.fullmatch(_NUMBER, text):
        return sign * float(text)
    if not re.fullmatch(f"(?>{_PART})+", text):
        raise RuleError(f"{quoted(written)} is not a duration", _USAGE)
    return sign * sum(float(number) * _unit(unit, written) for number, unit in re.findall(_PART, text)) / 1000


def _unit(unit: str, written: str) -> int:
    if unit in _MILLISECONDS:
        return _MILLISECONDS[unit]
    if unit in _UNEVEN_UNITS:
        raise RuleError(f"duration {quoted(written)} has no fixed length", "count it in days, such as 30d or 365d")
    close = misspelled(unit, _MILLISECONDS)
    raise RuleError(
        f"unknown unit {quoted(unit)} in duration {quoted(written)}", f"did you mean {close!r}?" if close else _USAGE
    )


def format_duration(seconds: float) -> str:
    """A short, rounded form with two units at most: 350ms, 2.4s, 1m 30s, 2d 3h."""
    if seconds < 0:
        text = format_duration(-seconds)
        return text if text == "0s" else f"-{text}"
    if 0 < (milliseconds := round(seconds * 1000)) < 1000:
        return f"{milliseconds}ms"
    if (tenths := round(seconds, 1)) < MINUTE:
        return f"{tenths:g}s"
    if (whole := round(seconds)) < HOUR:
        return _two_units(*divmod(whole, 60), "ms")
    if (minutes := round(seconds / MINUTE)) < 24 * 60:
        return _two_units(*divmod(minutes, 60), "hm")
    return _two_units(*divmod(round(seconds / HOUR), 24), "dh")


def _two_units(large: int, small: int, letters: str) -> str:
    return f"{large}{letters[0]} {small}{letters[1]}" if small else f"{large}{letters[0]}"
