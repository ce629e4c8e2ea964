"""Import the function that a call names, from the source as it is now.

A call that compiles a module sends the code to its host, so that later calls inherit it. Without that cache, a run of
small calls takes a third more processor time.
"""

from __future__ import annotations

import marshal
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, FrozenImporter, ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType

from runner.execution.python_host.errors import STANDARD_LIBRARY, CallError, describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LIBRARY_FOLDERS = ("/site-packages", "/dist-packages")
SHADOWS = ("", *EXTENSION_SUFFIXES)  # endings that an import prefers to .py
MAX_OFFER = 128 * 1024
MAX_PREPARED = 32
PROJECT = "flowrun_project"  # the working folder as a package, for a module whose own name is taken

# By path: a source, its code, and an empty module for a fork to run that in.
prepared: dict[str, tuple[bytes, CodeType, ModuleType]] = {}


def find(target: str, cwd: str, offers: int | None) -> Any:
    module, _, attributes = target.partition(":")
    if not module or not attributes:
        raise CallError(f"{target!r} does not name a function; write module:function")
    package = module.partition(".")[0]
    if package in sys.modules and is_module(f"{cwd}/{package}") and not is_built_in(package):
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]  # The user's module has the name of one that we loaded.
    try:
        found: Any = load(module, cwd, offers)
    except SystemExit as error:
        if error.code:
            raise
        hint = 'put what runs it as a script under `if __name__ == "__main__":`'
        raise CallError(f"{module!r} exited while it was imported, before {attributes} was called; {hint}") from error
    except Exception as error:
        missing = isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}.")
        where = f" (looked in {cwd!r} and the packages of {sys.executable})" if missing else ""
        raise CallError(f"cannot import {module!r}: {describe(error)}{where}") from error
    try:
        for name in attributes.split("."):
            found = getattr(found, name)
    except AttributeError as error:
        raise CallError(f"cannot find {target!r}: {error}") from error
    if not callable(found):
        raise CallError(f"{target!r} is not a function: its type is {type(found).__name__}")
    return found


def load(name: str, cwd: str, offers: int | None) -> ModuleType:
    """Import a module. A file in the working folder is read by every call, but compiled only when it has changed."""
    ready = False
    path = f"{cwd}/{name}.py"
    if offers is not None:
        try:
            source = read_unshadowed_source(path[:-3]) if name.isidentifier() and name not in sys.modules else None
            if source is not None:
                unchanged = path in prepared and prepared[path][0] == source
                ready = unchanged or compile_and_offer(name, path, source, offers)
        finally:
            os.close(offers)  # before any user code runs, so that none can reach a later call
    if ready:
        _, code, module = prepared[path]
        sys.modules[name] = module
        exec(code, module.__dict__)
    else:
        if is_hidden(name, cwd):
            sys.modules[PROJECT] = ModuleType(PROJECT)
            sys.modules[PROJECT].__path__ = [cwd]
            name = f"{PROJECT}.{name}"
        __import__(name)
    return sys.modules[name]


def is_module(stem: str) -> bool:
    return os.path.exists(f"{stem}.py") or os.path.exists(f"{stem}/__init__.py")


def is_built_in(package: str) -> bool:
    """Python takes these from itself, whatever is on the import path."""
    return package in sys.builtin_module_names or bool(FrozenImporter.find_spec(package)) or package == "__main__"


def is_hidden(name: str, cwd: str) -> bool:
    """Whether the working folder has this module, but an import would find another."""
    package = name.partition(".")[0]
    if not is_built_in(package):
        if name == package or is_module(f"{cwd}/{package}"):
            return False
        spec = find_spec(package)  # A folder without __init__.py gives way to any module of its name.
        if spec is None or not spec.has_location:
            return False
    return package == "__main__" or is_module(f"{cwd}/{name.replace('.', '/')}")


def find_spec(name: str) -> ModuleSpec | None:
    specs = (finder.find_spec(name, None) for finder in sys.meta_path if hasattr(finder, "find_spec"))
    return next(filter(None, specs), None)


def read_unshadowed_source(stem: str) -> bytes | None:
    """The text of a small `stem`.py, unless something beside it could be imported in its place."""
    for ending in SHADOWS:
        if os.access(stem + ending, os.F_OK):
            return None
    try:
        file = os.open(stem + ".py", os.O_RDONLY | os.O_NONBLOCK)
        try:
            source = os.read(file, MAX_OFFER)
            return None if os.read(file, 1) else source
        finally:
            os.close(file)
    except OSError:
        return None


def compile_and_offer(name: str, path: str, source: bytes, offers: int) -> bool:
    """Prepare the file, here and in the host, if an ordinary import would do no more than run it."""
    spec = find_spec(name)
    if spec is None or spec.origin != path or type(spec.loader) is not SourceFileLoader:
        return False
    offer = name, path, source, compile(source, path, "exec", dont_inherit=True)
    prepare(*offer)
    data = marshal.dumps(offer)
    try:
        if len(data) <= MAX_OFFER:
            os.write(offers, data)
    except OSError:
        pass  # The next call will compile it too.
    return True


def prepare(name: str, path: str, source: bytes, code: CodeType) -> None:
    spec = ModuleSpec(name, SourceFileLoader(name, path), origin=path)
    spec.has_location = True
    module = ModuleType(name)  # `importlib.util` would load `threading`, which makes every call shut down in full.
    vars(module).update(__spec__=spec, __loader__=spec.loader, __package__="", __file__=path, __cached__=spec.cached)
    if len(prepared) >= MAX_PREPARED:
        del prepared[next(iter(prepared))]
    prepared[path] = source, code, module


def disable_bytecode_cache() -> None:
    """A .pyc misses an edit of the same size within a second, and litters the checkout. Libraries keep theirs."""
    cached = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        path = self.path
        if path.startswith(STANDARD_LIBRARY) or any(f"{folder}/" in path for folder in LIBRARY_FOLDERS):
            return cached(self, fullname)
        return self.source_to_code(self.get_data(path), path)

    # Named as importlib's own, so that Python leaves it out of tracebacks as it does those.
    get_code.__code__ = get_code.__code__.replace(co_filename=cached.__code__.co_filename)
    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
