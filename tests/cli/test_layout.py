import subprocess
import sys

import pytest

from runner.cli.ansi import uncoloured
from runner.cli.app import COMMANDS, flowrun
from runner.cli.render.graphs import dot_lines, mermaid_lines
from runner.cli.render.plan import plan_lines
from runner.cli.render.timeline import name_by_slot
from runner.operations.plan.plan import plan
from runner.operations.plan.request import PlanRequest
from runner.operations.queries.status import graph


def planned(screen, workspace, days=1):
    view = plan(workspace, PlanRequest("2027-03-01T00:00Z", duration=days * 86400), with_tasks=False)
    return [uncoloured(line) for line in plan_lines(screen, view)]


def squeezed(lines):
    return [" ".join(line.split()) for line in lines]


def test_a_plan_shows_order_and_what_waits_on_what(terminal, workspace):
    text = "tasks: {a: x, b: x, c: {run: x, needs: [a, b]}, d: {run: x, needs: c, upon: any_failure}}"
    lines = squeezed(planned(terminal, workspace(w=text)))
    start = lines.index("1 ┬ a")
    assert lines[start : start + 4] == ["1 ┬ a", "└ b", "2 ─ c after a, b", "3 ─ d if c fails"]


def test_frequent_runs_and_like_days_are_folded(terminal, workspace):
    lines = squeezed(planned(terminal, workspace(w='schedule: "*/15 9-16 * * *"\ntasks: {a: x}'), days=7))
    assert lines[-2:] == ["Mon 1 Mar – Sun 7 Mar, each day", "09:00–16:45 w 32 runs · every 15m"]


def test_a_rule_in_another_zone_shows_its_own_time(terminal, workspace):
    daily = 'schedule: "0 7 * * *"\ntasks: {a: x}\n'
    lines = squeezed(planned(terminal, workspace(here=daily, there=daily + "timezone: Asia/Tokyo")))
    assert lines[-2:] == ["07:00 here", "22:00 there (Tue 07:00 in Asia/Tokyo)"]


@pytest.mark.parametrize("needs", ["[]", "t{}"], ids=["wide", "chain"])
def test_a_big_graph_is_summarised(terminal, workspace, needs):
    rows = "".join(f"  t{n + 1}: {{run: x, needs: {needs.format(n)}}}\n" for n in range(499))
    lines = planned(terminal, workspace(w="tasks:\n  t0: x\n" + rows))
    assert len(lines) < 25 and any("500 tasks" in line for line in lines)


def test_fifty_workflows_fit_the_width(terminal, workspace):
    text = 'schedule: "{} 3,9,20 1-20 jan-jun mon-fri"\ntimezone: America/Argentina/Buenos_Aires\ntasks: {{a: x}}'
    lines = planned(terminal, workspace(**{f"a-rather-long-name-{n}": text.format(n) for n in range(50)}))
    assert max(map(len, lines)) <= 80
    assert sum(line.startswith("a-rather-long-name-") for line in lines) == 50


def test_names_in_graphs_stay_labels(workspace):
    graphs = graph(workspace(w="""tasks: {'a"]<b>\\': x, end: {run: x, needs: ['a"]<b>\\']}}"""), None)
    assert {'w0t0["a#34;#93;#60;b#62;#92;"]', 'w0t1["end"]', "w0t0 --> w0t1"} <= set(squeezed(mermaid_lines(graphs)))
    assert {'w0t0 [label="a\\"]<b>\\\\"];', "w0t0 -> w0t1;"} <= set(squeezed(dot_lines(graphs)))


LINKED = {
    "a": "schedule: daily at 2:00\ntasks: {x: x, y: {needs: x, schedule: daily at 8:00, run: x}}",
    "b": "when: after_success('a/x')\ntasks: {z: {needs: a/, if: \"file_exists('f')\", needs_previous: true, run: x}}",
}


def test_graphs_draw_needs_and_conditions_across_workflows(workspace):
    project = workspace(**LINKED)
    whole, part = graph(project, None), graph(project, "b")
    assert {"w0t0 --> w0t1", "w0 --> w1t0", "w0t0 -.->|condition| w1t0"} <= set(squeezed(mermaid_lines(whole)))
    assert "w0 -> w1t0 [ltail=cluster_w0];" in squeezed(dot_lines(whole))
    assert {'x0(["a#47;"])', "x0 --> w0t0"} <= set(squeezed(mermaid_lines(part)))
    assert "x0 -> w0t0;" in squeezed(dot_lines(part))


def test_a_plan_shows_what_holds_a_task_back_and_what_is_assumed(terminal, workspace):
    assert {
        "assumed true file_exists('f')",
        "x: in another job",
        "after its own success in the previous slot",
        "if file_exists('f')",
    } <= set(squeezed(planned(terminal, workspace(**LINKED))))


def test_the_timeline_calls_a_run_by_its_slot(terminal, workspace):
    project = workspace(w="schedule: 0 1,2 * * *\ntasks: {t: x}")
    view = plan(project, PlanRequest("2027-03-01", takes=["w/t=90m"]), with_tasks=False, name_run=name_by_slot)
    lines = squeezed(map(uncoloured, plan_lines(terminal, view)))
    assert "02:00 w ○ skipped: the run of 01:00 was still running (overlap: skip)" in lines


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_examples(name, capsys):
    flowrun.main([name, "--help"], "flowrun", standalone_mode=False)
    assert f"flowrun {name}" in capsys.readouterr().out.partition("Examples:")[2]


@pytest.mark.parametrize("arguments", [["--help"], ["status"], ["run", "w"]], ids=" ".join)
def test_rich_is_not_imported_for_a_pipe(workspace, tmp_path, arguments):
    state = workspace(w="tasks: {é: echo é}").state_dir
    command = [sys.executable, "-X", "importtime", "-m", "runner", *arguments, "--state", state]
    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert " click\n" in imports and " rich\n" not in imports and "Traceback" not in imports
