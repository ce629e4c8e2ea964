"""Write reference.md from the JSON Schemas."""

import json
import textwrap
from pathlib import Path

import yaml

from runner.loading.schema_files import forms, load_schema, resolve

PAGE = Path(__file__).with_name("reference.md")
HEAD = """\
<!-- Written by `make reference`. Edit schemas/ instead. -->

# File reference

Every key of a workflow file and of `flowrun.yaml`. Where a key can be set at several levels, the most specific one
wins, unless its row says otherwise. [Workflow files](files.md) says how values are read.
"""
# The title, the schema, and the keys that lead to the mapping; `*` is any name.
SECTIONS = [
    ("A workflow", "workflow", ""),
    ("A task", "workflow", "tasks.*"),
    ("`schedule` as a mapping", "workflow", "schedule"),
    ("A parameter as a mapping", "workflow", "params.*"),
    ("`retry` as a mapping", "workflow", "tasks.*.retry"),
    ("`http` as a mapping", "workflow", "tasks.*.http"),
    ("`notify` as a mapping", "workflow", "notify"),
    ("Settings in `flowrun.yaml`", "settings", ""),
    ("A calendar", "settings", "calendars.*"),
    ("`retention`", "settings", "retention"),
    ("`web`", "settings", "web"),
]


def page():
    parts = [HEAD]
    for title, kind, path in SECTIONS:
        root = load_schema(kind)
        parts.append(f"## {title}\n\n{table(mapping_at(path, root), root)}\n")
    shared = ", ".join(f"`{key}`" for key in sorted(mapping_at("defaults", load_schema("workflow"))["properties"]))
    defaults = textwrap.fill(f"In a workflow or in `flowrun.yaml`, it takes these keys of a task: {shared}.", 120)
    parts.append(f"## `defaults`\n\n{defaults}\n")
    return "\n".join(parts)


def mapping_at(path, root):
    mapping = root
    for key in filter(None, path.split(".")):
        part = mapping["additionalProperties"] if key == "*" else mapping["properties"][key]
        mapping = forms(part, root)["object"]
    return mapping


def table(mapping, root):
    keys = mapping["properties"] | {
        f"{pattern.removeprefix('^')}*": part for pattern, part in mapping.get("patternProperties", {}).items()
    }
    rows = [row(key, resolve(part, root), key in mapping.get("required", ()), root) for key, part in keys.items()]
    return "\n".join(["| Key | Meaning | Default | Example |", "|---|---|---|---|", *rows])


def row(key, part, is_required, root):
    meaning = part["description"]
    choices = forms(part, root).get("string", {}).get("enum", ())
    if any(f"`{choice}`" not in meaning for choice in choices):
        meaning += f" Values: {', '.join(map(code, choices))}."
    default = "required" if is_required else code(part["default"]) if "default" in part else ""
    example = code(part["examples"][0]) if "examples" in part else ""
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in (f"`{key}`", meaning, default, example)) + " |"


def code(value):
    """A value as one line of YAML."""
    text = yaml.safe_dump(value, default_flow_style=True, sort_keys=False, width=1000).removesuffix("...\n").strip()
    return f"`{json.dumps(value) if len(text.splitlines()) > 1 else text}`"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
