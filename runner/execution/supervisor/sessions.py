"""Start a program in a session of its own, on any build of Python."""

import os
import resource

from .protocol import LINK_FD

_MACOS_OPEN_MAX = 10240


class SessionStarter:
    """A child takes its descriptors and limits from the parent.

    So the supervisor takes them on itself for the length of the call, which is safe since it has one thread.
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
