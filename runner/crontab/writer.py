"""Lay a crontab's jobs out as YAML: what they share at the top, then a paragraph for each line."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from textwrap import indent
from typing import Any

import yaml

from runner.crontab.commands import ENV_FILES, Environment, fits_env, shell_and_run
from runner.crontab.parser import CronJob, Crontab, LeftOut

_HEAD = """\
description: Imported from a crontab
catchup: none  # as in cron, a time that passed while nothing ran is not run later
overlap: allow  # as in cron, a job starts even if its last run has not ended
"""
_ABOUT_ENV = f"# As in Debian's cron, jobs get LOGNAME and any variables of {' and '.join(ENV_FILES)}\n"
# A workflow must have a task. This one has no command and no schedule.
_PLACEHOLDER = {"nothing-imported": {"description": "Every job of the crontab belongs to another account."}}
_MAX_COMMENT = 2000
_MAX_NAME = 40
_PREPARES = re.compile(r"cd|\.|source|test|\[+|sleep|export|set|umask|ulimit|command|which|for|fi|done")
_WRAPS = re.compile(
    r"if|then|else|do|exec|env|nice|ionice|nohup|setsid|sudo|time|timeout|chronic|cronic|flock|run-one"
    r"|(?:ba|da|k|z)?sh|(?:python|php|perl|ruby|node)[0-9.]*"
)
_SUBCOMMAND = re.compile(r"[A-Za-z][\w:-]*")


class _Rule(str):
    """Always in quotes, which most cron strings need."""


class _Inline(dict[str, str]):
    """A mapping on one line."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, str):
            return self.represent_scalar("tag:yaml.org,2002:str", str(data), _style(data))
        if isinstance(data, _Inline):
            return self.represent_mapping("tag:yaml.org,2002:map", data, flow_style=True)
        if isinstance(data, list):
            return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=True)
        return super().represent_data(data)


def workflow_text(crontab: Crontab, environment: Environment) -> str:
    tasks = [_task(job._replace(variables=environment.variables | job.variables)) for job in crontab.jobs]
    head = _ABOUT_ENV + _dump(_take_shared(tasks, environment.env_files)) if tasks else ""
    names = task_names(job.command for job in crontab.jobs)
    paragraphs = {job.line: _dump({name: task}) for job, name, task in zip(crontab.jobs, names, tasks, strict=True)}
    paragraphs |= {entry.line: _comment(entry) for entry in crontab.left_out}
    body = [paragraphs[line] for line in sorted(paragraphs)] + ([] if tasks else [_dump(_PLACEHOLDER)])
    return _HEAD + head + "\ntasks:\n" + indent("\n".join(body), "  ", lambda s: s != "\n")


def _task(job: CronJob) -> dict[str, Any]:
    shell, run = shell_and_run(job.command, job.input, job.variables)
    rule = _Rule(job.rule)
    return {
        **({"description": job.description} if job.description else {}),
        "schedule": _Inline(cron=rule, jitter=f"{job.jitter_minutes}m") if job.jitter_minutes else rule,
        "timezone": job.timezone,
        "cwd": job.variables.get("HOME", "~"),
        "shell": [shell, "-c"],
        "env": {name: value for name, value in job.variables.items() if fits_env(name, value)},
        "run": run,
    }


def _take_shared(tasks: list[dict[str, Any]], env_files: list[str]) -> dict[str, Any]:
    """Move the commonest settings out of the tasks, and return them as workflow keys."""
    timezone, cwd = (_commonest(task[key] for task in tasks) for key in ("timezone", "cwd"))
    shell = [_commonest(task["shell"][0] for task in tasks), "-c"]
    # A task cannot unset a variable, so only one that every task has may move.
    everywhere = [name for name in tasks[0]["env"] if all(name in task["env"] for task in tasks)]
    env = {name: _commonest(task["env"][name] for task in tasks) for name in everywhere}
    for task in tasks:
        task["env"] = {name: value for name, value in task["env"].items() if env.get(name) != value}
        for key, shared in (("timezone", timezone), ("cwd", cwd), ("shell", shell), ("env", {})):
            if task[key] == shared:
                del task[key]
    files = {"env_file": env_files} if env_files else {}
    return {"timezone": timezone, "cwd": cwd, **files, "env": env, "defaults": {"shell": shell}}


def _commonest(values: Iterable[str]) -> str:
    return Counter(values).most_common(1)[0][0]


def _style(text: str) -> str | None:
    if isinstance(text, _Rule) or not text.replace("\n", "").isprintable():
        return '"'
    return "|" if "\n" in text else None


def _dump(data: dict[str, Any]) -> str:
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    # What PyYAML leaves unescaped, such as marks that reorder text, is inside double quotes.
    return _escaped(text.removesuffix("...\n") if text.endswith("\n...\n") else text)


def _comment(entry: LeftOut) -> str:
    text = entry.text[:_MAX_COMMENT].replace("\t", " ")
    return _escaped(f"# Line {entry.line} was left out: {entry.reason}\n# {text}\n")


def _escaped(text: str) -> str:
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)


def task_names(commands: Iterable[str]) -> Iterator[str]:
    """A different name for each command."""
    taken: set[str] = set()
    counts: dict[str, int] = {}
    for command in commands:
        name = stem = re.sub(r"[^\w]+", "-", _subject(command))[:_MAX_NAME].strip("-_").lower() or "job"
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
