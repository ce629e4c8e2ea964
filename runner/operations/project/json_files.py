"""Small JSON files in a state folder, which no reader may see half written."""

import json
import os
from contextlib import suppress
from typing import Any


def read_json(path: str) -> Any:
    """None if the file is missing or damaged."""
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except (OSError, ValueError):
        return None


def write_json(path: str, value: object) -> None:
    draft = f"{path}.{os.urandom(6).hex()}"
    try:
        with open(draft, "w", encoding="utf-8") as file:
            json.dump(value, file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
