"""What a task gave, as the JSON text that is kept as its output."""

import json

from runner.model.definitions import Task


def read_output(task: Task, data: bytes) -> str | None:
    """Raises ValueError with the reason for which the task has failed."""
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        raise ValueError(f"its output is not UTF-8 text (at byte {error.start:,})") from None
    if task.run is None:  # Other actions give JSON.
        return None if text == "null" else text
    if task.output == "lines":
        return json.dumps([line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else [])
    if task.output != "json":
        return json.dumps(text.removesuffix("\n"))
    try:
        return json.dumps(json.loads(data), allow_nan=False, separators=(",", ":"))
    except (ValueError, RecursionError) as error:
        cause = (
            "it is nested too deeply" if isinstance(error, RecursionError) else error if text.strip() else "it is empty"
        )
        raise ValueError(f"its output is not JSON: {cause}") from None
