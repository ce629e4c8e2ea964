"""The file in a state folder that says which project it belongs to."""

import fcntl
import os
from collections.abc import Callable
from typing import NamedTuple

from runner.operations.project.json_files import read_json, write_json

_FILE = "project.json"
_FILE_OF_0_1 = "project-paths.json"  # every path that had written to the state, whichever project it led to


class ProjectRecord(NamedTuple):
    paths: list[str]  # that lead or have led to the project, with links left as typed
    sharing: list[str]  # other folders that gave the same `project` name
    gone: list[str]  # folders that no longer exist, to which stored runs may still refer
    identity: str | None = None  # of the project's folder, for a default state
    state: str | None = None  # where the state folder was; None until `paths` have been checked


def read_record(state: str) -> ProjectRecord:
    if stored := read_json(os.path.join(state, _FILE)):
        return ProjectRecord(**{key: value for key, value in stored.items() if key in ProjectRecord._fields})
    return ProjectRecord(read_json(os.path.join(state, _FILE_OF_0_1)) or [], [], [])


def update_record(state: str, change: Callable[[ProjectRecord], ProjectRecord]) -> ProjectRecord:
    """Returns the new record. Nothing is written if `change` leaves it as it is."""
    if change(record := read_record(state)) == record:
        return record
    lock = os.open(state, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        record = change(read_record(state))  # again, since another process may have come first
        write_json(os.path.join(state, _FILE), record._asdict())
    finally:
        os.close(lock)
    return record
