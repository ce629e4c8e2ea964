"""Turn a folder of YAML files into the model, or into problems with their positions.

Each file is compiled alone (`compiler`), and the result is cached; `project` then checks the files against each other.
Only a file that is not in the cache pays for importing yaml, the validators and networkx.
"""

from typing import Literal

from runner.loading.discovery import find_project
from runner.loading.project import load_project, load_settings

__all__ = ["find_project", "load_project", "load_settings", "schema_text"]


def schema_text(kind: Literal["workflow", "settings"]) -> str:
    """The schema for editors, as one self-contained JSON document."""
    from runner.loading.schema.editor import editor_schema

    return editor_schema(kind)
