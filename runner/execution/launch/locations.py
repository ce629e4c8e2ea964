"""Where a task runs. An action says what to run, and a location wraps that in a process for the supervisor."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Protocol

from runner.execution.launch.environment import beside
from runner.execution.supervisor import protocol
from runner.model.definitions import Task, Workflow
from runner.model.launch import Launch
from runner.model.shells import SCRIPT_PATH, interpreter

_SYSTEM_SHELLS = ("sh", "bash", "dash")  # These do not move, so they are looked for once.

Environment = Mapping[str, str | None]


class Location(Protocol):
    def wrap(self, launch: Launch, script: str | None, workflow: Workflow, task: Task) -> Launch:
        """The process on this machine that runs the task there. Raises LaunchRefused.

        `launch` has `cwd` as written, and in `env` only what the files and the run set; `script` is its shell text.
        The result decides how these values get there, which must not be on a command line. It also decides how the
        task is stopped: the supervisor signals only this process's session, and the task must end with it.
        """


class Local:
    """Values are passed in the environment, and the supervisor's signals reach the task itself."""

    def wrap(self, launch: Launch, script: str | None, workflow: Workflow, task: Task) -> Launch:
        argv, env = launch.argv, launch.env
        if script is not None:
            argv, env = command(task.shell, script, env)
            if argv[0] in _SYSTEM_SHELLS and "PATH" not in env:
                argv[0] = _on_own_path(argv[0]) or argv[0]
        return Launch(launch.attempt, argv, beside(workflow, launch.cwd), env, *launch[4:])


def location_of(task: Task) -> Location:
    return Local()


def command(shell: Sequence[str], text: str, env: Environment) -> tuple[list[str], Environment]:
    """The arguments and the environment with which the supervisor runs a text. `shell` may be empty."""
    if not (words := interpreter(shell, text)):
        return [*_default_shell(), text], env
    if any(SCRIPT_PATH in word for word in words):
        return [word.replace(SCRIPT_PATH, protocol.SCRIPT_PATH) for word in words], {**env, protocol.SCRIPT_TEXT: text}
    return [*words, text], env


@cache
def _default_shell() -> list[str]:
    # Found on our own PATH, so that a task which sets another still has its shell.
    bash = _on_own_path("bash")
    return [bash, "-eo", "pipefail", "-c"] if bash else ["/bin/sh", "-ec"]


@cache
def _on_own_path(shell: str) -> str | None:
    paths = (os.path.join(folder, shell) for folder in [*os.get_exec_path(), "/bin"] if os.path.isabs(folder))
    return next((path for path in paths if os.access(path, os.X_OK)), None)
