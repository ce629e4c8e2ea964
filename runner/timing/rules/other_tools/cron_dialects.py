"""Cron as Jenkins, AWS, croniter and a crontab write it, and systemd's timers."""

import re

from runner.timing.calendar.fields import HOURS, MINUTES, MONTH_DAYS, MONTHS, WEEKDAY_NAMES, WEEKDAYS
from runner.timing.errors import misspelled, quoted
from runner.timing.rules.cron import CronText, is_valid_cron
from runner.timing.rules.cron_warnings import SUNDAY_IN_QUARTZ, seconds_first, weekday_names
from runner.timing.rules.other_tools.advice import Advice, Rule
from runner.timing.rules.phrases import WEEKDAY

_PART = r"[0-9*][0-9*.,/]*"
_EVENT = re.compile(
    rf"(?:(?P<weekdays>{WEEKDAY}(?:(?:,|\.\.|-){WEEKDAY})*),? )?"
    rf"(?:(?:(?P<years>{_PART})-)?(?P<months>{_PART})(?P<from_end>[-~])(?P<days>{_PART}) )?"
    rf"(?:(?P<hours>{_PART}):(?P<minutes>{_PART})(?::(?P<seconds>{_PART}))? )?"
    r"(?:(?P<timezone>utc|[a-z]+/\S+) )?",
    re.IGNORECASE,
)
_CLOCK = ("hours", "minutes", "seconds")
_EVENT_USAGE = "write it like {weekdays: mon-fri, days: 1-7, at: '06:10'}"
_CALL = r"""(?i)(cron|rate|at) ?\( ?['"]?(.*?)['"]? ?\)"""
_HASHED = r"([hr])(?:\(([0-9]{1,2})-([0-9]{1,2})\))?(?:/([0-9]{1,2}))?"
_RANDOM = r"([0-9]{1,2})?(~)([0-9]{1,2})?(?:/([0-9]{1,2}))?"
_SPREADERS = {"h": "Jenkins' H", "r": "croniter's R", "~": "cronie's ~"}
_MINUTES_IN = {MINUTES: 1, HOURS: 60}
_FIELD = r"(?![/#~])(?:[-0-9*?,/#lwhc]|(?:mon|tue|wed|thu|fri|sat|sun|week)[a-z]*+)++"


def aws(text: str) -> Advice | None:
    if not (call := re.fullmatch(_CALL, text)):
        return None
    name, inner = call[1].lower(), call[2]
    message = f"{name}(...) is how AWS writes a rule"
    if name != "cron":
        return Advice(message, (f"every {inner}" if name == "rate" else {"once": inner},))
    if len(fields := inner.lower().split()) != 6:  # a Jenkinsfile has cron('...') too
        return spread(inner) or Advice("a cron rule is written without cron(...)", (inner,))
    return _from_aws(message, fields)


def _from_aws(message: str, fields: list[str]) -> Advice:
    text = CronText("0", *("*" if field == "?" else field for field in fields))
    rule = text._replace(weekday=weekday_names(text.weekday, SUNDAY_IN_QUARTZ)).canonical()
    return Advice(f"{message}: no seconds, the year last, and Sunday as 1", (rule,))


def other_order(text: str) -> Advice | None:
    """Six or seven fields that begin with the minute."""
    fields = text.lower().split()
    if len(fields) not in (6, 7):
        return None
    if len(fields) == 6 and "?" in (fields[2], fields[4]) and re.fullmatch(r"\*|[0-9]{4}\S*", fields[5]):
        return _from_aws(f"{quoted(text)} has the fields of AWS", fields)
    if len(fields) == 6 and is_valid_cron(rule := f"0 {text}") and re.match("[0-9]{4}", fields[5]):
        return Advice("", (rule,), remark=" if the last field is the year")
    if is_valid_cron(rule := seconds_first(fields)):
        return Advice("", (rule,), remark=" if the sixth field is seconds, as in croniter and Airflow")
    return None


def spread(text: str) -> Advice | None:
    """A field whose value the tool picks, to spread the load."""
    words = text.lower().split()
    if len(words) != 5:
        return None
    mark, jitter = "", 0
    for index, field in enumerate((MINUTES, HOURS, MONTH_DAYS, MONTHS, WEEKDAYS)):
        if match := re.fullmatch(_HASHED, words[index]):
            mark, first, last, step = match.groups()
        elif match := re.fullmatch(_RANDOM, words[index]):
            first, mark, last, step = match.groups()
        else:
            continue
        low, high = int(first or field.low), int(last or field.high)
        span = "*" if field in _MINUTES_IN and not (first or last) else f"{low}-{high}"
        words[index] = f"{span}/{step}" if step else str(low)
        jitter += (int(step) - 1 if step else high - low) * _MINUTES_IN.get(field, 0)
    if not mark:
        return None
    hours, minutes = divmod(jitter, 60)
    length = f"{hours}h" * bool(hours) + f"{minutes}m" * bool(minutes)
    rule: Rule = {"cron": " ".join(words), "jitter": length} if jitter else " ".join(words)
    return Advice(
        f"{_SPREADERS[mark]} is not supported: name a fixed time, and let 'jitter' spread the starts",
        (rule,),
        "write it like {cron: '0 6 * * *', jitter: 59m}",
    )


def last_weekday(text: str) -> Advice | None:
    if not (match := re.fullmatch(r"(?i)((?:\S+ ){4})L([0-7])", text)):
        return None
    return Advice(
        f"L{match[2]} is how croniter writes the last such weekday of the month",
        (f"{match[1]}{weekday_names(match[2])}L",),
    )


def crontab_line(text: str) -> Advice | None:
    words = text.split()
    count = 1 if text.startswith("@") else 5
    rule, rest = " ".join(words[:count]), [word.lower() for word in words[count:]]
    if not rest or not (rule == "@reboot" or is_valid_cron(rule)):
        return None
    if count > 1 and (re.fullmatch(_FIELD, rest[0]) or misspelled(rest[0], map(str.lower, WEEKDAY_NAMES))):
        return None
    if rest[0].startswith("#"):
        return Advice("the rule has a comment inside its quotes", (rule,))
    # The command is not quoted, since it may hold a password.
    return Advice(
        f"more text follows the rule {quoted(rule)}, as the command does in a crontab line",
        (rule,),
        remark=" and put a command under 'run'; `flowrun import crontab` converts a whole crontab",
    )


def systemd_timer(text: str) -> Advice | None:
    if interval := re.fullmatch(r"(?i)OnUnitActiveSec ?= ?(.+)", text):
        return Advice("OnUnitActiveSec= is a setting of systemd", (f"every {interval[1]}",))
    event = re.sub(r"(?i)^OnCalendar ?= ?", "", text)
    match = _EVENT.fullmatch(f"{event} ")
    message = f"{quoted(text)} is a calendar event of systemd"
    if match and (event != text or re.search(r"[*~]|\.\.|[0-9]/[0-9]", event)):
        return Advice(message, (_mapping(match),), _EVENT_USAGE)
    if event != text:
        return Advice(message, (re.sub("(?i)semi-?annually", "every 6 months", event),), _EVENT_USAGE)
    return Advice(message, otherwise=_EVENT_USAGE) if "*-*" in text else None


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
