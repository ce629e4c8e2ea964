"""The `flowrun` command: a thin front that may import only operations, model and timing.

`commands` parses arguments, `render` lays out answers, and `live` reports work as it happens.
"""

from runner.cli.app import main

__all__ = ["main"]
