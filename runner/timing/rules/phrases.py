"""Read a phrase, such as "every other Tuesday at 3pm", into the mapping that it is short for.

Each clause is a pattern that takes its words out of the text. A word that is left over is an error, so nothing that
was written is ignored.
"""

import re
from collections.abc import Callable, Container

from runner.timing.calendar.describe import describe_clock
from runner.timing.calendar.fields import MONTH_NAMES, WEEKDAY_NAMES
from runner.timing.calendar.timeset import DAY, HOUR
from runner.timing.datetimes import parse_time_of_day
from runner.timing.errors import RuleError, misspelled, quoted
from runner.timing.rules.base_times import read_interval
from runner.timing.rules.mapping_values import DATE, text_of
from runner.timing.zones import ABBREVIATIONS

WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
MONTH = f"(?:sept|{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTH_NAMES).lower()})"
_FILLERS = {",", "and", "at", "on", "in", "of", "the", "every", "during", "run", "only"}

_ONES = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_NUMBERS = {word: number for number, word in enumerate(f"{_ONES} eighteen nineteen twenty".split(), 1)}
_NUMBERS |= {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}
_ORDINALS = {"first": "1st", "third": "3rd", "fifth": "5th", "eighth": "8th", "ninth": "9th", "twelfth": "12th"}
_ORDINALS |= {f"{word}th": f"{n}th" for word, n in _NUMBERS.items() if n in (4, 6, 7, 10, 11, *range(13, 20))}
_ORDINALS |= {"twentieth": "20th", "thirtieth": "30th"}
_ADVERBS = {
    "minutely": "every minute",
    "hourly": "every hour",
    "daily": "every day",
    "everyday": "every day",
    "nightly": "every day",
    "weekly": "every week",
    "fortnightly": "every fortnight",
    "monthly": "every month",
    "quarterly": "every quarter",
    "yearly": "every year",
    "annually": "every year",
}
_WORDS = {word: str(number) for word, number in _NUMBERS.items()} | _ORDINALS | _ADVERBS
_WORDS |= {"each": "every", "@every": "every", "through": "to", "thru": "to", "till": "until", "&": "and"}
_WORDS |= {"final": "last", "penultimate": "2nd last", "alternate": "every other"}
_VOCABULARY = {
    *_WORDS,
    *(name.lower() for name in (*MONTH_NAMES, *WEEKDAY_NAMES)),
    *("weekday", "weekend", "fortnight", "quarter", "workday", "workdays"),
    *("every", "other", "last", "between", "until", "starting", "except", "noon", "midnight", "weekdays", "weekends"),
    *(unit + plural for unit in ("second", "minute", "hour", "day", "week", "month", "year") for plural in ("", "s")),
}
_HOUR = r"(\d{1,2}(?::\d\d)?)"
_REWRITES = (
    (
        rf"\bsecond(?=[ -](?:to[ -])?last| (?:{WEEKDAY}|day|week|month|year|work|business|and \d|of (?:the|every) m))",
        "2nd",
    ),
    (r"\b([2-9])0 ([1-9])(?=st|nd|rd|th| |$)", r"\1\2"),
    (r"(?<=\d\w\w)[ -](?:to[ -])?last\b", " last"),
    (r"\b(?:work(?:ing)?|business|trading) ?days?\b", "workday"),
    (rf"\b({WEEKDAY}(?<=day)|weekday|weekend)s\b", r"\1"),
    (r"\bonce (?:an?|per|every) ", "every "),
    (r"\bevery half(?: an |[ -])hour\b|\bhalf-hourly\b", "every 30m"),
    (r"\bevery quarter(?: of an |[ -])hour\b", "every 15m"),
    (r"\bon the hour\b", "at :00"),
    (r"\b(?:at the )?end of (?=(?:the |every )?(?:month|quarter|year))", "last day of "),
    (r"\b(?:at the )?(?:start|beginning) of (?=(?:the |every )?(?:month|quarter|year))", "1st day of "),
    (r" o'?clock\b", ""),
    (r"(?<=\d) ?([ap])\.?m\b\.?", r"\1m"),
    (r"\b12 (noon|midnight)\b", r"\1"),
    (r"\bhalf past\b", "30 past"),
    (r"\b(?:a )?quarter past\b", "15 past"),
    (r"\b(\d\d) (?:minutes )?past (\d{1,2})(?=[ap]m| |$)", r"\2:\1"),
    (r"\b(\d) (?:minutes )?past (\d{1,2})(?=[ap]m| |$)", r"\2:0\1"),
    (rf"\b{_HOUR} in the morning\b", r"\1am"),
    (rf"\b{_HOUR} in the (?:afternoon|evening)\b", r"\1pm"),
    (r"\bmorning(?= at )", "day"),
    (r"\b(afternoon|evening|night) at ((?:[6-9]|1[01])(?::\d\d)?)(?= |$)", r"day at \2pm"),
    (r"\b(afternoon|evening) at ((?:[1-5])(?::\d\d)?)(?= |$)", r"day at \2pm"),
    (r"\bnight at 12(?= |$)", "day at midnight"),
    (r"\b(?:afternoon|evening|night)(?= at )", "day"),
    (rf"\b({WEEKDAY}|weekday|weekend|workday) day\b", r"\1"),
)
EXCEPT = r"(?i:,? (?:except(?: for)?|but not|excluding) )"
# Country codes that are also short for a time zone, with the country's other code.
ALSO_ZONES = {"EST": "EE", "ET": "ETH", "MT": "MLT", "PT": "PRT"}
_USAGE = "say it like 'every 15m', 'daily at 22:30', 'every other tuesday at 3pm' or 'last friday of the month'"
_STARTING = "say it like 'every 6 hours starting at 1am' or 'every 7 hours starting 2030-01-31 01:00'"
_AND = r"(?: , and | , | and )"
_CLOCK = r"(?:\d{1,2}(?:[:.]\d\d){1,2}(?:[ap]m)?|\d{1,2}[ap]m|noon|midday|midnight)"
_TIME = rf"(?:{_CLOCK}|\d{{1,2}})"
_MOMENT = rf"{DATE}(?:t\S+| (?:at )?{_CLOCK})?"
_UNIT = (
    r"(?:(?:milli)?sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|days?|w(?:ee)?ks?|fortnights?|months?|quarters?|y(?:ea)?rs?)"
)
_LENGTH = rf"(?:[\d.]+ ?(?:{_UNIT}|ms|mo|[smhdwy])(?![a-z]))"
_ORDINAL = r"\d+(?:st|nd|rd|th)"
_PLACE = rf"(?:{_ORDINAL} last|{_ORDINAL}|last)"
_POSITIONS = rf"{_PLACE}(?:(?:{_AND}| to )(?:the )?{_PLACE})*"
_OF_PERIOD = r"(?: (?:of|in) (?:the |every |a )?(month|quarter|year))?"
_Reader = Callable[[re.Match[str]], None]


