import json
import re

import jsonschema
import pytest
import yaml
from support import REPOSITORY


@pytest.mark.parametrize("name", ["hello.yaml", "flowrun.yaml"])
def test_a_starter_file_names_a_schema_beside_it_that_accepts_it(box, name):
    box.flowrun("init", "fresh")
    text = (box.root / "fresh" / name).read_text()
    schema = json.loads((box.root / "fresh" / re.match(r"# yaml-language-server: \$schema=(.+)", text)[1]).read_text())
    validator = jsonschema.Draft202012Validator(schema)
    assert validator.is_valid(yaml.safe_load(text))
    assert not validator.is_valid({**yaml.safe_load(text), "defaults": {"retry": "often"}})


def test_the_hook_of_the_docs_refuses_a_mistake(box):
    [hook] = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    assert f"id: {hook['id']}\n" in (REPOSITORY / "docs/files.md").read_text()
    _, *arguments = hook["entry"].split()
    box.write("load.yaml", "tasks: {load: {needs: fetch/, run: echo}}")
    box.flowrun(*arguments, status=2)
    box.write("fetch.yaml", "tasks: {fetch: echo}")
    box.flowrun(*arguments)
