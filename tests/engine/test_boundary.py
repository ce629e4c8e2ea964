"""Only the engine changes the engine."""

import ast
import sys
from pathlib import Path

import pytest
from fake_time import Rig
from simulation.life import simulate

import runner
from runner.engine import LiveRun, LiveTask, ScheduledJob
from runner.engine.state.live import Phase

SOURCE = Path(runner.__file__).parent


def _is_part_of_an_engine(node):
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
        if getattr(node, "id", None) == "engine" or getattr(node, "attr", None) == "engine":
            return True
    return False


def _breaches(code):
    return [
        ast.unparse(node)
        for node in ast.walk(ast.parse(code))
        if _is_part_of_an_engine(node)
        and (not isinstance(node.ctx, ast.Load) or getattr(node, "attr", "").startswith("_"))
    ]


@pytest.mark.parametrize("code", ["loop.engine.jobs = 1", "del engine.runs[1]", "print(self.engine._state)"])
def test_a_breach_is_recognised(code):
    assert _breaches(code)


def test_no_other_package_assigns_into_an_engine_or_reads_its_parts():
    texts = {path: path.read_text() for path in SOURCE.rglob("*.py") if SOURCE / "engine" not in path.parents}
    assert not {path: found for path, text in texts.items() if "engine" in text and (found := _breaches(text))}


def test_no_other_package_assigns_into_live_runs_tasks_or_jobs(box, monkeypatch):
    assignments = set()

    def record(self, name, value):
        assignments.add((sys._getframe(1).f_globals["__name__"], name))
        object.__setattr__(self, name, value)

    for kind in (LiveRun, LiveTask, ScheduledJob):
        monkeypatch.setattr(kind, "__setattr__", record)
    box.write("w.yaml", "schedule: hourly\ntasks: {t: {run: x, needs: other/t}}")
    box.write("other.yaml", "when: file_exists('f')\ntasks: {t: x}")
    assert runner.Project(box.folder).plan()["runs"]
    for seed in range(5):
        simulate(seed)
    assert ("runner.engine.state.state", "state") in assignments
    inside = ("runner.engine.", "runner.model.records")  # the latter for the records' own methods
    assert not {each for each in assignments if not each[0].startswith(inside)}


def test_a_task_cannot_skip_back_to_an_earlier_phase(box):
    task = Rig(box, "tasks: {t: x}").run_manually().tasks["t"]
    with pytest.raises(AssertionError, match="from ENDED to RUNNING"):
        task.enter(Phase.RUNNING)
