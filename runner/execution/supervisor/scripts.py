"""Keep the text of a command in a private file while its attempt lasts, for a program that takes a file."""

import os

from .sessions import SessionStarter

# The entry of an order's environment that holds the text. No variable can have this name.
SCRIPT_TEXT = "=script"
# What stands for the file's path in the order's arguments.
SCRIPT_PATH = "\0script"

_REMOVE_AT_END_OF_INPUT = 'read -r line; rm -rf -- "$0"*'


class Scripts:
    """A file is read by its interpreter and never executed, so the temporary folder may be mounted noexec."""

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
