"""The warm Python host: it holds no user code, and forks one process for each call.

Any Python from 3.8 runs this file as a script, so it imports only the standard library. Descriptor 3 leads to the
supervisor, which sends a ticket with a call's socket and output pipe, and gets the ticket back with the exit code.
On its socket a call sends its pid, is sent its request, and replies with `=` and JSON or with `!` and an error.
A call's cost is mostly the pages that its process touches, so its usual path runs as little Python as it can.
"""

from __future__ import annotations

import sys

if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]  # This file's folder, whose modules must not hide anyone's.

import _imp
import _signal  # type: ignore[import-not-found]
import _socket
import atexit
import gc
import json
import marshal
import os
import select
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, SourceFileLoader

TYPE_CHECKING = False  # The less a host has loaded, the faster it forks.
if TYPE_CHECKING:
    from types import CodeType, ModuleType
    from typing import Any

LINK = 3
STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
LIBRARY_FOLDERS = ("/site-packages", "/dist-packages")
FILE_ENCODING = sys.getfilesystemencoding()
SHADOWS = ("", *EXTENSION_SUFFIXES)  # endings that an import prefers to .py
MAX_OFFER = 128 * 1024
MAX_PREPARED = 32
REHEARSALS = 20
CONVERTER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "results.py")
PROJECT = "flowrun_project"  # the working folder as a package, for a module whose own name is taken
WITHOUT_FINALIZER = frozenset((dict, list, tuple, set, type, type(os), type(len), type(lambda: 0)))
SCAN_JSON = json.JSONDecoder().scan_once  # type: ignore[attr-defined]

# By path: a source, its code, and an empty module for a fork to run that in.
prepared: dict[str, tuple[bytes, CodeType, ModuleType]] = {}


class CallError(Exception):
    """A failure that our own words explain."""


class NotKept(Exception):
    """Why the result of finished work cannot be kept."""


def serve() -> tuple[int, int | None]:
    """Fork on request. Returns only in a child, with the socket of its call and one to offer compiled code on."""
    link = _socket.socket(fileno=LINK)
    woken, waker = os.pipe()
    os.set_blocking(waker, False)
    _signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    poller = select.poll()
    poller.register(LINK, select.POLLIN)
    poller.register(woken, select.POLLIN)
    offered, offers = (end.detach() for end in _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_DGRAM))
    os.set_blocking(offers, False)
    poller.register(offered, select.POLLIN)
    tickets: dict[int, bytes] = {}
    room = _socket.CMSG_SPACE(8)
    while True:
        for descriptor, _ in poller.poll():
            if descriptor == woken:
                os.read(woken, 4096)
                report_exits(link, tickets)
                continue
            if descriptor == offered:
                prepare(*marshal.loads(os.read(offered, MAX_OFFER)))
                continue
            ticket, attached, _, _ = link.recvmsg(8, room)
            if not ticket:
                os._exit(0)
            line, output = memoryview(attached[0][2]).cast("i")
            try:
                pid = os.fork()
            except OSError as error:
                link.sendall(b"%b unborn %d\n" % (ticket.hex().encode(), error.errno or 0))
            else:
                if not pid:
                    os.setsid()
                    _signal.set_wakeup_fd(-1)
                    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
                    os.dup2(output, 1)
                    os.dup2(output, 2)
                    for inherited in (link.detach(), woken, waker, offered, output):
                        os.close(inherited)
                    return line, offers
                tickets[pid] = ticket
            os.close(line)
            os.close(output)


def report_exits(link: _socket.socket, tickets: dict[int, bytes]) -> None:
    reports = b""
    while tickets:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if not pid:
            break
        if pid in tickets:
            reports += b"%b ended %d\n" % (tickets.pop(pid).hex().encode(), status)
    link.sendall(reports)


def await_request(line: int) -> Any:
    """No user code runs before the supervisor has noted our pid, so no crash can leave it running unseen."""
    os.set_inheritable(line, False)
    os.write(line, os.getpid().to_bytes(8, "big"))
    received = os.read(line, 8)
    missing = int.from_bytes(received, "big")
    parts = []
    while received and missing:
        received = os.read(line, missing)
        missing -= len(received)
        parts.append(received)
    if not received:
        os._exit(1)
    return marshal.loads(b"".join(parts))


