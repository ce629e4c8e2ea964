import json

import pytest

from runner.cli.ansi import uncoloured
from runner.cli.render.plan import plan_lines
from runner.model.errors import FlowrunError
from runner.operations.plan.plan import plan
from runner.operations.plan.request import PlanRequest
from runner.operations.queries.status import graph

NIGHTLY = 'schedule: "0 2 * * *"\n'
ITEMS = NIGHTLY + "tasks: {each: {foreach: [a, b, c, d], max_parallel: 2, run: x}}"


def planned(project, **what_if):
    return plan(project, PlanRequest("2027-03-01T00:00Z", **what_if), with_tasks=True)


def test_what_only_a_real_run_knows_is_assumed(workspace):
    text = """tasks:
      find: {run: x, output: json}
      each: {needs: find, foreach: "${{ outputs.find }}", if: len(outputs.find) > 0, approval: go, run: x}
    """
    view = planned(workspace(w=NIGHTLY + text))
    [run] = view["runs"]
    assert run["state"] == "success" and len(run["tasks"][1]["items"]) == 1
    assumed = {each["term"] for each in view["assumed"]}
    assert assumed == {"w/each is approved at once", "w/each has one item", "len(outputs.find) > 0"}


@pytest.mark.parametrize(
    ("what_if", "seconds", "failed"),
    [
        pytest.param({"takes": ["w/each=10m"]}, 1200, [], id="each-item-takes"),
        pytest.param({"takes": ["w/each/3=10m"]}, 600, [], id="one-item-takes"),
        pytest.param({"fail": ["w/each"]}, 0, list("abcd"), id="all-fail"),
        pytest.param({"fail": ["w/each/1"]}, 0, ["b"], id="one-fails"),
    ],
)
def test_what_if_reaches_items(workspace, what_if, seconds, failed):
    [run] = planned(workspace(w=ITEMS), **what_if)["runs"]
    assert run["seconds"] == seconds
    assert [item["item"] for item in run["tasks"][0]["items"] if item["state"] == "failed"] == failed


def test_a_child_run_is_planned_with_its_parent(workspace):
    project = workspace(w=NIGHTLY + "tasks: {t: {workflow: child}}", child="tasks: {t: x}")
    parent, child = planned(project, takes=["child/t=30h"], duration=4 * 3600)["runs"]
    assert child["parent"] == parent["id"] and parent["seconds"] == 30 * 3600
    with pytest.raises(FlowrunError, match="nothing of its own"):
        planned(project, fail=["w/t"])


def test_credentials_are_not_shown(plain, workspace):
    text = """notify: {to: "json://me:s3cret@localhost/hook"}\ntasks:
      a: {http: "https://me:s3cret@example.com/find?key=s3cret"}
      b: {http: {url: "https://example.com/", method: POST, headers: {Authorization: s3cret}, query: {k: s3cret}}}
    """
    project = workspace(w=NIGHTLY + text)
    view = planned(project)
    shown = "\n".join(plan_lines(plain, view)) + json.dumps([view, graph(project, None)])
    assert "example.com/***" in shown and "s3cret" not in shown


def test_the_timeline_names_the_zone_of_the_rule_that_gave_the_slot(plain, workspace):
    view = planned(workspace(w="schedule: [{at: '07:00'}, {at: '18:00', timezone: Asia/Tokyo}]\ntasks: {t: x}"))
    assert "(18:00 in Asia/Tokyo)" in uncoloured("\n".join(plan_lines(plain, view)))
