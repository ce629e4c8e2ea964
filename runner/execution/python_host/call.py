"""One call, in its own process. Its cost is mostly the pages that it touches, so it runs as little Python as it can.

On its socket a call sends its pid, is sent its request, and replies with `=` and JSON or with `!` and an error.
In place of `!`, `@120 ` says that no retry should start for 120 seconds.
"""

from __future__ import annotations

import atexit
import gc
import json
import marshal
import os
import sys

from runner.execution.python_host.errors import CallError, NotKept, RetryLater, explain, flush
from runner.execution.python_host.importer import find, read_unshadowed_source
from runner.execution.python_host.results import ENCODER, encode, run_async

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FILE_ENCODING = sys.getfilesystemencoding()
DECODER = json.JSONDecoder()
WARM_UP_ROUNDS = 20
WITHOUT_FINALIZER = frozenset((dict, list, tuple, set, type, type(os), type(len), type(lambda: 0)))


def perform(line: int, offers: int | None, libraries: dict[str, int], own: Any) -> int:
    target, arguments, truth, cwd, env, max_size = await_request(line)
    pid = os.getpid()
    code = 0
    try:
        set_up_process(cwd, env, libraries)
        if not own:
            sys.path.insert(0, cwd)
        sys.argv[:] = [target]
        args, kwargs = DECODER.raw_decode(arguments)[0]
        result = (own or find(target, cwd, offers))(*args, **kwargs)
        if hasattr(type(result), "__await__"):
            result = run_async(result)
        reply = b"=" + encode(is_true(result) if truth else result, max_size)
    except NotKept as cause:  # in the form that model/outputs.py reads
        reply = b'={"not kept":NaN,"cause":%b}' % ENCODER.encode(str(cause)).encode()
    except SystemExit:
        raise
    except BaseException as error:
        kind = b"@%d " % error.seconds if isinstance(error, RetryLater) else b"!"
        code, reply = 1, kind + explain(error).encode("utf-8", "backslashreplace")
    while reply and os.getpid() == pid:  # A process that the function forked may come back here too.
        reply = reply[os.write(line, reply) :]
    return code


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


def set_up_process(cwd: str, env: dict[str, str], libraries: dict[str, int]) -> None:
    try:
        os.chdir(cwd)
    except OSError as error:
        raise CallError(f"cannot enter the working folder {cwd!r}: {error.strerror}") from None
    for name, value in env.items():
        try:
            # This does the work of `os.environ[name] = value`, and saves a run of small calls 1 to 4% of its time.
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


def is_true(result: Any) -> bool:
    if hasattr(type(result), "__next__") or hasattr(type(result), "__anext__"):
        raise CallError("the function gave a generator or another iterator, which is always true; return True or False")
    return bool(result)


def needs_shutdown(preloaded: int) -> bool:
    """Whether the interpreter's shutdown, which more than doubles the cost of a small call, has anything to do."""
    if "threading" in sys.modules or atexit._ncallbacks() > 0:
        return True
    newest_first = reversed(sys.modules.values())
    for _ in range(len(sys.modules) - preloaded):
        if not str(getattr(next(newest_first), "__file__", "")).endswith(".py"):
            return True
    kinds = set(map(type, gc.get_objects())) - WITHOUT_FINALIZER
    return bool(kinds) and any(hasattr(kind, "__del__") for kind in kinds)  # such as an open file


def warm_up() -> None:
    """Take a call's steps in the host, so that no fork has to fill the interpreter's caches. It saves about 6%."""
    for _ in range(WARM_UP_ROUNDS):
        set_up_process("/", {"FLOWRUN_WARM_UP": ""}, {})
        del os.environ["FLOWRUN_WARM_UP"]
        read_unshadowed_source(os.path.splitext(__file__)[0])
        encode(DECODER.raw_decode("[[],{}]")[0], 100)
        needs_shutdown(len(sys.modules))
        flush()
        os.dup2(1, 1)
        os.getpid().to_bytes(8, "big")
