"""Reduce the many ways of saying a time aloud to the few words that phrases are read in."""

import re

from runner.timing.calendar.fields import MONTH_NAMES, WEEKDAY_NAMES

WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
MONTH = f"(?:sept|{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTH_NAMES).lower()})"
FILLERS = {",", "and", "at", "on", "in", "of", "the", "every", "during", "run", "only"}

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
VOCABULARY = {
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


def plain_words(text: str) -> str:
    """Lower case, with figures for numbers, one word for each idea, and spaces around commas."""
    text = re.sub(r"(?<=ty)-", " ", text.lower().removesuffix(".").replace(",", " , "))
    text = " ".join(_WORDS.get(word, word) for word in text.split())
    text = re.sub(r"\b(?:a )?quarter to ([2-9]|1[01])(?=\D|$)", lambda match: f"{int(match[1]) - 1}:45", text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text