def read_phrase(written: str, own_calendars: Container[str] = ()) -> dict[object, object]:
    text = text_of(written)
    if re.match(r"(?i)DTSTART|RRULE|FREQ=", text):
        return {"rrule": written}
    main, *exceptions = re.split(EXCEPT, text)
    rule = _Phrase(main).read()
    code = str(rule.get("calendar"))
    is_about_days = "business_days" in rule and "at" not in rule
    if code in ALSO_ZONES and code not in own_calendars and not is_about_days:
        raise RuleError(
            f"'in {code}' can be read in more than one way: as a time zone, or as a country's working days",
            f"write 'in {ABBREVIATIONS[code.lower()]}' for the zone, or 'in {ALSO_ZONES[code]}' for the country",
        )
    if exceptions:
        rule["except"] = [item for exception in exceptions for item in _exceptions(exception)]
    return rule


def _exceptions(text: str) -> list[str]:
    dates = re.sub(r"^(?:on|from) ", "", text.lower())
    if "holiday" in dates:
        raise RuleError(
            "the rule does not say which holidays to leave out", "name a calendar: 'every working day at 9 in US'"
        )
    if not re.match(DATE, dates):
        return [text]
    return re.split(r",? and |, ?", re.sub(r" (?:to|through|until) ", "..", dates))