def perform(line: int, offers: int | None, libraries: dict[str, int], own: Any) -> int:
    target, arguments, truth, cwd, env, largest = await_request(line)
    pid = os.getpid()
    code = 0
    try:
        settle_in(cwd, env, libraries)
        if not own:
            sys.path.insert(0, cwd)
        sys.argv[:] = [target]
        args, kwargs = SCAN_JSON(arguments, 0)[0]
        result = (own or find(target, cwd, offers))(*args, **kwargs)
        if hasattr(type(result), "__await__"):
            result = run_async(result)
        reply = b"=" + encode(is_true(result) if truth else result, largest)
    except NotKept as cause:  # in the form that model/outputs.py reads
        reply = b'={"not kept":NaN,"cause":%b}' % ENCODER.encode(str(cause)).encode()
    except SystemExit:
        raise
    except BaseException as error:
        code, reply = 1, b"!" + explain(error).encode("utf-8", "backslashreplace")
    while reply and os.getpid() == pid:  # A process that the function forked may come back here too.
        reply = reply[os.write(line, reply) :]
    return code


def settle_in(cwd: str, env: dict[str, str], libraries: dict[str, int]) -> None:
    try:
        os.chdir(cwd)
    except OSError as error:
        raise CallError(f"cannot enter the working folder {cwd!r}: {error.strerror}") from None
    for name, value in env.items():
        try:
            key, data = name.encode(FILE_ENCODING, "surrogateescape"), value.encode(FILE_ENCODING, "surrogateescape")
            os.putenv(key, data)
            os.environ._data[key] = data  # type: ignore[attr-defined]
        except (OSError, ValueError):
            raise CallError(f"environment variable {name!r} has a character that cannot be passed on") from None
    for folder, stamp in libraries.items():
        if changed_at(folder) != stamp:  # Something has been installed, perhaps by way of a .pth file.
            __import__("site").addsitedir(folder)


def changed_at(folder: str) -> int:
    try:
        return os.stat(folder).st_mtime_ns
    except OSError:
        return 0


def prepare(name: str, path: str, source: bytes, code: CodeType) -> None:
    spec = ModuleSpec(name, SourceFileLoader(name, path), origin=path)
    spec.has_location = True
    if len(prepared) >= MAX_PREPARED:
        del prepared[next(iter(prepared))]
    prepared[path] = source, code, sys.modules["_frozen_importlib"].module_from_spec(spec)


def read_lone_source(stem: str) -> bytes | None:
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


def find_spec(name: str) -> ModuleSpec | None:
    specs = (finder.find_spec(name, None) for finder in sys.meta_path if hasattr(finder, "find_spec"))
    return next(filter(None, specs), None)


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


def is_module(stem: str) -> bool:
    return os.path.exists(f"{stem}.py") or os.path.exists(f"{stem}/__init__.py")


def is_built_in(package: str) -> bool:
    """Python takes these from itself, whatever is on the import path."""
    return package in sys.builtin_module_names or _imp.is_frozen(package) or package == "__main__"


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


def load(name: str, cwd: str, offers: int | None) -> ModuleType:
    """Import a module. A file in the working folder is read by every call, but compiled only when it has changed."""
    ready = False
    path = f"{cwd}/{name}.py"
    if offers is not None:
        try:
            source = read_lone_source(path[:-3]) if name.isidentifier() and name not in sys.modules else None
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
            sys.modules[PROJECT] = type(sys)(PROJECT)
            sys.modules[PROJECT].__path__ = [cwd]
            name = f"{PROJECT}.{name}"
        __import__(name)
    return sys.modules[name]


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


def run_async(awaitable: Any) -> Any:
    import asyncio

    async def wait() -> Any:
        return await awaitable

    return asyncio.run(wait())


def is_true(result: Any) -> bool:
    if hasattr(type(result), "__next__") or hasattr(type(result), "__anext__"):
        raise CallError("the function gave a generator or another iterator, which is always true; return True or False")
    return bool(result)


def plain_date(value: Any) -> Any:
    """Dates are common enough to be spared the loading of the converter."""
    if type(value).__module__ == "datetime" and hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError


ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=plain_date)


def encode(result: Any, largest: int) -> bytes:
    try:
        text = "null" if result is None else ENCODER.encode(result)
    except Exception:
        text = ""
    # Half of a character, as in a file name that is not UTF-8, becomes JSON's own escape.
    data = (text or convert(result, largest)).encode("utf-8", "backslashreplace")
    if len(data) > largest:
        raise too_large(largest)
    return data


