"""Build an attempt's launch on a worker: from the run's stored definition, in the worker's own environment."""

import os
import time
from shutil import rmtree

from runner.engine import EngineView
from runner.execution.launch.environment import environment
from runner.execution.launch.launcher import Launcher
from runner.execution.scratch import Scratch, folders_set_aside
from runner.loading.project import placeholder_path
from runner.model.definitions import Workflow, is_made_in_code
from runner.model.launch import Launch, LaunchRefused
from runner.model.records import Run
from runner.model.state_paths import Layout
from runner.store.cluster import attempts
from runner.store.cluster.attempts import Assignment
from runner.store.project_paths import is_inside
from runner.store.reader import Reader
from runner.store.retention import files


class Checkout:
    """A worker's copy of the project."""

    def __init__(self, layout: Layout) -> None:
        self._root, self._layout = layout.project, layout
        self._launcher = Launcher(layout)

    def launch(self, store: Reader, run: Run, assignment: Assignment) -> Launch:
        """Raises LaunchRefused."""
        if (record := store.task(run.id, assignment.task)) is None:
            raise LaunchRefused("the task is no longer part of its run")
        workflow = self._definition(store, run)
        task = workflow.tasks[record.name.partition("/")[0]]
        job = workflow.job(run.job) if run.only is None else workflow.job_of(task.name)
        has_secrets = any(each.output == "secret" for each in workflow.tasks.values())
        secrets = attempts.secret_outputs(store.database, run.id) if has_secrets else []
        Scratch(self._layout).provide(run)  # afresh, since a run that we saw end may have been retried
        facts = EngineView(store, environment, time.time(), {workflow.name: workflow}).facts(workflow, job, run, record)
        return self._launcher.launch(workflow, run, task, record, facts, secrets)

    def clear_scratch(self, store: Reader) -> None:
        """No run ends on a worker, so it looks now and then for those that have ended or been pruned."""
        scratch = Scratch(self._layout)
        for folder in folders_set_aside(self._layout):
            rmtree(folder, ignore_errors=True)
        for name in filter(str.isdecimal, os.listdir(self._layout.scratches)):
            if (run := store.run(int(name))) is None:
                rmtree(self._layout.scratch(int(name)), ignore_errors=True)
            elif run.ended is not None and (
                not scratch.will_lose_files(run) or files.release_for_removal(store, [run], "scratch")
            ):
                scratch.clear(run)

    def _definition(self, store: Reader, run: Run) -> Workflow:
        workflow = store.definition(run.definition)
        if is_inside(workflow.file, self._root):
            return workflow
        if is_made_in_code(workflow.file):
            return workflow._replace(file=placeholder_path(self._root, workflow.name))
        raise LaunchRefused(
            f"the worker's checkout, {self._root}, has no {os.path.basename(workflow.file)}; bring it up to date"
        )
