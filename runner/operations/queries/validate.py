"""Check workflow files without running anything."""

from collections.abc import Sequence
from typing import NamedTuple

from runner.loading import schema_text
from runner.model.errors import Problem
from runner.operations.project.workspace import Workspace

__all__ = ["Validation", "schema_text", "validate"]


class Validation(NamedTuple):
    problems: list[Problem]
    workflows: int
    tasks: int


def validate(paths: Sequence[str]) -> Validation:
    problems: dict[Problem, None] = {}
    task_counts: dict[str, int] = {}
    for workspace in [Workspace(path) for path in paths] or [Workspace()]:
        problems |= dict.fromkeys(workspace.problems())
        task_counts |= {workflow.file: len(workflow.tasks) for workflow in workspace.chosen()}
        if not paths and not problems:
            workspace.require_workflows()
    return Validation(list(problems), len(task_counts), sum(task_counts.values()))
