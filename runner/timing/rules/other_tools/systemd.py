"""The settings and calendar events of systemd's timers."""

import re

from runner.timing.errors import quoted
from runner.timing.rules.other_tools.advice import Advice
from runner.timing.rules.phrase_tokens import WEEKDAY

_PART = r"[0-9*][0-9*.,/]*"
_EVENT = re.compile(
    rf"(?:(?P<weekdays>{WEEKDAY}(?:(?:,|\.\.|-){WEEKDAY})*),? )?"
    rf"(?:(?:(?P<years>{_PART})-)?(?P<months>{_PART})(?P<from_end>[-~])(?P<days>{_PART}) )?"
    rf"(?:(?P<hours>{_PART}):(?P<minutes>{_PART})(?::(?P<seconds>{_PART}))? )?"
    r"(?:(?P<timezone>utc|[a-z]+/\S+) )?",
    re.IGNORECASE,
)
_CLOCK = ("hours", "minutes", "seconds")
_USAGE = "write it like {weekdays: mon-fri, days: 1-7, at: '06:10'}"


def timer(text: str) -> Advice | None:
    if interval := re.fullmatch(r"(?i)OnUnitActiveSec ?= ?(.+)", text):
        return Advice("OnUnitActiveSec= is a setting of systemd", (f"every {interval[1]}",))
    event = re.sub(r"(?i)^OnCalendar ?= ?", "", text)
    match = _EVENT.fullmatch(f"{event} ")
    message = f"{quoted(text)} is a calendar event of systemd"
    if match and (event != text or re.search(r"[*~]|\.\.|[0-9]/[0-9]", event)):
        return Advice(message, (_mapping(match),), _USAGE)
    if event != text:
        return Advice(message, (re.sub("(?i)semi-?annually", "every 6 months", event),), _USAGE)
    return Advice(message, otherwise=_USAGE) if "*-*" in text else None


def _mapping(match: re.Match[str]) -> dict[str, str]:
    fields = {key: value.replace("..", "-") for key, value in match.groupdict().items() if value}
    if fields.pop("from_end", "") == "~" and fields["days"] != "*":
        fields["days"] = _from_end(fields["days"])
    if "weekdays" in fields:
        fields["weekdays"] = fields["weekdays"].lower()
    clock = [fields.get(key, "") for key in _CLOCK]
    if "".join(clock).isdigit() or not any(clock):
        for key in _CLOCK:
            fields.pop(key, None)
        fields["at"] = ":".join((part or "0").zfill(2) for part in clock).removesuffix(":00")
    return {key: value for key, value in fields.items() if value != "*" or key in _CLOCK}


def _from_end(text: str) -> str:
    """`3` is the third-last day, and `7/2` continues from the seventh-last to the end. Empty if it is neither."""
    days: list[int] = []
    for item in text.split(","):
        if not (match := re.fullmatch(r"([0-9]{1,2})(?:-([0-9]{1,2})|/([1-9]))?", item)):
            return ""
        first = int(match[1])
        days += range(first, 0, -int(match[3])) if match[3] else range(first, int(match[2] or first) + 1)
    return ",".join(str(-day) for day in days)
