"""Check workflow files without running anything."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypedDict

from runner.loading import schema_text
from runner.model.errors import Problem
from runner.operations.project.workspace import Workspace

__all__ = ["Validation", "ValidationView", "schema_text", "validate"]


class ValidationView(TypedDict):
    problems: list[dict[str, Any]]
    workflows: int
    tasks: int


class Validation(NamedTuple):
    problems: list[Problem]
    workflows: int
    tasks: int

    def view(self) -> ValidationView:
        return {
            "problems": [each._asdict() for each in self.problems],
            "workflows": self.workflows,
            "tasks": self.tasks,
        }


def validate(workspaces: Iterable[Workspace]) -> Validation:
    """A file that several of them cover counts once."""
    problems: dict[Problem, None] = {}
    task_counts: dict[tuple[str, str], int] = {}
    for workspace in workspaces:
        problems |= dict.fromkeys(workspace.problems())
        task_counts |= {(workflow.file, workflow.name): len(workflow.tasks) for workflow in workspace.chosen()}
    return Validation(list(problems), len(task_counts), sum(task_counts.values()))
