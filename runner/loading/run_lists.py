"""Report a `run` list that was written for a shell: as several commands, or with operators and wildcards."""

import os
import re

from runner.loading.document import Document, Path
from runner.loading.templates import literal_text
from runner.loading.unexpanded import is_code

AS_COMMANDS = (
    "a 'run' list is one program and its arguments, not a list of commands",
    "write 'run: |' with one command a line, or give each word an item of its own",
)
_AS_TEXT = "write the command as text, which a shell reads, and pass values to it through 'env'"

_COMMAND = re.compile(r"(?:echo|cd|make|python3?|pip|git|npm|docker|rm|cp|mv|mkdir|curl|bash|sh|\./\S+) \S")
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
    if index == 1 and program not in ("echo", "printf", "logger") and _COMMAND.match(word):
        return AS_COMMANDS
    return None