class _Phrase:
    def __init__(self, written: str) -> None:
        self._written = written
        self._rule: dict[object, object] = {}
        self._window: tuple[int, int] | None = None
        self._first_time: int | None = None
        self._text = written
        self._take(r"(?:in )?((?i:utc|[a-z]{3,}/[a-z_/+0-9-]{3,}))(?: time)?", "timezone")
        if not written.isupper():
            self._take(rf"(?:in|for) (?!(?i:{MONTH})\b)([A-Z]{{2,4}}(?:-[A-Z0-9]+)?)", "calendar")
        self._text = _plain_words(self._text)

    def read(self) -> dict[object, object]:
        clauses: list[tuple[str, str | _Reader]] = [
            (rf"(?:(?:starting|beginning)(?: on| from| at)?|from|since) ({_MOMENT})", "start"),
            (rf"(?:until|to|ending(?: on)?) ({_MOMENT})", "end"),
            (rf"(?:once )?(?:on |at )?({DATE})(t\S+)?", lambda match: self._set("once", match[1] + (match[2] or ""))),
            (r"(?:twice|\d+ times) (?:a|an|per|every) \w+|twice \w+", self._vague),
            (r"(?:at most |for )?(\d+) times?", "limit"),
            (r"(?:starting )?(?:immediately|now)", lambda _: self._set("immediately", "true")),
            (rf"(?:between|from) ({_TIME}) (?:and|to|until) ({_TIME})", self._between),
            (rf"(?:(?:starting|beginning)(?: at| from)?|from) ({_CLOCK})(?! ?-)", self._starting),
            (rf"(?:starting|beginning) at ({_TIME})", self._starting),
            (rf"({_CLOCK}) ?(?:-|to) ?({_CLOCK})", self._between),
            (r"(?:at )?(\d+) (?:minutes? )?past(?: (?:the|every) hour)?", "minutes"),
            (rf"(?:at )?(?:minutes? (\d+(?:{_AND}\d+)*)|(:\d\d(?:{_AND}:\d\d)*))", self._minutes),
            (rf"every (other|\d+) ({WEEKDAY}(?:{_AND}{WEEKDAY})*|weekend)", self._nth_week),
            (rf"every ({_ORDINAL}) ({_UNIT})(?! of)", lambda match: self._set("every", f"{match[1][:-2]} {match[2]}")),
            (
                rf"(every )?({_POSITIONS}) (workday|weekday|day|{WEEKDAY}(?:{_AND}{WEEKDAY})*){_OF_PERIOD}",
                self._positions,
            ),
            (rf"every ((?:{_LENGTH}(?: and | )?)*{_LENGTH}|(?:other )?{_UNIT})", "every"),
            (rf"at ({_TIME}(?:{_AND}(?:at )?{_TIME})*)", self._at),
            (rf"({_CLOCK}(?:{_AND}{_CLOCK})*)", self._at),
            (rf"({MONTH}) (\d{{1,2}})", lambda match: self._date(match[2], match[1])),
            (rf"(\d{{1,2}}) ({MONTH})", lambda match: self._date(match[1], match[2])),
            (rf"()({_POSITIONS})(){_OF_PERIOD}", self._positions),
            (rf"days? (\d+(?:(?:{_AND}| to |-)\d+)*)", lambda match: self._set("days", _items(match[1]))),
            (_series(rf"(?:{WEEKDAY}|weekday|weekend)"), lambda match: self._set("weekdays", _items(match[1]))),
            (_series(MONTH), lambda match: self._set("months", _items(match[1]))),
            (_series(r"\d{4}"), lambda match: self._set("years", _items(match[1]))),
            (r"workday", lambda _: self._set("business_days", "1-last")),
            (r"of (?:the|a) month", lambda _: None),
        ]
        for pattern, reader in clauses:
            self._take(pattern, reader)
        if left := [word for word in self._text.split() if word not in _FILLERS]:
            word = next((word for word in left if word.isalpha() and word not in _VOCABULARY), left[0])
            close = None if word in _VOCABULARY else misspelled(word, _VOCABULARY)
            hint = f"did you mean {close!r}?" if close else _USAGE
            raise RuleError(f"cannot make sense of {quoted(word)} in {quoted(self._written)}", hint)
        if not (self._rule or self._window):
            raise RuleError(f"{quoted(self._written)} does not say when to run", _USAGE)
        return self._combined()

    def _combined(self) -> dict[object, object]:
        rule = self._rule
        if "once" in rule and "at" in rule:
            rule["once"] = f"{rule['once']} {rule.pop('at')}"
        if self._first_time is not None:
            self._repeat_from(self._first_time)
        if self._window:
            interval = read_interval(str(rule.pop("every", "1 day")))
            if interval.unit != "second":
                raise RuleError("a span of hours needs an interval under a day", "say 'every 15m from 9:00 to 17:00'")
            first, last = self._window
            minutes = [int(minute) * 60 for minute in str(rule.pop("minutes", "")).split(",") if minute]
            starts = [first + (minute - first) % 3600 for minute in minutes] or [first]
            times = [time for start in starts for time in range(start, first + (last - first) % DAY + 1, interval.size)]
            if max(times, default=0) >= DAY and rule.keys() & {"weekdays", "days", "business_days", "calendar"}:
                raise RuleError(
                    f"{quoted(self._written)} can be read in more than one way: its hours run past midnight",
                    "list each day's part: [every 30m from 22:00 to 23:59 on fri, every 30m from 0:00 to 2:00 on sat]",
                )
            self._set("at", [describe_clock(time) for time in times])
        return rule

    def _repeat_from(self, first: int) -> None:
        if self._window or "every" not in self._rule:
            raise RuleError(f"{quoted(self._written)} does not say how its times follow the first", _STARTING)
        size, unit = read_interval(str(self._rule["every"]))
        if unit != "second":
            self._set("at", describe_clock(first))
        elif DAY % size:
            raise RuleError("an interval that does not divide the day needs a date to start from", _STARTING)
        elif size <= min(first, HOUR):  # for an interval that runs all day, the first time adds nothing
            raise RuleError(f"{quoted(self._written)} does not say when to stop", "say 'every 15m from 9:00 to 17:00'")
        else:
            self._window = first, (first - 1) % DAY

    def _starting(self, match: re.Match[str]) -> None:
        if self._first_time is not None:
            self._vague(match)
        self._first_time = parse_time_of_day(match[1])

    def _take(self, pattern: str, reader: str | _Reader) -> None:
        def take(match: re.Match[str]) -> str:
            if isinstance(reader, str):
                self._set(reader, match[1])
            else:
                reader(match)
            return ","

        self._text = re.sub(rf"(?<!\S)(?:{pattern})(?![^\s,])", take, self._text, flags=re.ASCII)

    def _set(self, key: str, value: object) -> None:
        if key == "every" and value == "day" and self._rule.get(key):  # "every 15 minutes every day"
            return
        if self._rule.setdefault(key, value) != value:
            raise RuleError(f"{quoted(self._written)} gives {key!r} twice", "write a list with a phrase for each")

    def _vague(self, match: re.Match[str]) -> None:
        hint = "name the times or the interval, as in 'daily at 8:00 and 20:00' or 'every 2 weeks'"
        raise RuleError(f"{quoted(match[0])} can be read in more than one way", hint)

    def _between(self, match: re.Match[str]) -> None:
        first, last = parse_time_of_day(match[1]), parse_time_of_day(match[2])
        if self._window or (match[2].isdigit() and last < first <= DAY // 2):  # "from 9 to 5"
            self._vague(match)
        self._window = first, last

    def _minutes(self, match: re.Match[str]) -> None:
        self._set("minutes", _items(match[1] or match[2]).replace(":", ""))

    def _at(self, match: re.Match[str]) -> None:
        times = _items(match[1].replace("at ", ""))
        if times.endswith("pm") and re.search(r"(?:^|,)(?:[1-9]|1[01])(?::\d\d)?,", times):  # "at 3 and 5pm"
            self._vague(match)
        self._set("at", times)

    def _date(self, day: str, month: str) -> None:
        self._set("days", day)
        self._set("months", month)

    def _nth_week(self, match: re.Match[str]) -> None:
        self._set("every", f"{match[1]} weeks")
        self._set("weekdays", _items(match[2]))

    def _positions(self, match: re.Match[str]) -> None:
        every, nths, what, period = match.groups()
        numbers = _items(re.sub(r"(\d+)\w\w last", r"-\1", nths.replace("the ", "")))
        if what in ("", "day"):
            self._set("days", numbers)
        elif what in ("workday", "weekday"):
            self._set("business_days", numbers)
        elif every and not period and nths in ("2nd", "3rd", "4th") and not re.search(f"month|{MONTH}", match.string):
            raise RuleError(
                f"{quoted(match[0])} can be read in more than one way",
                f"say 'the {nths} {what} of the month' or 'every {nths[0]} weeks on {what}'",
            )
        else:
            self._set("nth", numbers)
            self._set("weekdays", _items(what))
        if period in ("quarter", "year"):
            from_end = {item.startswith(("-", "last")) for item in numbers.split(",")}
            if len(from_end) > 1:
                self._vague(match)
            months = {"quarter": ("1/3", "3/3"), "year": ("jan", "dec")}[period]
            self._set("months", months[from_end.pop()])


def _series(item: str) -> str:
    return rf"(?:from )?({item}(?:(?:{_AND}| to | ?- ?| )(?:on |in |every )?{item})*)"


def _items(series: str) -> str:
    """A spoken series as a mapping's field would have it."""
    text = re.sub(r"\b(?:on|in|every) ", "", series)
    return re.sub(rf"{_AND}| ", ",", re.sub(r" to | - ", "-", text))


def _plain_words(text: str) -> str:
    """Lower case, with figures for numbers, one word for each idea, and spaces around commas."""
    text = re.sub(r"(?<=ty)-", " ", text.lower().removesuffix(".").replace(",", " , "))
    text = " ".join(_WORDS.get(word, word) for word in text.split())
    text = re.sub(r"\b(?:a )?quarter to ([2-9]|1[01])(?=\D|$)", lambda match: f"{int(match[1]) - 1}:45", text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text
