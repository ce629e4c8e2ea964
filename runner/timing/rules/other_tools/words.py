"""Other tools' words for how often a rule fires, and time zones that are written inside a rule."""

import re

from runner.timing.errors import RuleError, quoted
from runner.timing.rules.cron import is_cron
from runner.timing.rules.other_tools.advice import Advice, Rule
from runner.timing.rules.phrases import ALSO_ZONES, EXCEPT
from runner.timing.zones import ABBREVIATIONS, zone_name, zones_by_city

_ZONE = re.compile(
    r"(?:(?<= )(?:in )?\(?(?:(?P<name>[a-z]+/[-+/\w]+|[a-z_]+)(?: standard| daylight)?(?P<time> time)?)\)?"
    r"|(?P<offset>(?<= )(?:in )?(?:utc|gmt) ?[-+][0-9:]+|(?<= )\+[0-9:]+|(?<= )-[0-9]{2}:?[0-9]{2}$)"
    r"|(?<=:[0-9]{2})(?P<zulu>z))(?![^ ,])",
    re.IGNORECASE,
)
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


def zone_assignment(text: str) -> Advice | None:
    if not (match := re.fullmatch(r"""(?i)(.*?)\b((?:CRON_)?TZ) ?= ?['"]?([^ '"]+)['"]?(.*)""", text)):
        return None
    zone = _zone(match[3], is_city=False) or match[3]
    return _moved(f"{match[2]}= cannot stand inside a rule", match[1] + match[4], zone)


def zone_in_rule(text: str) -> Advice | None:
    if not (found := _find_zone(text)):
        return None
    match, zone = found
    if not zone:
        return _offset(match[0])
    if is_cron(text):
        return _moved("a time zone cannot stand inside a cron rule", _without(match), zone)
    if zone.lower() == (match["name"] or "").lower() != "local" and "(" not in match[0]:
        return None  # a phrase may name it so, and has some other fault
    if match[0].removeprefix("in ") in ALSO_ZONES and match[0].startswith("in "):
        return None  # the phrase's own error gives both readings
    return _moved(
        f"{quoted(match[0].removeprefix('in '))} is not how a phrase names a time zone", _without(match), zone
    )


def zone_in_field(text: str) -> Advice | None:
    if not (found := _find_zone(text)):
        return None
    match, zone = found
    if not zone:
        return _offset(match[0])
    hint = f"write {_without(match)!r}, and add 'timezone: {zone}' to the rule"
    return Advice(f"a time zone cannot stand inside {quoted(text)}", otherwise=hint)


def _find_zone(text: str) -> tuple[re.Match[str], str] | None:
    """Where a zone is named, and its IANA name. An offset has none."""
    for match in _ZONE.finditer(text):
        if match["offset"]:
            return match, ""
        if zone := "UTC" if match["zulu"] else _zone(match["name"], is_city=bool(match["time"])):
            return match, zone
    return None


def _zone(name: str, *, is_city: bool) -> str | None:
    key = name.lower()
    if key in ("local", *ABBREVIATIONS):
        return ABBREVIATIONS.get(key, key)
    try:
        return zone_name(name) if "/" in name else zones_by_city().get(key) if is_city else None
    except RuleError:
        return None


def _without(match: re.Match[str]) -> str:
    return " ".join((match.string[: match.start()] + match.string[match.end() :]).split())


def _offset(written: str) -> Advice:
    hint = "remove it, and set 'timezone' to an IANA name such as Europe/Berlin"
    return Advice(f"the offset {quoted(written)} does not say when the clocks change", otherwise=hint)


def _moved(message: str, rest: str, zone: str) -> Advice:
    rest, hint = rest.strip(), f"remove it, and set 'timezone: {zone}' beside 'schedule'"
    if is_cron(rest):
        return Advice(message, ({"cron": rest, "timezone": zone},), hint)
    return Advice(message, (re.sub(rf"(?={EXCEPT})|$", lambda _: f" in {zone}", rest, count=1),), hint)
