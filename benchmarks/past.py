"""Make a project with a long history, written straight into its state."""

import time
from contextlib import closing
from pathlib import Path

from runner.loading import load_project
from runner.model.definitions import Workflow
from runner.model.job_state import JobState
from runner.model.reasons import NO_REASON
from runner.model.records import Changes, Run, Summary, TaskRun, job_key, task_key
from runner.model.state_paths import Layout
from runner.operations.project.state_folder import prepare
from runner.store.connect import open_database
from runner.store.writer import Store

TASKS_A_RUN = 10
RECORDS_A_COMMIT = 20_000
SCHEDULE = "0 0 29 2 *"  # so that next to nothing falls due while it is measured


def make_past(
    project: Path, state: Path, *, workflows: int, task_runs: int, skipped: int = 0, ago: float = 0.0
) -> None:
    """Workflows `w0`, `w1`... take turns, a run a minute until `ago` seconds ago. Then `w0` skips `skipped` slots."""
    project.mkdir(parents=True, exist_ok=True)
    tasks = "".join(f"  t{number}: 'true'\n" for number in range(TASKS_A_RUN))
    for number in range(workflows):
        (project / f"w{number}.yaml").write_text(f'schedule: "{SCHEDULE}"\ntasks:\n{tasks}')
    flows = load_project(str(project)).workflows
    layout, now, real = Layout(str(state)), time.time(), task_runs // TASKS_A_RUN
    prepare(layout, str(project))
    last = real + skipped
    with closing(Store(open_database(layout))) as store:
        changes = Changes(jobs={name: JobState(name, now, now, []) for name in flows})
        for run_id in range(1, last + 1):
            flow = flows[f"w{(run_id - 1) % workflows if run_id <= real else 0}"]
            _add_run(changes, flow, run_id, (now - ago) // 60 * 60 - 60 * (1 + last - run_id), ran=run_id <= real)
            if len(changes.records) >= RECORDS_A_COMMIT or run_id == last:
                changes.at = now
                with store.database.writing():
                    store.save(changes, run_id + 1, run_id)
                changes = Changes()


def _add_run(changes: Changes, flow: Workflow, run_id: int, slot: float, *, ran: bool) -> None:
    run = Run(run_id, flow.name, flow.name, "schedule", "UTC", slot, slot, state="skipped", ended=slot + 1)
    changes.records[run], changes.definitions[run_id] = None, flow
    if not ran:
        return
    run.state, run.started = "success", slot
    for number, name in enumerate(flow.tasks):
        changes.records[TaskRun(run_id, name, number, "success", NO_REASON, 1, 0, slot, slot + 1)] = None
    for key in (job_key(flow.name), *(task_key(flow.name, name) for name in flow.tasks)):
        started, ended = (slot, run_id, run_id), (slot + 1, run_id, run_id)
        changes.summaries[key] = Summary(
            key, run_id, *started, *ended, "success", slot, slot + 1, run_id, success_slot=slot
        )
