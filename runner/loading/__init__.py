"""Turn a folder of YAML files into the model, or into problems with their positions. May import model and timing.

Each file is compiled alone (`files`), and the result is cached; `project` then checks the files against each other.
Only a file that is not in the cache pays for importing yaml, the validators and networkx.
"""

from runner.loading.discovery import find_project
from runner.loading.project import load_project, load_settings
from runner.loading.schema_files import schema_text

__all__ = ["find_project", "load_project", "load_settings", "schema_text"]
