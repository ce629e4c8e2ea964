"""A time zone that is written inside a rule."""

import re

from runner.timing.errors import RuleError, quoted
from runner.timing.rules.cron import is_cron
from runner.timing.rules.other_tools.advice import Advice
from runner.timing.rules.phrases import ALSO_ZONES, EXCEPT
from runner.timing.zones import ABBREVIATIONS, zone_name, zone_of_city

_ZONE = re.compile(
    r"(?:(?<= )(?:in )?\(?(?:(?P<name>[a-z]+/[-+/\w]+|[a-z_]+)(?: standard| daylight)?(?P<time> time)?)\)?"
    r"|(?P<offset>(?<= )(?:in )?(?:utc|gmt) ?[-+][0-9:]+|(?<= )\+[0-9:]+|(?<= )-[0-9]{2}:?[0-9]{2}$)"
    r"|(?<=:[0-9]{2})(?P<zulu>z))(?![^ ,])",
    re.IGNORECASE,
)


def assignment(text: str) -> Advice | None:
    if not (match := re.fullmatch(r"""(?i)(.*?)\b((?:CRON_)?TZ) ?= ?['"]?([^ '"]+)['"]?(.*)""", text)):
        return None
    zone = _zone(match[3], is_city=False) or match[3]
    return _moved(f"{match[2]}= cannot stand inside a rule", match[1] + match[4], zone)


def in_rule(text: str) -> Advice | None:
    if not (found := _find(text)):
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


def in_field(text: str) -> Advice | None:
    if not (found := _find(text)):
        return None
    match, zone = found
    if not zone:
        return _offset(match[0])
    hint = f"write {_without(match)!r}, and add 'timezone: {zone}' to the rule"
    return Advice(f"a time zone cannot stand inside {quoted(text)}", otherwise=hint)


def _find(text: str) -> tuple[re.Match[str], str] | None:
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
        return zone_name(name) if "/" in name else zone_of_city(key) if is_city else None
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
