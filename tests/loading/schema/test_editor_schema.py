"""An editor, which reads YAML 1.2 and one file at a time, marks nothing that the loader accepts."""

import json
import random
import re
import textwrap

import pytest
import yaml
from jsonschema_rs import Draft202012Validator
from support import REPOSITORY

from runner.loading import schema_text
from runner.loading.compiler import compile_settings, compile_workflow

VALIDATORS = {kind: Draft202012Validator(json.loads(schema_text(kind))) for kind in ("workflow", "settings")}
CORE_SCHEMA = (
    (r"~|null|Null|NULL|", lambda text: None),
    (r"true|True|TRUE|false|False|FALSE", lambda text: text.lower() == "true"),
    (r"[-+]?[0-9]+", int),
    (r"0o[0-7]+|0x[0-9a-fA-F]+", lambda text: int(text, 0)),
    (r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", float),
    (r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)", lambda text: float(text.replace(".", ""))),
)
BASE = """
params: {a: {type: integer, default: 1}, b: {enum: [x, 1], default: x, pattern: '.*', description: d}, c: [1]}
description: d
tags: [a]
enabled: true
renamed_from: old
schedule: [{hours: 9, weekdays: mon, limit: 3, immediately: true, params: {a: 2}, except: [2027-12-24]}, '0 3 * * *']
timezone: UTC
catchup: all
overlap: queue
grace: 1h
max_parallel: 2
env: {A: 1}
secrets: [KEY]
notify: {to: ['json://h'], events: [late, failure], late: 1h}
defaults: {retry: {times: 2, delay: 1s, backoff: 1.5, exit_codes: [75]}, shell: [sh, -c], cwd: ., if: true}
tasks:
  '1': echo
  own: {run: x, schedule: {every: 1h, jitter: 1m}, wait: 1h, needs_previous: false, env_file: [e], queue: q}
  list: {run: [echo, 1], needs: ['1'], upon: all_done, retry: 1, timeout: 1h, priority: 1, allow_failure: true}
  call: {call: 'm:f', args: [1], python: python3, foreach: [1], max_parallel: 1, approval: Sure, output: secret}
  http: {http: {url: 'http://h', method: PUT, query: {a: 1}, headers: {A: b}, body: x, expect: [200]}, description: d}
"""
SETTINGS = """
{timezone: UTC, project: p, state: s, jobs: 2, pools: {db: 1}, retention: {age: 1d, runs: 5, size: 1GB},
 calendars: {a: US, b: {holidays: [US], weekend: sun, closed: [2027-12-24], open: 2027-12-25}},
 web: {address: 'localhost:1', hosts: [h]}, defaults: {retry: 1, pool: db}, env: {A: 1}, secrets: KEY}
"""
SPELLINGS = ["", "~", "null", "NULL", "true", "False", "yes", "OFF", "none", "0", "1", "+2", "08", "2027", "1.5", "1e3"]


def as_an_editor_reads(node):
    if isinstance(node, yaml.MappingNode):
        pairs = {key.value: as_an_editor_reads(value) for key, value in node.value}
        return pairs.pop("<<", {}) | pairs
    if isinstance(node, yaml.SequenceNode):
        return [as_an_editor_reads(item) for item in node.value]
    readers = (read for pattern, read in CORE_SCHEMA if not node.style and re.fullmatch(pattern, node.value))
    return next(readers, str)(node.value)


def marks(text, kind="workflow"):
    return [
        error.message
        for error in VALIDATORS[kind].iter_errors(as_an_editor_reads(yaml.compose(text, yaml.CSafeLoader)))
    ]


def is_accepted(text, kind="workflow"):
    if kind == "settings":
        compiled = compile_settings("/project/flowrun.yaml", text.encode())
    else:
        compiled = compile_workflow("/project/w.yaml", text.encode(), {}, lambda path: BASE.encode())
    return all(problem.severity != "error" for problem in compiled.problems)


def written(node):
    """YAML with each scalar in the style that it has."""
    if isinstance(node, yaml.MappingNode):
        return "{" + ", ".join(f"{written(key)}: {written(value)}" for key, value in node.value) + "}"
    if isinstance(node, yaml.SequenceNode):
        return "[" + ", ".join(map(written, node.value)) + "]"
    return json.dumps(node.value) if node.style else node.value


def places(node):
    """Each value below a node, as its holder and its index there."""
    if not isinstance(node, yaml.ScalarNode):
        for index, child in enumerate(node.value):
            yield node, index
            yield from places(child[1] if isinstance(child, tuple) else child)


def respellings(node):
    def scalar(text, style=None):
        return yaml.ScalarNode("", text, style=style)

    yield from map(scalar, SPELLINGS)
    yield from (yaml.SequenceNode("", []), yaml.MappingNode("", []), yaml.SequenceNode("", [node]))
    if isinstance(node, yaml.ScalarNode):
        yield from (scalar(node.value, '"'), scalar(node.value.upper(), node.style), scalar(node.value.title(), '"'))
    elif isinstance(node, yaml.SequenceNode):
        yield node.value[0]


def small_files():
    """Each line of BASE in a file of its own, with only what it needs."""
    top, tasks = BASE.split("tasks:\n")
    for line in top.strip().splitlines():
        params = "params: {a: 1}\n" if line.startswith("schedule") else ""
        yield pytest.param("workflow", f"{line}\n{params}tasks: {{t: x}}", id=line.split(":")[0])
    for line in tasks.splitlines()[1:]:
        yield pytest.param("workflow", f"tasks:\n  '1': echo\n{line}", id=line.split(":")[0].strip())
    yield pytest.param("settings", SETTINGS, id="settings")


@pytest.mark.parametrize(("kind", "text"), list(small_files()))
def test_no_accepted_spelling_of_any_value_is_marked(kind, text):
    root, accepted = yaml.compose(text), []
    assert is_accepted(text, kind)
    for holder, index in list(places(root)):
        child = holder.value[index]
        for other in respellings(child[1] if isinstance(child, tuple) else child):
            holder.value[index] = (child[0], other) if isinstance(child, tuple) else other
            if is_accepted(variant := written(root), kind):
                accepted.append(variant)
        holder.value[index] = child
    assert accepted and not "\n".join(variant for variant in accepted if marks(variant, kind))


def test_no_part_of_a_base_is_marked_in_a_file_that_extends_it():
    rng = random.Random(13)

    def part_of(node):
        if not isinstance(node, yaml.MappingNode):
            return node
        return yaml.MappingNode("", [(key, part_of(value)) for key, value in node.value if rng.random() < 0.6])

    base = yaml.compose(BASE + "extends: _base.yaml")
    for _ in range(100):
        part = part_of(base)
        part.value = [pair for pair in part.value if pair[0].value != "extends"] + base.value[-1:]
        text = written(part)
        assert is_accepted(text) and not marks(text), text


def examples():
    for file in sorted((REPOSITORY / "workflows").glob("*.yaml")):
        yield f"# {file.name}\n{file.read_text()}"
    for page in [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]:
        for mark, text in re.findall(r"(?ms)^```yaml ?(|workflow|task)\n(.*?)^```$", page.read_text()):
            task = "tasks:\n  t:\n" + textwrap.indent(text, "    ")
            yield {"": text, "workflow": text + "tasks: {t: x}", "task": task}[mark]


def test_no_example_is_marked():
    texts = list(examples())
    kinds = ["settings" if re.match(r"# (workflows/)?flowrun\.yaml", text) else "workflow" for text in texts]
    assert len(texts) > 20 and [text for text, kind in zip(texts, kinds, strict=True) if marks(text, kind)] == []


@pytest.mark.parametrize(
    "text",
    [
        "enabled: true",
        "tasks: {}",
        "tasks: {t: }",
        "tasks: {t: {run: }}",
        "tasks: {t: {run: x, retry: {delay: 1m}}}",
        "tasks: {t: {http: {method: PUT}}}",
        "tasks: {t: {run: x, retry: '-1'}}",
        "tasks: {t: {run: x, retry: yes}}",
        "tasks: {t: {run: x, upon: all}}",
        "tasks: {t: {run: x, shell: true}}",
        "{tasks: {t: x}, notify: {late: 1h}}",
        "{tasks: {t: x}, defaults: {retry: {delay: 1m}}}",
        "{tasks: {t: x}, enabled: maybe}",
        "{tasks: {t: x}, max_parallel: '0'}",
        "{tasks: {t: x}, schedule: {}}",
        "{extends: _base.yaml, tasks: {http: {http: [{method: PUT}]}}}",
        "{extends: _base.yaml, defaults: {retry: {dely: 1m}}}",
        "{extends: _base.yaml, catchup: sometimes}",
    ],
)
def test_a_mistake_is_marked(text):
    assert not is_accepted(text) and marks(text)
