"""Words and notations for how often, which are not ours."""

import re

from runner.timing.errors import quoted
from runner.timing.rules.other_tools.advice import Advice, Rule

_PREFIXED = (
    r"(?i)\b(semi|half|twice|bi|tri)[- ]?"
    r"(hourly|daily|weekly|monthly|quarterly|yearly|annual(?:ly)?|ennial(?:ly)?)\b"
)
_UNITS = {"h": "hours", "d": "days", "w": "weeks", "m": "months", "q": "quarters"}  # by first letter; else years
_TWICE = {
    "hours": "every 30m",
    "days": "every 12h",
    "weeks": "on monday and thursday",
    "months": "on the 1st and 15th",
    "years": "every 6 months",
}
_THRICE = {
    "hours": "every 20m",
    "days": "every 8h",
    "weeks": "on monday, wednesday and friday",
    "months": "on the 1st, 11th and 21st",
    "years": "every 4 months",
}
_ISO_DURATION = (
    r"(?i)(?:R(?P<limit>[0-9]*)/(?:(?P<start>[0-9][^/]*)/)?)?P(?=.*[0-9])"
    r"(?:(?P<years>[0-9]+)Y)?(?:(?P<months>[0-9]+)M)?(?:(?P<weeks>[0-9]+)W)?(?:(?P<days>[0-9]+)D)?"
    r"(?:T(?:(?P<hours>[0-9]+)H)?(?:(?P<minutes>[0-9]+)M)?(?:(?P<seconds>[0-9]+)S)?)?"
)


def shorthand(text: str) -> Advice | None:
    name = text.lower()
    if name in ("none", "never", "manual", "manually", "@never", "@manual", "@manually"):
        return Advice(f"{quoted(text)} is not a timing rule", otherwise="for manual runs only, leave 'schedule' out")
    if name == "@once":
        return Advice("@once is a shorthand of Airflow", ({"immediately": "true"},))
    if name == "@continuous":
        hint = """instead of 'schedule', write when: every('1s', since='end')"""
        return Advice("@continuous is a shorthand of Airflow", otherwise=hint)
    if re.fullmatch(r"@?secondly", name):
        return Advice(f"{quoted(text)} is not a timing rule", ("every second",))
    if re.fullmatch(r"@(?:(?:minute|night|fortnight|quarter)ly|week(?:day|end)s|every[_ ][\w ]+)", name):
        return Advice(f"unknown cron shorthand {quoted(text)}", (name[1:].replace("_", " "),))
    return None


def prefixed(text: str) -> Advice | None:
    """Such as semiannually, whose nearest word, annually, means something else."""
    if not (match := re.search(_PREFIXED, text)):
        return None
    prefix, period = match[1].lower(), match[2].lower()
    unit = _UNITS.get(period[0], "years")
    readings = [f"every {2 if prefix == 'bi' else 3} {unit}"] if prefix in ("bi", "tri") else []
    if not period.startswith("ennial") and unit in _TWICE:
        readings.append((_THRICE if prefix == "tri" else _TWICE)[unit])
    before, after = text[: match.start()].removesuffix("@"), text[match.end() :]
    # Days or times that the rule names itself cannot be joined with those of a reading.
    rules = tuple(before + each + after for each in readings if not (each.startswith("on ") and " on " in after))
    if len(readings) > 1:
        return Advice(f"{quoted(match[0])} can be read in more than one way", rules)
    return Advice(f"{quoted(match[0])} is not a word of timing rules", rules)


def interval(text: str) -> Advice | None:
    if match := re.fullmatch(r"(?:datetime\.)?timedelta\((.*)\)", text):
        parts = [" ".join(reversed(part.split("="))) for part in match[1].replace(" ", "").split(",")]
        is_named = all(" " in part for part in parts)
        return Advice("timedelta(...) is how Python writes an interval", (f"every {' '.join(parts)}",) * is_named)
    if match := re.fullmatch(_ISO_DURATION, text):
        fields = {key: value for key, value in match.groupdict().items() if value}
        bounds: dict[str, str] = {key: fields.pop(key) for key in ("start", "limit") if key in fields}
        every = " ".join(f"{count} {unit.removesuffix('s' * (count == '1'))}" for unit, count in fields.items())
        rule: Rule = {"every": every, **bounds} if bounds else f"every {every}"
        return Advice(f"{quoted(text)} is how ISO 8601 writes an interval", (rule,))
    return None


def length(text: str) -> Advice | None:
    if re.fullmatch(r"(?:[0-9]+ ?(?:[smhdw]|(?:sec(?:ond)?|min(?:ute)?|hour|day|week|month)s?) ?)+", text):
        return Advice(f"{quoted(text)} is a length of time, not a rule", (f"every {text}",))
    return None
