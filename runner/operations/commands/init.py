"""Write a starter project."""

from pathlib import Path

from runner.loading import schema_text
from runner.model.errors import FlowrunError

FILES = Path(__file__).with_name("starter_files")


def write_starter(folder: str | None) -> list[str]:
    target = Path(folder or ("." if Path.cwd().name == "workflows" else "workflows"))
    contents = {target / source.name: source.read_bytes() for source in sorted(FILES.glob("*.yaml"))}
    for path in contents:
        if path.exists():
            raise FlowrunError(f"{path} exists already", "name another folder: flowrun init FOLDER")
    # Each file's first line points editors to one of these, which need no host to serve them.
    contents[target / ".workflow.schema.json"] = schema_text("workflow").encode()
    contents[target / ".settings.schema.json"] = schema_text("settings").encode()
    try:
        target.mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            path.write_bytes(content)
    except OSError as error:
        raise FlowrunError(f"cannot write to {target}: {error.strerror}") from error
    return [str(path) for path in contents]
