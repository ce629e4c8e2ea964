"""Read one calendar field: values, names, ranges that may wrap, and steps."""

from collections.abc import Sequence
from datetime import MAXYEAR, MINYEAR

from runner.timing.errors import RuleError, Typo, misspelled, quoted

MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAY_NAMES = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_MAX_DIGITS = 9


def whole_number(text: str) -> int | None:
    """The value of plain digits; `int` alone would also take signs, underscores and other scripts."""
    return int(text) if text.isascii() and text.isdigit() and len(text) <= _MAX_DIGITS else None


class Field:
    """A field whose values go round, from `low` to `high`. Its methods take lower-case text."""

    def __init__(self, name: str, low: int, high: int, names: Sequence[str] = ()) -> None:
        self.name = name
        self.low = low
        self.high = high
        self.everything = range(low, high + 1)
        self._names = names
        # Any start of a name from three letters on, which covers "sept", "tues" and "thurs".
        self._by_name = {
            word[:length].lower(): value for value, word in enumerate(names, low) for length in range(3, len(word) + 1)
        }

    def values(self, text: str) -> tuple[int, ...]:
        """The sorted values of a comma-separated list."""
        return tuple(sorted({value for item in self.items(text) for value in self.expand(item)}))

    def items(self, text: str) -> list[str]:
        items = list(dict.fromkeys(text.split(",")))
        if "" in items:
            raise RuleError(f"{self.name} {quoted(text)} has an empty item", "remove the extra comma")
        return items

    def expand(self, item: str) -> Sequence[int]:
        """The values of `*`, `a` or `a-b`, each with or without `/step`."""
        span, slash, step_text = item.partition("/")
        step = whole_number(step_text) if slash else 1
        if not step:
            raise RuleError(
                f"{self.name} {quoted(item)} needs a step of 1 or more after the '/'", "for example */2 or 1-5/2"
            )
        if span == "*":
            return self._every(step)
        first, dash, last = span.partition("-")
        if not first or (dash and (not last or "-" in last)):
            raise RuleError(f"{self.name} {quoted(item)} is not a value, a range or a step", self._usage())
        start = self.value(first)
        if dash:
            return self._range(start, self.value(last))[::step]
        return self._range(start, self.high)[::step] if slash else self._range(start, start)

    def value(self, text: str) -> int:
        number = whole_number(text)
        if number is None:
            return self._named(text)
        if number not in self.everything:
            raise RuleError(f"{self.name} {number} is out of range {self.low}-{self.high}", self._usage())
        return number

    def _named(self, text: str) -> int:
        if text in self._by_name:
            return self._by_name[text]
        close = misspelled(text, self._by_name)
        hint = f"did you mean {self._names[self._by_name[close] - self.low]!r}?" if close else self._usage()
        message = f"{self.name} {quoted(text)} is not a number{' or a name' if self._names else ''}"
        raise Typo(message, hint) if close else RuleError(message, hint)

    def _every(self, step: int) -> Sequence[int]:
        return self.everything[::step]

    def _range(self, first: int, last: int) -> Sequence[int]:
        if first <= last:
            return range(first, last + 1)
        return [*range(first, self.high + 1), *range(self.low, last + 1)]

    def _usage(self) -> str:
        names = f" or a name such as {self._names[1][:3].lower()}" if self._names else ""
        return f"use a number from {self.low} to {self.high}{names}, a list (1,3), a range (1-5), a step (*/2) or *"


class _Weekday(Field):
    """Sunday is 0, and may be written 7."""

    def value(self, text: str) -> int:
        number = whole_number(text)
        if number is not None and number > 7:
            raise RuleError(f"{self.name} {number} is out of range 0-7", "1 is Monday; 0 and 7 are both Sunday")
        return self._named(text) if number is None else number

    def _usage(self) -> str:
        return "use 0 to 7 or a name such as mon, a list (sat,sun), a range (mon-fri), fri#3, friL or *"

    def _range(self, first: int, last: int) -> Sequence[int]:
        if (first, last) == (0, 7):
            return [*self.everything, 0]
        return super()._range(first % 7, last % 7)


class _Year(Field):
    """Years do not go round, and `*/n` counts from 1970 as other crons do."""

    def _every(self, step: int) -> Sequence[int]:
        return self.everything[(1970 - self.low) % step :: step]

    def _range(self, first: int, last: int) -> Sequence[int]:
        if first > last:
            raise Typo(f"year range {first}-{last} runs backwards", f"did you mean {last}-{first}?")
        return super()._range(first, last)

    def _usage(self) -> str:
        return "use a year (2030), a list (2030,2032), a range (2030-2035), a step (2028/4) or *"


SECONDS = Field("second", 0, 59)
MINUTES = Field("minute", 0, 59)
HOURS = Field("hour", 0, 23)
MONTH_DAYS = Field("day of month", 1, 31)
MONTHS = Field("month", 1, 12, MONTH_NAMES)
WEEKDAYS = _Weekday("day of week", 0, 6, WEEKDAY_NAMES)
YEARS = _Year("year", MINYEAR, MAXYEAR)
