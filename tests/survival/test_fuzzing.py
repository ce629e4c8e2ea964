"""Damaged input gives a result or a clear error. FUZZ_ROUNDS=100 tries a hundred times as much."""

import math
import os
import random
import re

import pytest

from runner.execution.launch.env_files import read_env_file
from runner.loading import load_project
from runner.model.launch import LaunchRefused
from runner.timing import RuleError, format_duration, iso, parse_duration, parse_time, parse_time_of_day

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 1))
pytestmark = pytest.mark.timeout(120 * ROUNDS)

ODDITIES = [
    *"\0\t\n\r \"'\\#$%&*+,-./:<=>?@[]`{|}~!09²٣é\u2028\ufeff😀",
    *("9" * 30, "9" * 5000, "1e999", "nan", "inf", "-1", "0.0001", "0000", "9999", "24", "60", "+23:59", "${", "${A}"),
]
YAML_VALUES = [
    *(
        "null",
        "[]",
        "{}",
        "''",
        "true",
        "0",
        "-1",
        "1.5",
        ".nan",
        ".inf",
        "1e999",
        "9" * 30,
        "9" * 5000,
        "[[]]",
        "[{}]",
    ),
    *("[null]", "{a: null}", "{[a]: b}", "*base", "&base x", "{<<: *base}", "{<<: 1}", "!!str x", '"\\0"', '"\\ud800"'),
    *("'${{ }}'", "'${{ item }}'", "'${{ outputs.load }}'", "w", "w/", "w/load", "/", "load", "w.yaml", "9999-12-31"),
]
WORKFLOW = """\
description: Nightly
tags: [a, b]
x-base: &base {timeout: 1h, priority: 3}
schedule: [{every: 2 days, at: "07:30", start: 2027-01-01, jitter: 5m, params: {region: us}}, "0 2 * * *"]
timezone: Europe/Berlin
catchup: all
grace: 1h
max_parallel: 4
params:
  region: eu
  size: {type: integer, default: 3, minimum: 1, maximum: 9, enum: [3, 4]}
  code: {type: string, default: ab, pattern: "[a-z]+"}
  day: {type: date, default: 2027-01-01}
env: {A: "${{ params.region }}"}
env_file: [.env]
secrets: [KEY]
defaults: {retry: 2}
notify: {to: ["json://localhost"], events: [failure], late: 30m}
tasks:
  extract:
    <<: *base
    run: [echo, "${{ run.date }}"]
    output: json
    cwd: sub
    retry: {times: 3, delay: 1s, backoff: 2, max_delay: 1m, exit_codes: [1]}
  load:
    needs: [extract]
    foreach: "${{ outputs.extract }}"
    call: etl.load:main
    args: {rows: "${{ item }}"}
    if: params.size > 1
  fetch:
    http: {url: "http://localhost/x", method: POST, query: {a: 1}, headers: {B: c}, json: {d: [1]}, expect: [200]}
    when: daily('06:00', '09:00') and file_exists('in/*')
    wait: 2h
    renamed_from: old
  report:
    needs: [load, fetch]
    upon: all_done
    schedule: {weekdays: mon, at: 3pm, except: [2027-12-24..2027-12-31]}
    shell: [sh, -c]
    approval: Sure?
    run: echo done
"""


def damage(text, chance):
    for _ in range(chance.randint(1, 3)):
        at, other = chance.randrange(len(text) + 1), chance.randrange(len(text) + 1)
        piece = chance.choice(["", text[other : other + chance.randrange(20)], *chance.sample(ODDITIES, 3)])
        text = text[:at] + piece + text[at + chance.choice([0, 0, 1, 2, 4]) :]
    return text


def damaged(samples, count):
    chance = random.Random(1)
    return (damage(chance.choice(samples), chance) for _ in range(count * ROUNDS))


def results(read, texts, refusal):
    """What was accepted. A crash names its input."""
    accepted = []
    for text in texts:
        try:
            accepted.append(read(text))
        except refusal as error:
            assert str(error)
        except Exception as error:
            error.add_note(f"input: {text!r}")
            raise
    assert accepted
    return accepted


def test_durations():
    texts = damaged(["90s", "1h30m", "2 days", "500ms", "1.5", "1 week 2 hours"], 3000)
    for seconds in results(parse_duration, texts, RuleError):
        assert math.isfinite(seconds)
        assert format_duration(seconds)


def test_times_of_day():
    texts = damaged(["22:30", "3pm", "17:30:15", "12:00 am", "noon"], 3000)
    assert all(0 <= second <= 86400 for second in results(parse_time_of_day, texts, RuleError))


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Kiritimati", "America/New_York"])
def test_times(zone):
    samples = ["2027-03-14T02:30", "2027-01-01 08:00:00.5+05:30", "0001-01-01", "9999-12-31T23:59:59Z", "now", "08:00"]
    for instant in results(lambda text: parse_time(text, zone, 1.8e9), damaged(samples, 2000), RuleError):
        assert iso(instant, zone)


def test_env_files(tmp_path):
    def read(text):
        (tmp_path / "env").write_text(text)
        return read_env_file(str(tmp_path / "env"), {"HOME": "/home"})

    sample = "# note\nA=1\nexport B=\"two\\n${A}\" # why\nC='${A}'\nD=${MISSING:-x}${HOME}\n"
    for values in results(read, damaged([sample], 1000), LaunchRefused):
        assert all(name and "=" not in name and "\0" not in name + value for name, value in values.items()), values


def test_an_env_file_that_doubles_itself_is_refused(tmp_path):
    (tmp_path / "env").write_text("A=x\n" + "A=${A}${A}\n" * 26)
    with pytest.raises(LaunchRefused, match="4 MiB"):
        read_env_file(str(tmp_path / "env"), {})


def with_another_value(chance):
    places = [
        match.span(1) for match in re.finditer(r"(?=: (\{[^{}\n]*\}|\[[^][\n]*\]|\"[^\"]*\"|[^][{},\n]+))", WORKFLOW)
    ]
    start, end = chance.choice(places)
    return WORKFLOW[:start] + chance.choice(YAML_VALUES) + WORKFLOW[end:]


@pytest.mark.parametrize("mutate", [with_another_value, lambda chance: damage(WORKFLOW, chance)], ids=["tree", "text"])
def test_workflow_files(tmp_path, mutate):
    def load(text):
        (tmp_path / "w.yaml").write_text(text)
        return load_project(str(tmp_path))

    assert not load(WORKFLOW).broken
    chance = random.Random(1)
    for catalog in results(load, (mutate(chance) for _ in range(100 * ROUNDS)), ()):
        errors = [problem for problem in catalog.problems if problem.severity == "error"]
        assert errors or catalog.workflows
        assert all(problem.message and problem.line for problem in errors), errors
