"""Give a task its process and its pipes: a command, or a call on a Python host."""

import _socket
import os

from . import python_hosts
from .protocol import Message
from .python_hosts import Hosts
from .results import Capture, Conversation
from .scripts import SCRIPT_PATH, SCRIPT_TEXT
from .spawn import LaunchError, Spawner
from .task import SupervisedTask

Environment = dict[str, str | None]

# Python holds back what it prints to a pipe, and that is lost when it is killed.
_UNBUFFERED = {} if "PYTHONUNBUFFERED" in os.environ else {"PYTHONUNBUFFERED": "1"}


def start_command(
    task: SupervisedTask, spawner: Spawner, argv: list[str], cwd: str, env: Environment, capture: bool
) -> None:
    env = {**_UNBUFFERED, **env}
    if (text := env.pop(SCRIPT_TEXT, None)) is not None:
        try:
            path = spawner.scripts.write(task.attempt, os.fsencode(text))
        except (OSError, ValueError) as error:
            raise LaunchError(f"cannot write the script to a temporary file: {error}") from None
        argv = [word.replace(SCRIPT_PATH, path) for word in argv]
    if not capture:
        task.pid, task.pipe = spawner.spawn(argv, cwd, env)
        return
    task.line, stdout = os.pipe()
    try:
        task.pid, task.pipe = spawner.spawn(argv, cwd, env, stdout=stdout)
    finally:
        os.close(stdout)
    os.set_blocking(task.line, False)
    task.result = Capture()


def start_call(task: SupervisedTask, spawner: Spawner, warm: Hosts, call: Message, cwd: str, env: Environment) -> None:
    target, arguments, python, truth, own = call
    preload = target if own else None
    early, late = python_hosts.split_environment({"PWD": cwd, **env})
    if _UNBUFFERED.keys().isdisjoint(early):
        late.update(_UNBUFFERED)  # For the programs that the function starts. A host writes each line by itself.
    host = warm.provide(python, preload, cwd, early) if python_hosts.CAN_FORK else None
    task.result = Conversation((target, arguments, truth, cwd, late))
    task.line, theirs = (end.detach() for end in _socket.socketpair())
    os.set_blocking(task.line, False)
    if host is None:
        argv = python_hosts.command(python, "once", preload)
        task.python = argv[0]
        try:
            task.pid, task.pipe = spawner.spawn(argv, cwd, early, link=theirs)
        finally:
            os.close(theirs)
        return
    try:
        task.pipe, output = os.pipe()
    except OSError:
        os.close(theirs)
        raise
    os.set_blocking(task.pipe, False)
    host.fork(task.attempt, theirs, output)
