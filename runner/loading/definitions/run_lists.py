"""Report a `run` list that was written for a shell: as several commands, or with operators and wildcards."""

import os
import re

from runner.loading.definitions.templates import literal_text
from runner.loading.definitions.unexpanded import is_code
from runner.loading.yaml_tree.document import Document, Path

AS_COMMANDS = (
    "a 'run' list is one program and its arguments, not a list of commands",
    "write 'run: |' with one command a line, or give each word an item of its own",
)
_AS_TEXT = "write the command as text, which a shell reads, and pass values to it through 'env'"

_PROGRAM = re.compile(
    r"echo|cd|make|python3?|pip3?|git|npm|npx|yarn|node|docker|rm|cp|mv|mkdir|curl|wget|bash|sh|ls|cat|pwd|date|sleep"
    r"|uptime|true|false|whoami|hostname|uname|df|du|free|sync|touch|chmod|tar|rsync|pytest|ruff|mypy|black|flake8|tox"
    r"|uv|poetry|cargo|go|mvn|gradle|dbt|terraform|kubectl|helm|systemctl|apt|apt-get|psql|pg_dump|aws|export|source"
)
_WITH_OPTION = re.compile(r"[a-z][\w-]*(?: \S+)*? --?[A-Za-z]")
# What follows a program in a command, and seldom in a sentence.
_ARGUMENT = re.compile(r"[-./~$\d]|\S*[/.=]\w|(?:all|build|check|ci|clean|install|pull|push|run|test)$")
_TAKES_TEXT = frozenset(["echo", "printf", "logger", "notify-send", "wall", "say", "mail"])
_SCRIPT = re.compile(r"\./\S+\.sh")
_OPERATOR = re.compile(r"\|\|?|&&|;|[12&]?>>?|<")
_FINAL_OPERATOR = re.compile(r"&|[12]?>&[12]|[12&]?>>? ?/\S+")
_SEPARATOR_OPTION = re.compile(r"-[dF]|--[\w-]*(?:delim|sep)[\w-]*")
_TAKES_OPERATORS = frozenset(["find", "fd", "expr", "test", "[", "tr", "sort", "join", "column", "paste"])
_TAKES_FILES = frozenset(["rm", "cp", "mv", "ls", "cat", "chmod", "chown", "gzip", "du", "wc", "head", "tail"])


def check_run_list(words: list[str], path: Path, document: Document) -> None:
    first = literal_text(words[0])
    if len(words) > 1 and " " in first.strip() and "/" not in first:
        document.error((*path, 0), *AS_COMMANDS)
    elif len(words) > 1 and all(map(_SCRIPT.fullmatch, words)):
        document.warn((*path, 1), *AS_COMMANDS)
    elif " " not in first:  # else it is a path, which is looked for on the disk
        for index in range(1, len(words)):
            if (finding := _finding(words, index)) and not is_code(words, index):
                document.warn((*path, index), *finding)
                return


def _finding(words: list[str], index: int) -> tuple[str, str] | None:
    word, before, program = words[index], words[index - 1], os.path.basename(words[0])
    is_operator = _FINAL_OPERATOR.fullmatch(word) or (_OPERATOR.fullmatch(word) and index + 1 < len(words))
    if is_operator and program not in _TAKES_OPERATORS and not _SEPARATOR_OPTION.fullmatch(before):
        sign = re.split("[ /]", word)[0]
        return f"a 'run' list uses no shell, so {sign!r} is passed to the program as an argument", _AS_TEXT
    if program in _TAKES_FILES and not word.startswith("-") and "*" in literal_text(word):
        return "a 'run' list uses no shell, so '*' matches no files", _AS_TEXT
    if program not in _TAKES_TEXT and _is_command(word, program) and all(map(_PROGRAM.fullmatch, words[1:index])):
        return AS_COMMANDS
    return None


def _is_command(word: str, program: str) -> bool:
    """After a program that is not known, the word may well be a message, so it must look more like a command."""
    name, _, arguments = word.partition(" ")
    is_named = bool(arguments and (_PROGRAM.fullmatch(name) or name.startswith("./")))
    if _PROGRAM.fullmatch(program):
        return is_named or bool(_WITH_OPTION.match(word))
    return is_named and (name == "echo" or any(map(_ARGUMENT.match, arguments.split()[:2])))
