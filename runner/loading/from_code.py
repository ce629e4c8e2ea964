"""Write a definition that was made in code as a file's content, so that it takes the same path as any other."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from runner.model.errors import FlowrunError

# JSON allows these as they are, where YAML refuses them or counts them as line breaks.
_UNPRINTABLE = "[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"


def stand_in_path(root: str, name: str) -> str:
    return os.path.join(root, "<" + re.sub("[/\0]", "_", name) + ">")


def as_content(name: str, definition: Mapping[str, Any]) -> bytes:
    """`definition` is plain data. Raises FlowrunError."""
    if definition.get("name", name) != name:
        raise FlowrunError(f"the definition of {name!r} has another 'name'", "remove it, or make the two the same")
    content = {"name": name, **definition}
    if isinstance(tasks := content.get("tasks"), dict):
        content["tasks"] = {key: _with_plain_approval(task) for key, task in tasks.items()}
    text = json.dumps(content, indent=2, ensure_ascii=False)
    text = re.sub(r"(?m): null(,?)$", r": \1", text)  # where text is expected, `null` would keep its spelling
    return re.sub(_UNPRINTABLE, lambda found: f"\\u{ord(found[0]):04x}", text).encode()


def _with_plain_approval(task: Any) -> Any:
    """None is written as nothing, and an `approval` with nothing after it is refused as a forgotten question."""
    return task | {"approval": False} if isinstance(task, dict) and task.get("approval", "") is None else task
