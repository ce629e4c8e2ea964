"""Bring another scheduler's jobs in as a workflow."""

import os
import pwd
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from runner.crontab.commands import DEFAULT_PATH, ENV_FILES, PAM_CONFIGURATION, cron_environment
from runner.crontab.parser import Note, read_crontab
from runner.crontab.writer import workflow_text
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
    account, home = _account()
    crontab = read_crontab(content.decode("utf-8-sig", "surrogateescape"), account if system else None)
    files, notes = _system_files()
    uses_default_path = any(job.variables["PATH"] == DEFAULT_PATH for job in crontab.jobs)
    environment = cron_environment(account, home, files, uses_default_path=uses_default_path)
    notes += [Note(None, *warning) for warning in environment.warnings]
    is_usable = crontab.jobs or any(entry.is_foreign for entry in crontab.left_out)
    left_out = [entry.line for entry in crontab.left_out]
    workflow = workflow_text(crontab, environment) if is_usable else None
    return Imported(workflow, len(crontab.jobs), left_out, crontab.notes + (notes if crontab.jobs else []))


def _system_files() -> tuple[dict[str, str], list[Note]]:
    files, notes = {}, []
    for path in (PAM_CONFIGURATION, *ENV_FILES):
        try:
            with suppress(FileNotFoundError):
                files[path] = Path(path).read_bytes().decode(errors="replace")
        except OSError as error:
            message = f"what {path} sets for cron's jobs is not carried over: {error.strerror}"
            notes.append(Note(None, message, "add it under 'env'"))
    return files, notes


def _account() -> tuple[str, str]:
    """Its name and home folder."""
    try:
        entry = pwd.getpwuid(os.geteuid())
    except KeyError:
        return str(os.geteuid()), "/"
    return entry.pw_name, entry.pw_dir
