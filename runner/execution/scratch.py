"""The folder that a run's tasks share. That of a run which did not succeed is kept, to look into."""

import os
from contextlib import suppress

from runner.model.layout import Layout
from runner.model.records import Run


class Scratch:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._made: set[int] = set()

    def provide(self, run: Run) -> None:
        if run.id not in self._made:
            self._made.add(run.id)
            with suppress(OSError):  # a task that uses it fails with its own message, and others need not
                os.makedirs(self._layout.scratch(run.id), 0o700, exist_ok=True)

    def clear(self, run: Run) -> None:
        self._made.discard(run.id)
        path = self._layout.scratch(run.id)
        try:
            os.rmdir(path)
        except FileNotFoundError:
            pass
        except OSError:
            if run.state == "success":
                from shutil import rmtree
                from threading import Thread

                Thread(target=rmtree, args=[path, True]).start()
