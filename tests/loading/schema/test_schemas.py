"""The schemas, as editors and the two validators see them."""

import copy
import json
import random

import pytest
import yaml
from jsonschema import Draft202012Validator

from runner.loading import schema_text
from runner.loading.schema.convert import convert, quick_validator
from runner.loading.schema_files import load_schema, resolve
from runner.loading.yaml_tree.document import Document
from runner.loading.yaml_tree.parser import parse
from runner.loading.yaml_tree.source import Source

SAMPLES = {
    "workflow": """
        name: sales
        tags: nightly
        enabled: true
        schedule: ["0 2 * * *"]
        catchup: all
        grace: 3600
        max_parallel: 2
        env: {PORT: 8080, DEBUG: true, EMPTY: }
        defaults: {shell: bash, retry: 2}
        x-anything: [1]
        tasks:
          short: true
          join: {}
          long: {run: [sleep, 1], needs: short, upon: all_done, timeout: null, retry: {times: 1, exit_codes: 75}}
    """,
    "settings": "{timezone: UTC, state: /var/lib/x, jobs: 4, env: {A: 1}, defaults: {timeout: 1h, cwd: x}}",
}
ODD_TEXT = ["", " ", "\n", "A\n", "a/b", "a\0", "1A", "é", "٣", "\u00a0", "x-a", "x-\n", "all", "run", "times", "needs"]
ODD_VALUES = [*ODD_TEXT, None, True, 0, -1, 1, 1.0, 0.5, 256, 10**30, [], [""], ["a", 1], [[]], {}, {"times": 1}]


def parts(value):
    if isinstance(value, dict | list):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts(item)


@pytest.mark.parametrize("kind", SAMPLES)
def test_an_editor_accepts_what_people_write(kind):
    schema = json.loads(schema_text(kind))
    Draft202012Validator.check_schema(schema)
    Draft202012Validator(schema).validate(yaml.safe_load(SAMPLES[kind]))


@pytest.mark.parametrize("kind", SAMPLES)
def test_every_key_is_described_and_every_reference_is_inside(kind):
    schema = json.loads(schema_text(kind))
    for part in (part for part in parts(schema | {"then": None, "else": None}) if isinstance(part, dict)):
        assert part.get("$ref", "#").startswith("#")
        for key, definition in part.get("properties", {}).items():
            assert resolve(definition, schema).get("description"), key


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_two_validators_agree(kind):
    rng, verdicts = random.Random(2), set()
    validator, sample = Draft202012Validator(load_schema(kind)), yaml.safe_load(SAMPLES[kind])
    for _ in range(600):
        data = copy.deepcopy(sample)
        holder = rng.choice([part for part in parts(data) if part])
        place = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if isinstance(holder, dict) and rng.random() < 0.3:
            holder[rng.choice(ODD_TEXT)] = holder.pop(place)
        else:
            holder[place] = rng.choice(ODD_VALUES)
        verdict = validator.is_valid(data)
        assert quick_validator(kind).is_valid(data) == verdict, data
        verdicts.add(verdict)
    assert verdicts == {True, False}


def test_free_form_places_follow_yaml_1_2_but_never_respell_a_number():
    text = b"x-a: [1, -2, 1.5, True, ~, '1', NO, 1.10, 01234, +1, 1e3, 0x1F, .inf, 22:30, 2027-01-02, {a: null}]"
    source = Source("w.yaml", text)
    values = convert(Document(source, parse(source)), "workflow")["x-a"]
    assert values[:5] == [1, -2, 1.5, True, None] and values[-1] == {"a": None}
    assert values[5:-1] == ["1", "NO", "1.10", "01234", "+1", "1e3", "0x1F", ".inf", "22:30", "2027-01-02"]
