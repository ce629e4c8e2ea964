"""Make a task's process, or say in plain words why it cannot be made."""

import errno
import os
import resource

from .protocol import LINK_FD

_MACOS_OPEN_MAX = 10240
_REMOVE_AT_END_OF_INPUT = 'read -r line; rm -rf -- "$0"*'
_MAX_STRING = 128 * 1024  # Linux's limit for one argument or variable
_OWN_DESCRIPTORS = 19  # those that the supervisor holds, and a few for a log, the journal and a look at processes


class SessionStarter:
    """Starts a program in a session of its own, on any build of Python.

    A child inherits descriptors and limits, so the supervisor sets its own for the call. It has only one thread.
    """

    def __init__(self) -> None:
        self._task_limit = soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        # macOS calls its hard limit infinite, and it is not.
        self.max_descriptors = max(soft, _MACOS_OPEN_MAX) if hard == resource.RLIM_INFINITY else hard
        self._own_limit = (self.max_descriptors, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, self._own_limit)
        self._has_posix_setsid = True
        self._null = os.open(os.devnull, os.O_RDWR)
        self._reserved = os.pipe()

    def start(self, program: str, argv: list[str], env: dict[str, str], streams: dict[int, int]) -> int:
        """Returns the pid. `streams` gives the child's descriptors 0 to 3; a missing 0, 1 or 2 is /dev/null."""
        displaced = os.dup(LINK_FD) if LINK_FD in streams else None
        try:
            # File actions could not name a descriptor above the task's limit.
            for target, source in streams.items():
                os.dup2(source, target)
            resource.setrlimit(resource.RLIMIT_NOFILE, self._task_limit)
            if self._has_posix_setsid:
                try:
                    return os.posix_spawn(program, argv, env, setsid=True)
                except NotImplementedError:  # Built against an old C library, as conda-forge's and uv's Pythons are.
                    self._has_posix_setsid = False
            return self._start_with_subprocess(program, argv, env)
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, self._own_limit)
            for target in streams:
                if target != LINK_FD:
                    os.dup2(self._null, target)
            if displaced is not None:
                os.dup2(displaced, LINK_FD, inheritable=False)
                os.close(displaced)

    def _start_with_subprocess(self, program: str, argv: list[str], env: dict[str, str]) -> int:
        """It takes twice the processor time of `posix_spawn`, and its import triples the supervisor's start-up."""
        for descriptor in self._reserved:  # `subprocess` needs two that are below the task's limit.
            os.close(descriptor)
        try:
            import subprocess

            process = subprocess.Popen(argv, executable=program, env=env, close_fds=False, start_new_session=True)
        finally:
            self._reserved = os.pipe()
        process.returncode = 0  # Otherwise `subprocess` would collect the exit status, which is ours to collect.
        return process.pid


class Scripts:
    """Keeps the text of a command in a private file while its attempt lasts, for a program that takes a file.

    A file is read by its interpreter and never executed, so the temporary folder may be mounted noexec.
    """

    def __init__(self, sessions: SessionStarter) -> None:
        self._sessions = sessions
        self._prefix = ""
        self._folders: dict[str, str] = {}  # by attempt

    def write(self, attempt: str, text: bytes) -> str:
        import tempfile

        if not self._prefix:
            prefix = os.path.join(tempfile.gettempdir(), f"flowrun-{os.urandom(8).hex()}-")
            self._remove_at_exit(prefix)
            self._prefix = prefix
        # A folder of its own, since interpreters look for modules beside the script.
        parent, name = os.path.split(self._prefix)
        folder = self._folders[attempt] = tempfile.mkdtemp(prefix=name, dir=parent)
        with open(path := f"{folder}/script", "xb") as file:
            file.write(text)
        return path

    def remove(self, attempt: str) -> None:
        if folder := self._folders.pop(attempt, None):
            from shutil import rmtree

            rmtree(folder, ignore_errors=True)

    def _remove_at_exit(self, prefix: str) -> None:
        """By a process that waits on a pipe which only we hold, so that it acts even if we are killed."""
        reader, writer = os.pipe()
        try:
            environment = {"PATH": f"{os.defpath}:{os.environ.get('PATH', '')}"}
            self._sessions.start("/bin/sh", ["sh", "-c", _REMOVE_AT_END_OF_INPUT, prefix], environment, {0: reader})
        except OSError:
            os.close(writer)
            raise
        finally:
            os.close(reader)


class LaunchError(Exception):
    pass


