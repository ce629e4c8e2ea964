"""Find a time zone by its IANA name. UTC needs no zone database, so the imports here are lazy."""

import warnings
from datetime import UTC, timedelta, tzinfo
from functools import cache, lru_cache

from runner.timing.errors import RuleError, nearest, quoted

_USAGE = "use an IANA name such as Europe/Berlin or America/New_York, or UTC, or local"
# What people call a zone, and the IANA zone that they most likely mean. These are for hints only.
ABBREVIATIONS = {
    word: zone
    for zone, words in {
        "UTC": "utc gmt z zulu",
        "America/New_York": "et est edt eastern",
        "America/Chicago": "ct cst cdt central",
        "America/Denver": "mt mst mdt mountain",
        "America/Los_Angeles": "pt pst pdt pacific",
        "America/Sao_Paulo": "brt",
        "Europe/London": "bst",
        "Europe/Berlin": "cet cest mez mesz",
        "Europe/Athens": "eet eest",
        "Europe/Moscow": "msk",
        "Africa/Johannesburg": "sast",
        "Asia/Kolkata": "ist",
        "Asia/Singapore": "sgt",
        "Asia/Hong_Kong": "hkt",
        "Asia/Tokyo": "jst",
        "Asia/Seoul": "kst",
        "Australia/Sydney": "aet aest aedt",
        "Pacific/Auckland": "nzst nzdt",
    }.items()
    for word in words.split()
}


def zone_name(name: str) -> str:
    """The IANA spelling of a name in any letter case. `local` stands for this machine's zone."""
    if not isinstance(name, str):
        raise RuleError(f"{quoted(name)} is not the name of a time zone", _USAGE)
    key = name.strip().lower()
    if key == "utc":
        return "UTC"
    if key == "local":
        return _local_name()
    if key not in _names():
        raise RuleError(f"unknown time zone {quoted(name)}", _suggestion(key))
    return _names()[key]


@lru_cache(maxsize=1024)
def find_zone(name: str) -> tzinfo:
    name = zone_name(name)
    if name == "UTC":
        return UTC
    from runner.timing.zone_data import load_zone

    return load_zone(name)


def zones_by_city() -> dict[str, str]:
    return {lower.rpartition("/")[2]: name for lower, name in reversed(_names().items())}


@cache
def _names() -> dict[str, str]:
    from runner.timing.zone_data import zone_names

    return {name.lower(): name for name in zone_names()}


@cache
def _local_name() -> str:
    # `get_localzone_name` would ignore a TZ that it cannot read and answer with another zone.
    from tzlocal import get_localzone

    hint = "name the zone instead, such as Europe/Berlin"
    try:
        # Only the name is used, so it does not matter if tzlocal's rules for it differ from the C library's.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="tzlocal")
            zone = get_localzone()
    except (LookupError, OSError, ValueError) as error:
        raise RuleError("this machine's time zone (TZ or /etc/localtime) is not an IANA zone", hint) from error
    if name := _names().get(str(zone).lower()):
        return name
    if zone.utcoffset(None) == timedelta(0):  # a nameless copy of UTC, as in many containers
        return "UTC"
    raise RuleError("this machine's time zone (TZ or /etc/localtime) has no name", hint)


def _suggestion(key: str) -> str:
    if key.removeprefix("utc").removeprefix("gmt").startswith(("+", "-")):
        return f"an offset does not say when the clocks change; {_USAGE}"
    key = key.replace(" ", "_")
    known = _names() if "/" in key else zones_by_city()
    if city := zones_by_city().get(key.rpartition("/")[2]):
        return f"did you mean {city!r}?"
    # An abbreviation or a bare continent resembles some unrelated city.
    vague = len(key) <= 4 or any(name.startswith(f"{key}/") for name in _names())
    close = None if vague else nearest(key, known)
    return f"did you mean {known[close]!r}?" if close else _USAGE
