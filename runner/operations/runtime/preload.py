"""Import what a long-lived command may need later, so that an upgrade on disk cannot mix two versions in it."""

import os
import pkgutil
import threading
from contextlib import suppress
from fnmatch import fnmatchcase
from importlib import import_module

DELAY = 1.0  # so that what is due at the start goes first
# These run in another process, or are fronts, which import their own parts when they start.
_NEVER_NEEDED = ("__main__", "api", "middleware", "web", "cli.commands", "execution.python_host")
_POSTGRES_ONLY = ("cluster", "*.cluster", "*postgres*")


def preload_soon() -> None:
    timer = threading.Timer(DELAY, preload)
    timer.daemon = True
    timer.start()


def preload(package: str = "runner") -> None:
    skipped = _NEVER_NEEDED + (() if os.environ.get("FLOWRUN_DATABASE") else _POSTGRES_ONLY)
    with suppress(ImportError):  # An extra may be missing, which is reported where it is needed.
        for module in pkgutil.iter_modules(getattr(import_module(package), "__path__", []), f"{package}."):
            if not any(fnmatchcase(module.name, f"runner.{pattern}") for pattern in skipped):
                preload(module.name)
