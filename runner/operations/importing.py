"""Bring another scheduler's jobs in as a workflow."""

import os
import pwd
from typing import BinaryIO, NamedTuple

from runner.loading.crontab import Note, read_crontab, workflow_text
from runner.model.errors import FlowrunError

MAX_CRONTAB_BYTES = 2**20


class Imported(NamedTuple):
    workflow: str | None  # None if nothing is usable
    jobs: int
    left_out: list[int]
    notes: list[Note]


def import_crontab(stream: BinaryIO, system: bool) -> Imported:
    content = stream.read(MAX_CRONTAB_BYTES + 1)
    if len(content) > MAX_CRONTAB_BYTES:
        raise FlowrunError("the crontab is larger than 1 MiB", "split it, and import each part")
    if b"\0" in content:
        raise FlowrunError(
            "the crontab is not UTF-8 text: it holds NUL bytes", "if it is UTF-16, convert it with iconv"
        )
    if b"\r" in content and b"\n" not in content:
        raise FlowrunError("the crontab's lines end in carriage returns", "convert them with tr '\\r' '\\n'")
    crontab = read_crontab(content.decode("utf-8-sig", "surrogateescape"), _account() if system else None)
    is_usable = crontab.jobs or any(entry.is_foreign for entry in crontab.left_out)
    left_out = [entry.line for entry in crontab.left_out]
    return Imported(workflow_text(crontab) if is_usable else None, len(crontab.jobs), left_out, crontab.notes)


def _account() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())
