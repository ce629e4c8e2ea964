"""Name tasks after the programs that they run."""

import re
from collections.abc import Iterable, Iterator

_MAX_LENGTH = 40
_PREPARES = re.compile(r"cd|\.|source|test|\[+|sleep|export|set|umask|ulimit|command|which|for|fi|done")
_WRAPS = re.compile(
    r"if|then|else|do|exec|env|nice|ionice|nohup|setsid|sudo|time|timeout|chronic|cronic|flock|run-one"
    r"|(?:ba|da|k|z)?sh|(?:python|php|perl|ruby|node)[0-9.]*"
)
_SUBCOMMAND = re.compile(r"[A-Za-z][\w:-]*")


def task_names(commands: Iterable[str]) -> Iterator[str]:
    """A different name for each command."""
    taken: set[str] = set()
    counts: dict[str, int] = {}
    for command in commands:
        name = stem = re.sub(r"[^\w]+", "-", _subject(command))[:_MAX_LENGTH].strip("-_").lower() or "job"
        while name in taken:
            counts[stem] = counts.get(stem, 1) + 1
            name = f"{stem}-{counts[stem]}"
        taken.add(name)
        yield name


def _subject(command: str) -> str:
    """The first program that does the work, with its subcommand."""
    without_substitutions = re.sub(r"\$\([^()]*\)|`[^`]*`", "", command)
    for step in re.split(r"&&|[;|]", without_substitutions):
        words = [word.strip("\"'(){}!") for word in re.split("[<>#]", step)[0].split()]
        words = [word for word in words if word and not re.match(r"-|[0-9.]+[smhd]?$(?<!\.)|\w+=|.*\.lock$", word)]
        for index, word in enumerate(words):
            program = word.rpartition("/")[2]
            if _PREPARES.fullmatch(program):
                break
            if not _WRAPS.fullmatch(program):
                following = "".join(words[index + 1 : index + 2])
                if program == "run-parts" or _SUBCOMMAND.fullmatch(following):
                    return f"{_stem(program)}-{following.rpartition('/')[2]}"
                return _stem(program)
    return ""


def _stem(program: str) -> str:
    return re.sub(r"(?<=.)\.\w{1,4}$", "", program)
