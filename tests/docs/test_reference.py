import runpy

from support import REPOSITORY

from runner.loading.schema_files import load_schema

SCRIPT = runpy.run_path(str(REPOSITORY / "docs/make_reference.py"))


def described_keys(part):
    if isinstance(part, dict):
        yield from part.get("properties", ())
        part = list(part.values())
    if isinstance(part, list):
        for item in part:
            yield from described_keys(item)


def test_the_page_is_current():
    assert SCRIPT["PAGE"].read_text() == SCRIPT["page"](), "run `make reference`"


def test_every_key_has_a_row():
    page = SCRIPT["page"]()
    keys = described_keys([load_schema("workflow"), load_schema("settings")])
    assert {key for key in keys if f"\n| `{key}` |" not in page} == set()