class Spawner:
    def __init__(self) -> None:
        self._environment = dict(os.environ)
        self._environment.pop("", None)
        self._sessions = SessionStarter()
        self.scripts = Scripts(self._sessions)
        self.max_pipes = max(1, self._sessions.max_descriptors - _OWN_DESCRIPTORS)

    def spawn(
        self, argv: list[str], cwd: str, changes: dict[str, str | None], stdout: int = 0, link: int = 0
    ) -> tuple[int, int]:
        """The new process's pid, and the pipe that its output comes from.

        It may be given either a separate standard output, or a link as its descriptor 3.
        """
        env: dict[str, str] = {**self._environment, "PWD": cwd, **changes}  # type: ignore[dict-item]
        for name, value in changes.items():
            if value is None:
                del env[name]
        if "" in env:
            raise LaunchError("'' cannot be the name of an environment variable")
        if not argv or not argv[0]:
            raise LaunchError("the command is empty")
        try:
            os.chdir(cwd)
        except (OSError, ValueError) as error:
            raise LaunchError(explain_folder(error, cwd)) from None
        program = argv[0]
        try:
            if "/" not in program:
                program = _find(program, env.get("PATH", os.defpath))
            return self._spawn_with_pipe(program, argv, env, stdout, link)
        except ValueError as error:
            raise LaunchError(_explain_text(error, argv, env)) from None
        except OSError as error:
            raise LaunchError(_explain(error, program, argv, cwd, env)) from None
        finally:
            os.chdir("/")

    def discard(self, pipe: int) -> None:
        """Have the pipe read until its last writer closes it, by a process that outlives the supervisor."""
        os.set_blocking(pipe, True)
        cat = _find("cat", f"{os.defpath}:{self._environment.get('PATH', '')}")
        self._sessions.start(cat, ["cat"], {}, {0: pipe})

    def _spawn_with_pipe(
        self, program: str, argv: list[str], env: dict[str, str], stdout: int, link: int
    ) -> tuple[int, int]:
        reader, writer = os.pipe()
        streams = {1: stdout or writer, 2: writer}
        if link:
            streams[LINK_FD] = link
        try:
            pid = self._sessions.start(program, argv, env, streams)
        except BaseException:
            os.close(reader)
            raise
        finally:
            os.close(writer)
        os.set_blocking(reader, False)
        return pid, reader


def _find(program: str, search_path: str) -> str:
    paths = [f"{folder or '.'}/{program}" for folder in search_path.split(":")]
    for path in paths:
        if os.access(path, os.X_OK) and not os.path.isdir(path):
            return path
    for path in paths:
        if os.path.isfile(path):
            return path  # Not executable, which the attempt to run it will report.
    hint = f"; for the file in the working folder, write './{program}'" if os.path.isfile(program) else ""
    raise LaunchError(f"program {program!r} was not found on PATH{hint}")


def explain_folder(error: OSError | ValueError, cwd: str) -> str:
    if isinstance(error, FileNotFoundError):
        return f"the working folder {cwd!r} does not exist"
    if isinstance(error, OSError):
        return f"cannot enter the working folder {cwd!r}: {error.strerror}"
    return f"the working folder {cwd!r} has a NUL or another character that no path can hold"


def _explain_text(error: ValueError, argv: list[str], env: dict[str, str]) -> str:
    for name in env:
        if "=" in name or "\0" in name:
            return f"{name!r} cannot be the name of an environment variable"
    for what, text in _strings(argv, env):
        if "\0" in text:
            return f"{what} contains a NUL character, which cannot be passed to a program"
        if isinstance(error, UnicodeEncodeError) and error.object in text:
            return f"{what} contains a character that cannot be written in {error.encoding}"
    return f"cannot start {argv[0]!r}: {error}"


def _explain(error: OSError, program: str, argv: list[str], cwd: str, env: dict[str, str]) -> str:
    match error.errno:
        case errno.ENOENT if os.path.exists(program):
            return f"the interpreter that {program!r} needs was not found; check its #! line and its line endings"
        case errno.ENOENT | errno.ENOTDIR:
            return f"program {program!r} was not found" + ("" if os.path.isabs(program) else f" in {cwd!r}")
        case errno.EACCES if os.path.isdir(program):
            return f"{program!r} is a folder, not a program"
        case errno.EACCES:
            return f"program {program!r} is not executable (permission denied); try chmod +x"
        case errno.ENOEXEC:
            return f"{program!r} is not a program for this machine; a script needs a first line such as #!/bin/sh"
        case errno.E2BIG:
            size, what = max((len(os.fsencode(text)), what) for what, text in _strings(argv, env))
            if size >= _MAX_STRING:
                return f"{what} is too large to pass to a program ({size:,} bytes); put it in a file"
            return f"the command and its environment are too large together; the largest part is {what}"
    return f"cannot start {program!r}: {error.strerror}"


def _strings(argv: list[str], env: dict[str, str]) -> list[tuple[str, str]]:
    """Each string that the system is handed, with words for it that do not show its value."""
    arguments = [("the script or one of its arguments", argument) for argument in argv]
    return arguments + [(f"environment variable {name}", f"{name}={value}\n") for name, value in env.items()]
