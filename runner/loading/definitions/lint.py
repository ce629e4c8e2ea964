"""Warn about what is valid but probably not what was meant."""

import json
import os
import re
import shlex
from collections.abc import Iterator

from runner.loading.definitions.result import Expectation
from runner.loading.definitions.run_lists import AS_COMMANDS, check_run_list
from runner.loading.definitions.templates import literal_text
from runner.loading.yaml_tree.document import Document, Path
from runner.loading.yaml_tree.size_limits import MAX_SPLIT_TEXT
from runner.loading.yaml_tree.source import quote
from runner.model.definitions import Task, Workflow

# A first word with a slash in it and nothing that the shell would expand.
_RELATIVE_PROGRAM = re.compile(r"\s*([\w.][\w.+-]*/[\w./+-]+)(?:[\s;|&]|$)")
_JSON_TEXT = re.compile(r"""\s*(?:\{\s*(?:["']|}|\w+\s*:)|\[|\$\{\{\s*json\([^()]*\)\s*}}\s*$)""")
_LONE_OUTPUT = re.compile(r"""\$\{\{\s*outputs(?:\.(\w+)|\[['"]([^'"]+)['"]])\s*}}""")
_LONE_VARIABLE = re.compile(r"\$\{\{\s*env\.\w+\s*}}")


def check_commands(workflow: Workflow, document: Document) -> None:
    for task in workflow.tasks.values():
        if isinstance(task.run, str):
            if "'" in task.run or '"' in task.run:
                _check_comment(task.run, ("tasks", task.name, "run"), document)
            elif "\xa0" in task.run:
                message = "this command holds a no-break space (U+00A0), which does not separate words"
                document.warn(("tasks", task.name, "run"), message, "replace it with an ordinary space")
        elif task.run and len(task.run) == 1 and " " in task.run[0] and not task.run[0].startswith(("/", ".")):
            message = f"as a list, this runs a program named {quote(task.run[0])}"
            hint = "separate arguments with commas; if the brackets are for the shell, put the command in quotes"
            document.warn(("tasks", task.name, "run"), message, hint)
        elif task.run:
            check_run_list(list(task.run), ("tasks", task.name, "run"), document)
        for index, request in enumerate(task.http):
            if isinstance(request.get("json"), str):
                _check_json(request["json"], ("tasks", task.name, "http", index, "json"), workflow, document)


def _check_json(text: str, path: Path, workflow: Workflow, document: Document) -> None:
    hint = "write the data as YAML without quotes around it, or put the text under 'body' with a Content-Type header"
    source = _LONE_OUTPUT.fullmatch(text)
    if _JSON_TEXT.match(text) and (text.lstrip()[0] != "[" or _is_json(literal_text(text))):
        document.error(path, "'json' takes data, and this JSON text would be sent as one JSON string", hint)
    elif source and (task := workflow.tasks.get(source[1] or source[2])) and _gives_text(task):
        message = f"the output of {quote(task.name)} is text, and so is sent as one JSON string"
        document.warn(path, message, "set output: json on that task, or use 'body'")
    elif _LONE_VARIABLE.fullmatch(text):
        message = "an environment variable is text, and so is sent as one JSON string"
        document.warn(path, message, "if it holds JSON, use 'body' with a Content-Type header")


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _gives_text(task: Task) -> bool:
    return task.foreach is None and (task.output == "text" or (bool(task.http) and task.output is None))


def _check_comment(command: str, path: Path, document: Document) -> None:
    if len(command) > MAX_SPLIT_TEXT:
        return
    node = document.node(path)
    end = node.column - 1 + len(command)
    if node.plain and document.source_of(node).line(node.line)[end : end + 80].lstrip().startswith("#"):
        try:
            shlex.split(command)
        except ValueError:
            message = "YAML reads ' #' as the start of a comment, which cuts this command short inside its quotes"
            document.warn(path, message, "put the whole command in quotes, or on the line after 'run: |'")


def expectations(workflow: Workflow, document: Document) -> Iterator[Expectation]:
    """The folders and programs that the tasks count on, each at its first use."""
    home = os.path.dirname(workflow.file)
    seen: set[tuple[str, str | None]] = set()
    for task in workflow.tasks.values():
        if task.is_join or "${{" in task.cwd or (task.cwd, program := _program_path(task)) in seen:
            continue
        folder = os.path.join(home, os.path.expanduser(task.cwd))
        if task.cwd and (task.cwd, None) not in seen:
            hint = "a relative 'cwd' starts at the workflow file's folder; create it, unless an earlier task does"
            warning = document.problem("warning", _cwd_path(task, document), f"no folder {quote(task.cwd)}", hint)
            yield Expectation("folder", folder, warning)
        if program:
            hint = f"the task runs in {os.path.normpath(folder)}; correct the path, or set 'cwd'"
            finding = AS_COMMANDS if " " in program else (f"no program {quote(program)}", hint)
            warning = document.problem("warning", ("tasks", task.name, "run"), *finding)
            yield Expectation("program", os.path.join(folder, program), warning)
        seen.update([(task.cwd, None), (task.cwd, program)])


def _program_path(task: Task) -> str | None:
    if not task.run:
        return None
    if not isinstance(task.run, str):
        program = task.run[0]
        is_looked_for = " " in program or not os.path.isabs(program)  # with a space, it may be a whole command
        return program if "/" in program and is_looked_for and "${{" not in program else None
    if "/" not in task.run or (task.shell and not task.shell[0].endswith("sh")):
        return None
    match = _RELATIVE_PROGRAM.match(task.run)
    return match[1] if match else None


def _cwd_path(task: Task, document: Document) -> Path:
    for level in (("tasks", task.name), ("defaults",), ()):
        keys = document.node(level).value
        if isinstance(keys, dict) and "cwd" in keys:
            return (*level, "cwd")
    return ("tasks", task.name)
