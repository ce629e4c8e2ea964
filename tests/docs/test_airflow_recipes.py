"""What the page on Airflow says to write does what Airflow does."""

import json
import re
from datetime import datetime
from itertools import combinations_with_replacement, islice
from pathlib import Path

import pytest
import yaml

from runner.timing import Schedule

PAGE = (Path(__file__).parents[2] / "docs" / "from-airflow.md").read_text()
FAILURES = {"failed", "blocked"}
# Whether Airflow runs a task, given the set of the states of the tasks upstream.
TRIGGER_RULES = {
    "all_success": lambda states: states == {"success"},
    "all_failed": lambda states: states <= FAILURES,
    "all_done": lambda states: True,
    "one_success": lambda states: "success" in states,
    "one_failed": lambda states: bool(states & FAILURES),
    "one_done": lambda states: bool(states & {"success", "failed"}),
    "none_failed": lambda states: not states & FAILURES,
    "none_failed_min_one_success": lambda states: "success" in states and not states & FAILURES,
    "none_skipped": lambda states: "skipped" not in states,
    "all_skipped": lambda states: states == {"skipped"},
    "all_done_min_one_success": lambda states: "success" in states and "skipped" not in states,
}
UPSTREAM = {
    "success": {},
    "failed": {"run": "exit 1"},
    "skipped": {"if": "1 == 2"},
    "blocked": {"needs": "failed_a"},
}
# What croniter gives after noon on 1 January 2029.
CRONITER = {
    "0 2 */2 * 1": "01-03T02:00 01-05T02:00 01-07T02:00 01-08T02:00",
    "0 2 * * * 30": "01-02T02:00:30 01-03T02:00:30",
    "0 2 * * L5": "01-26T02:00 02-23T02:00",
    "0 2-2 * * *": "01-01T13:00 01-01T14:00",
    "@quarterly": "04-01T00:00 07-01T00:00",
}


def row(first):
    [line] = re.findall(rf"(?m)^\| `{re.escape(first)}` \|(.*)\|$", PAGE)
    return [cell.strip().strip("`") for cell in line.split("|")]


def states_after_a_run(box, text, status):
    (box.folder / "w.yaml").write_text(text)
    tasks = json.loads(box.flowrun("run", "w", "--json", status=status).stdout)["tasks"]
    return {task["name"]: task["state"] for task in tasks}


@pytest.mark.parametrize(("theirs", "expected"), CRONITER.items(), ids=CRONITER)
def test_schedules(theirs, expected):
    times = [datetime.fromisoformat(f"2029-{time}Z") for time in expected.split()]
    rule = row(theirs)[-1]
    schedule = Schedule.parse(yaml.safe_load(rule))
    assert list(islice(schedule.between(datetime(2029, 1, 1, 12), datetime(2030, 1, 1)), len(times))) == times
    assert schedule.warnings == []


def test_trigger_rules(box):
    tasks = {f"{state}_{side}": dict(keys) for state, keys in UPSTREAM.items() for side in "ab"}
    expected = {}
    for rule, runs in TRIGGER_RULES.items():
        upon, condition = row(rule)
        for a, b in combinations_with_replacement(UPSTREAM, 2):
            task = tasks[f"{rule}-{a}-{b}"] = {"needs": [f"{a}_a", f"{b}_b"], "upon": upon}
            if condition:
                task["if"] = re.sub(r"\.([ab])\b", r".{\1}_\1", yaml.safe_load(condition)).format(a=a, b=b)
            expected[f"{rule}-{a}-{b}"] = runs({a, b})
    states = states_after_a_run(box, json.dumps({"tasks": tasks}), status=1)
    assert {name: states[name] == "success" for name in expected} == expected


@pytest.mark.parametrize(
    ("code", "status", "expected"),
    [(0, 0, "success success success"), (99, 0, "success skipped skipped"), (3, 1, "failed blocked success")],
)
def test_exit_code_99(box, code, status, expected):
    for name, text in {"check": f"echo looking; exit {code}", "load": "", "report": ""}.items():
        (script := box.folder / f"{name}.sh").write_text(f"#!/bin/sh\n{text}\n")
        script.chmod(0o755)
    states = states_after_a_run(box, re.search(r"(?s)# skipping.yaml\n(.*?)```", PAGE)[1], status)
    assert [states[name] for name in ("check", "load", "report")] == expected.split()
