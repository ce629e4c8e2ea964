"""`run`: shell text, or a program and its arguments."""

import re

from runner.actions import Action, ActionCommand, Report, Values
from runner.model.definitions import Task, Workflow
from runner.secrets.data import option_names


def _check(task: Task, workflow: Workflow, report: Report) -> None:
    if not isinstance(task.run, str) or re.search(r"""['"\xa0]|\$\{\{""", task.run):
        from runner.actions.shell_checks import check_command

        check_command(task.run or (), ("tasks", task.name, "run"), report)


def _program(task: Task) -> tuple[str, tuple[str, str] | None] | None:
    if not task.run or "/" not in (task.run if isinstance(task.run, str) else task.run[0]):
        return None
    from runner.actions.shell_checks import program_to_find

    return program_to_find(task.run, task.shell)


def _launch(task: Task, values: Values) -> ActionCommand:
    if isinstance(task.run, str):
        return ActionCommand(task.run, [("", task.run)])
    argv = [values.text(word, "run") for word in task.run or ()]
    return ActionCommand(argv, list(zip(option_names(argv), argv, strict=True)))


def _describe(task: Task) -> str:
    return f"$ {task.run if isinstance(task.run, str) else ' '.join(map(_as_one_word, task.run or ()))}"


def _as_one_word(word: str) -> str:
    import shlex

    return shlex.quote(word) if " " in re.sub(r"\$\{\{.*?}}", "", word) else word


ACTION = Action(
    keys=("run",),
    template_keys=("run",),
    check=_check,
    credentials=None,
    launch=_launch,
    describe=_describe,
    output="printed",
    hints={"args": "write the arguments in the command, or as a list: run: [program, argument]"},
    program=_program,
)