def convert(result: Any, largest: int) -> str:
    module: dict[str, Any] = {"__name__": "results"}
    exec(SourceFileLoader("results", CONVERTER).get_code("results") or "", module)
    converter = module["Converter"](largest, ENCODER.encode, run_async)
    converted = converter.result(result)
    if converter.cause:
        raise NotKept(converter.cause)
    if converter.room < 0:
        raise too_large(largest)
    try:
        return ENCODER.encode(converted)
    except ValueError:
        raise NotKept("it holds too long a number") from None


def too_large(largest: int) -> NotKept:
    return NotKept(f"it is over the limit of {largest >> 20} MiB; write it to a file and pass on the path")


def describe(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def explain(error: BaseException) -> str:
    """Print the traceback, from the first of the user's frames, and return the cause, uncut so as to be masked."""
    ours = isinstance(error, CallError)
    cause = str(error) if ours else describe(error)
    shown = error.__cause__ if ours else error
    if shown is None:
        os.write(2, cause.encode("utf-8", "backslashreplace") + b"\n")
    else:
        frames = shown.__traceback__
        while frames and (
            frames.tb_frame.f_globals is globals()
            or frames.tb_frame.f_code.co_filename.startswith((STANDARD_LIBRARY + "asyncio/", CONVERTER))
        ):
            frames = frames.tb_next
        flush()
        sys.excepthook(type(shown), shown.with_traceback(frames), frames)
    return cause


def flush() -> bool:
    try:
        for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
            if stream is not None:
                stream.flush()
    except Exception:
        return False
    return True


def needs_shutdown(preloaded: int) -> bool:
    """Whether the interpreter's shutdown, which costs more than all the rest of a small call, has anything to do."""
    if "threading" in sys.modules or atexit._ncallbacks() > 0:
        return True
    newest_first = reversed(sys.modules.values())
    for _ in range(len(sys.modules) - preloaded):
        if not str(getattr(next(newest_first), "__file__", "")).endswith(".py"):
            return True
    kinds = set(map(type, gc.get_objects())) - WITHOUT_FINALIZER
    return bool(kinds) and any(hasattr(kind, "__del__") for kind in kinds)  # such as an open file


def read_sources_afresh() -> None:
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


def warm_up() -> None:
    """Do once what would otherwise be each call's first time."""
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    sys.stderr.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    compile("def function(): pass", "", "exec")
    for folder in [folder for folder, finder in sys.path_importer_cache.items() if finder is None]:
        del sys.path_importer_cache[folder]  # It may come to exist.
    os.chdir("/")
    gc.freeze()
    for _ in range(REHEARSALS):  # Fills the interpreter's caches, and binds the C functions that a call uses.
        settle_in("/", {"FLOWRUN_REHEARSAL": ""}, {})
        del os.environ["FLOWRUN_REHEARSAL"]
        read_lone_source(__file__[:-3])
        encode(SCAN_JSON("[[],{}]", 0)[0], MAX_OFFER)
        needs_shutdown(len(sys.modules))
        flush()
        os.dup2(1, 1)
        os.getpid().to_bytes(8, "big")
    gc.freeze()


def load_own(target: str) -> Any:
    """A function of flowrun's, which is then all that this host calls."""
    sys.path.append(__file__.rsplit("/", 4)[0])
    sys.modules["runner.execution.python_host.host"] = sys.modules[__name__]  # so that its CallError is ours
    module, _, name = target.partition(":")
    return getattr(__import__(module, fromlist=[name]), name)


def main() -> None:
    own = load_own(sys.argv[2]) if sys.argv[2:] else None
    read_sources_afresh()
    libraries = {folder: changed_at(folder) for folder in sys.path if folder.endswith(LIBRARY_FOLDERS)}
    preloaded = len(sys.modules)
    warm_up()
    line, offers = serve() if sys.argv[1] == "fork" else (LINK, None)
    code = perform(line, offers, libraries, own)
    if (own or not needs_shutdown(preloaded)) and flush():
        os._exit(code)
    sys.exit(code)


if __name__ == "__main__":
    main()
elif __name__ == "__mp_main__":  # a worker that `multiprocessing` spawned for a call
    read_sources_afresh()
