"""Write a starter project."""

import shutil
from pathlib import Path

from runner.model.errors import FlowrunError

FILES = Path(__file__).with_name("starter_files")


def write_starter(folder: str | None) -> list[str]:
    target = Path(folder or ("." if Path.cwd().name == "workflows" else "workflows"))
    sources = sorted(FILES.glob("*.yaml"))
    for source in sources:
        if (target / source.name).exists():
            raise FlowrunError(f"{target / source.name} exists already", "name another folder: flowrun init FOLDER")
    try:
        target.mkdir(parents=True, exist_ok=True)
        return [str(shutil.copyfile(source, target / source.name)) for source in sources]
    except OSError as error:
        raise FlowrunError(f"cannot write to {target}: {error.strerror}") from error
