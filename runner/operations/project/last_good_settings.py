"""The last good `flowrun.yaml`, for when that file is broken or has been emptied."""

import os
from contextlib import suppress

from runner.loading.discovery import SETTINGS_FILE
from runner.model.definitions import Settings
from runner.operations.project.state_files import read_json, write_json
from runner.operations.project.state_folder import own_state


def is_blank(project: str) -> bool:
    """An editor, or git, leaves a file empty for a moment, and that must not move the state or lift retention."""
    with suppress(OSError):
        return os.path.getsize(os.path.join(project, SETTINGS_FILE)) == 0
    return False


def remember(project: str, state: str, settings: Settings) -> None:
    # Settings that move the state must be found without knowing where it is.
    paths = [_in_state(state), *([_beside_default(project)] if settings.state == state else [])]
    for path in paths:
        if _read(path) != settings:
            with suppress(OSError):
                os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
                write_json(path, settings._asdict())
    if settings.state is None:
        with suppress(OSError):
            os.unlink(_beside_default(project))


def recall(state: str) -> Settings | None:
    return _read(_in_state(state))


def recall_state(project: str) -> str | None:
    settings = _read(_beside_default(project))
    return settings.state if settings else None


def _in_state(state: str) -> str:
    return os.path.join(state, "last-settings.json")


def _beside_default(project: str) -> str:
    return f"{own_state(project)}.settings.json"


def _read(path: str) -> Settings | None:
    stored = read_json(path)
    return Settings(**{key: value for key, value in stored.items() if key in Settings._fields}) if stored else None
