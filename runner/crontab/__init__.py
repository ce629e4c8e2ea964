"""Turn a crontab into the text of a workflow that behaves the same. May import timing, and does no I/O."""

from runner.crontab.parser import Crontab, Note, read_crontab
from runner.crontab.writer import workflow_text

__all__ = ["Crontab", "Note", "read_crontab", "workflow_text"]
