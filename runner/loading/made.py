"""Write a definition that was made in code as a file's content, so that it takes the same path as any other."""

import json
import os
import re
from collections.abc import Mapping
from datetime import date, time, timedelta
from typing import Any

from runner.model.errors import FlowrunError

# JSON allows these as they are, where YAML refuses them or counts them as line breaks.
_UNPRINTABLE = "[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"


def stand_in_path(root: str, name: str) -> str:
    return os.path.join(root, "<" + re.sub("[/\0]", "_", name) + ">")


def as_content(name: str, definition: Mapping[str, Any]) -> bytes:
    """Raises FlowrunError."""
    hint = "use what a workflow file could hold: text, numbers, booleans, lists and mappings"
    if not isinstance(definition, Mapping):
        raise FlowrunError(f"a definition must be a mapping, not of the type {type(definition).__name__}", hint)
    if definition.get("name", name) != name:
        raise FlowrunError(f"the definition of {name!r} has another 'name'", "remove it, or make the two the same")
    try:
        text = json.dumps({"name": name, **definition}, indent=2, ensure_ascii=False, allow_nan=False, default=_plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise FlowrunError(f"the definition of {name!r} is not plain data: {error}", hint) from None
    text = re.sub(r"(?m): null(,?)$", r": \1", text)  # where text is expected, `null` would keep its spelling
    return re.sub(_UNPRINTABLE, lambda found: f"\\u{ord(found[0]):04x}", text).encode()


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"it holds a value of the type {type(value).__name__}")
