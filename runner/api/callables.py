"""Name the functions in a definition so that a task's own process can import them."""

import ast
import os
import site
import sys
import sysconfig
import threading
import traceback
from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Any

from runner.api.convert import plain
from runner.model.errors import FlowrunError

_AT_THE_TOP = "define it with 'def' at the top level of a module, and pass its values in 'args'"
_GUARD_HINT = 'a task imports the script, so put what the script does under `if __name__ == "__main__":`'


def plain_definition(name: str, definition: Mapping[str, Any]) -> tuple[dict[str, Any], bool]:
    """The definition as plain data, and whether it calls a function of the running script."""
    if not isinstance(definition, Mapping):
        raise FlowrunError(f"the definition of '{name}' is not a mapping", "write it like {'tasks': {'a': 'echo hi'}}")
    if not isinstance(definition.get("tasks"), Mapping):
        return plain(definition, name), False
    tasks, calls_script = dict(definition["tasks"]), False
    for key, written in tasks.items():
        task = {"call": written} if callable(written) else written
        if isinstance(task, Mapping) and callable(function := task.get("call")):
            target, folder = _locate(function, f"task '{key}' of '{name}'")
            calls_script |= function.__module__ == "__main__"
            env = _with_import_path(folder, [task, definition.get("defaults"), definition])
            tasks[key] = {**task, "call": target, "env": env}
    return plain({**definition, "tasks": tasks}, name), calls_script


def require_guarded_call() -> None:
    """Refuse to start tasks from a line of the script that each of them would run again."""
    script, stack = sys.modules["__main__"], sys._current_frames().get(threading.main_thread().ident or 0)
    frames = traceback.walk_stack(stack) if stack else ()
    lines = [line for frame, line in frames if frame.f_globals is vars(script) and frame.f_code.co_name == "<module>"]
    if lines and script.__file__ and not _is_guarded(script.__file__, lines[-1]):
        raise FlowrunError(f"{script.__file__}:{lines[-1]}: this line would run again in each task", _GUARD_HINT)


def _locate(function: Any, task: str) -> tuple[str, str | None]:
    """`module:function`, and the folder to import it from."""
    name = getattr(function, "__qualname__", "")
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    found: object = module
    for part in name.split("."):
        found = getattr(found, part, None)
    if module is None or found != function:
        kind = "a lambda" if "<lambda>" in name else f"the nested function {name}" if "<locals>" in name else function
        raise FlowrunError(f"{task} calls {kind}, which its own process cannot import", _AT_THE_TOP)
    file = getattr(module, "__file__", None)
    if module.__name__ == "__main__":
        if not (file and file.endswith(".py") and os.path.isfile(file)):
            raise FlowrunError(
                f"{task} calls {name}, which is in no .py file that its process could import", _AT_THE_TOP
            )
        if not _guards(file):
            raise FlowrunError(f"{task} calls {name}, but importing {file} would run it again", _GUARD_HINT)
        if _is_guarded(file, getattr(getattr(function, "__code__", None), "co_firstlineno", 0)):
            raise FlowrunError(f"{task} calls {name}, which exists only while {file} runs as a script", _AT_THE_TOP)
    module_name, folder = _home(module, os.path.abspath(file)) if file else (module.__name__, None)
    if not all(map(str.isidentifier, module_name.split("."))):
        hint = "rename the file, with only letters, digits and '_' before '.py'"
        raise FlowrunError(f"{task} calls {name}, but {module_name!r} is not a name that Python can import", hint)
    return f"{module_name}:{name}", folder


def _home(module: ModuleType, file: str) -> tuple[str, str | None]:
    name = module.__spec__.name if module.__spec__ else ""
    if not file.endswith(".py"):
        return name, None
    path = file.removesuffix(".py").removesuffix(f"{os.sep}__init__")
    if name and path.endswith(tail := os.sep + name.replace(".", os.sep)):
        return name, path.removesuffix(tail) or os.sep
    return os.path.basename(path), os.path.dirname(path)


def _with_import_path(folder: str | None, levels: list[Any]) -> Any:
    """The task's `env`, with the folders that this process imports from and a fresh interpreter would not."""
    envs = [level.get("env") if isinstance(level, Mapping) else None for level in levels]
    if not isinstance(envs[0], Mapping | None):
        return envs[0]  # for the loader to refuse
    written = [
        plain(env["PYTHONPATH"], "PYTHONPATH") for env in envs if isinstance(env, Mapping) and "PYTHONPATH" in env
    ]
    ours = [os.path.abspath(entry) for entry in (folder, *sys.path) if isinstance(entry, str)]
    folders = [entry for entry in ours if entry not in _standard_folders() and os.path.exists(entry)]
    path = os.pathsep.join(dict.fromkeys([*map(str, written[:1]), *folders]))
    return {**(envs[0] or {}), **({"PYTHONPATH": path} if path else {})}


@cache
def _standard_folders() -> set[str]:
    library = sysconfig.get_path("stdlib")
    return {library, os.path.join(library, "lib-dynload"), *site.getsitepackages(), site.getusersitepackages()}


def _is_guarded(file: str, line: int) -> bool:
    return any(line in lines for lines in _guards(file))


@cache
def _guards(file: str) -> list[range]:
    """The lines under each `if` that asks about `__name__`."""
    with open(file, "rb") as source:
        tree = ast.parse(source.read())
    return [
        range(node.lineno, (node.body[-1].end_lineno or node.lineno) + 1)
        for node in ast.walk(tree)
        if isinstance(node, ast.If) and any(getattr(part, "id", "") == "__name__" for part in ast.walk(node.test))
    ]
