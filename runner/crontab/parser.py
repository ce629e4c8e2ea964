"""Read a crontab line by line, as cron does, into jobs and notes on what cannot be carried over."""

import re
from typing import NamedTuple

from runner.crontab.commands import DEFAULT_PATH, DEFAULT_SHELL, TEMPLATE_START, split_input
from runner.crontab.comments import description
from runner.crontab.times import cron_rule
from runner.timing import RuleError, zone_name
from runner.timing.calendar.fields import whole_number
from runner.timing.errors import quoted

_BLANKS = " \t"
_ASSIGNMENT = re.compile(r"""(?:"([^"=]+)"|'([^'=]+)'|([^ \t="']+))[ \t]*=(.*)""")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_LONGEST_DELAY = 24 * 60
_LONGEST_LINE = 131_072  # as much as Linux passes in one argument
_MAX_VARIABLES = 1000
_MAIL_VARIABLES = ("MAILTO", "MAILFROM")


class Note(NamedTuple):
    line: int | None  # None if it is about the machine
    message: str
    hint: str = ""


class CronJob(NamedTuple):
    line: int
    rule: str
    command: str
    input: str
    description: str
    variables: dict[str, str]
    timezone: str
    jitter_minutes: int


class LeftOut(NamedTuple):
    line: int
    text: str
    reason: str
    is_foreign: bool  # sound, but for another account


class Crontab(NamedTuple):
    jobs: list[CronJob]
    left_out: list[LeftOut]
    notes: list[Note]


class _ForeignLineError(RuleError):
    pass


def read_crontab(text: str, account: str | None) -> Crontab:
    """With an `account`, read a system file and keep that account's lines."""
    reader = _Reader(account)
    for line in text.split("\n"):
        reader.read(line)
    return reader.crontab


class _Reader:
    def __init__(self, account: str | None) -> None:
        self.crontab = Crontab([], [], [])
        self._account = account
        self._number = 0
        self._comments: list[str] = []
        self._variables = {"SHELL": DEFAULT_SHELL, "PATH": DEFAULT_PATH}

    def read(self, line: str) -> None:
        self._number += 1
        line = line.removesuffix("\r").lstrip(_BLANKS)
        if line.startswith("#"):
            self._comments.append(_NOT_TEXT.sub("\ufffd", line[:_LONGEST_LINE]))
            return
        try:
            if len(line) > _LONGEST_LINE:
                raise RuleError("the line is too long for cron", "move the command into a script")
            if _NOT_TEXT.search(line):
                raise RuleError("the line is not UTF-8 text", "convert the file with iconv")
            if assignment := _ASSIGNMENT.fullmatch(line):
                self._assign(assignment[1] or assignment[2] or assignment[3], _value(assignment[4]))
            elif line:
                self.crontab.jobs.append(self._job(line))
        except RuleError as error:
            is_foreign = isinstance(error, _ForeignLineError)
            self.crontab.left_out.append(LeftOut(self._number, line, error.message, is_foreign))
            self._warn(f"left out: {error.message}", error.hint)
        self._comments = []

    def _warn(self, message: str, hint: str = "") -> None:
        self.crontab.notes.append(Note(self._number, message, hint))

    def _assign(self, name: str, value: str) -> None:
        if name == "LOGNAME":
            self._warn("LOGNAME is dropped, since cron does not let a crontab change it")
            return
        if name not in self._variables and len(self._variables) >= _MAX_VARIABLES:
            raise RuleError(f"more than {_MAX_VARIABLES} variables", "have the commands read them from a file")
        if name in _MAIL_VARIABLES and value:
            self._warn(f"{name} is only a variable here: output is not mailed", "'flowrun logs' shows it")
        elif name == "RANDOM_DELAY" and _delay(value) is None:
            self._warn(f"RANDOM_DELAY is not 0 to {_LONGEST_DELAY} minutes, so it delays nothing")
        elif name == "TZ" and "CRON_TZ" not in self._variables:
            self._warn("as in cron, TZ reaches the commands but does not move their times", "'timezone' does")
        elif re.search(r"\$[{A-Za-z_]|^~/|[ \t]#", value):
            self._warn(f"as in cron, the value of {quoted(name)} is taken as written: '$', '~' and '#' are plain text")
        self._variables = {**self._variables, name: value}

    def _job(self, line: str) -> CronJob:
        # In cronie, a '-' before the time only keeps the job out of the system log.
        line = line.removeprefix("-")
        times = 1 if line.startswith("@") else 5
        count = times + (self._account is not None)
        *words, text = re.split(r"[ \t]+", line, maxsplit=count)
        # Likewise -n only holds back mail.
        command, given = split_input(re.sub(r"^-n[ \t]+", "", text))
        if len(words) < count or not command.strip():
            layout = "five time fields, an account" if self._account else "five time fields"
            raise RuleError("neither a variable nor a whole job", f"write NAME=value, or {layout} and a command")
        rule = cron_rule(words[:times], command, self._warn)
        if command.startswith(("*", "-")):
            raise RuleError(f"the command starts with {command[0]!r}", "cron takes five time fields, then a command")
        if self._account is not None and words[-1] != self._account:
            message = f"it runs as {quoted(words[-1])}, not as {quoted(self._account)}"
            raise _ForeignLineError(message, "import the file again as that account; without accounts, drop --system")
        self._check_paths()
        timezone = self._timezone()
        self._warn_of_surprises(text, command, given)
        jitter = 0 if rule == "@reboot" else _delay(self._variables.get("RANDOM_DELAY", "")) or 0
        return CronJob(
            self._number, rule, command, given, description(self._comments), self._variables, timezone, jitter
        )

    def _check_paths(self) -> None:
        for name in ("SHELL", "HOME"):
            path = self._variables.get(name, "/")
            if not path.startswith("/") or TEMPLATE_START in path:
                message = f"{name} is {quoted(path)}, which is not a plain absolute path"
                raise RuleError(message, "cron neither expands it nor searches for it; write it in full")

    def _timezone(self) -> str:
        name = self._variables.get("CRON_TZ", "").removeprefix(":")
        try:
            return zone_name(name) if name else "local"
        except RuleError as error:
            raise RuleError(f"CRON_TZ: {error.message}", error.hint) from None

    def _warn_of_surprises(self, text: str, command: str, given: str) -> None:
        is_cut_short = command.count("`") % 2 or command.count('"') % 2 or command.count("'") % 2
        if given and (is_cut_short or command.count("$(") > command.count(")") or command.endswith("+")):
            message = "as in cron, an unescaped '%' ends the command, here apparently too early"
            self._warn(message, "if it is meant as text, write '\\%' in the crontab and import it again")
        if "\\\\" in command:
            self._warn("'\\\\' is kept as written, as in cronie; Debian's cron makes one backslash of it")
        if self._account is None and re.match(r"root[ \t]", text):
            self._warn("the command starts with 'root'", "if that is an account, import with --system")


def _value(text: str) -> str:
    text = text.strip(_BLANKS)
    if not text.startswith(('"', "'")):
        return text
    value, closing, rest = text[1:].partition(text[0])
    if rest or not closing:
        raise RuleError("cron refuses a value that its quotes do not wholly enclose", "quote all of it, or none")
    return value


def _delay(text: str) -> int | None:
    minutes = whole_number(text)
    return minutes if minutes is not None and minutes <= _LONGEST_DELAY else None
