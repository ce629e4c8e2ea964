"""Count SQLite's own steps, which unlike times are the same on every machine."""

import pytest

from runner.model.definitions import Job, Task, Workflow
from runner.model.records import Changes, Notification, Order, Run, TaskRun
from runner.model.state_paths import Layout
from runner.store import orders, outbox
from runner.store.connect import open_database
from runner.store.retention import protected
from runner.store.writer import Store

FLOW = Workflow("w", "/w.yaml", {"t": Task("t", run="true")}, [Job("w", "w", ["t"])])
QUESTIONS = {
    "run_at": lambda store: store.run_at("w", 1e9),
    "runs": lambda store: [store.runs(name, 5) for name in (None, "w", "w/t", "other")],
    "runs_of_slot": lambda store: store.runs_of_slot("w", 5.0),
    "last_started": lambda store: [store.last_started("w"), store.last_started("w", job_only=True)],
    "last_success": lambda store: store.last_success("w", "t", 1e9),
    "succeeded_after": lambda store: store.succeeded_after("w", store.last_real),
    "recent_durations": lambda store: store.recent_durations("w", 5),
    "unfinished": lambda store: store.unfinished(),
    "tasks": lambda store: [store.tasks(1), store.task(1, "t"), store.earlier_attempts(1), store.supervisors(1)],
    "pool_holders": lambda store: store.pool_holders(),
    "blocked_by": lambda store: store.blocked_by(1),
    "orders": lambda store: orders.waiting(store.database),
    "outbox": lambda store: outbox.due(store.database, 1e12, of_others_too=True),
    "in_use": protected.in_use,
    "kept": lambda store: protected.ProtectedRuns(store).includes(0, "w"),
}


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """Each has some successes, then as many skipped slots."""
    stores = []
    for count in (30, 1000):
        runs = [Run(n, "w", "w", "schedule", "UTC", n, n, state="skipped", ended=n) for n in range(1, 2 * count + 1)]
        for run in runs[:count]:
            run.state, run.started = "success", run.slot
        tasks = [TaskRun(run.id, "t", 0, "success") for run in runs[:count]]
        changes = Changes(dict.fromkeys(runs + tasks), {run.id: FLOW for run in runs}, orders=[Order("cancel", 1)])
        changes.notifications = [Notification(1, "success", 0, ["url"], "", [])]
        store = Store(open_database(Layout(str(tmp_path_factory.mktemp("state")))))
        with store.database.writing():
            store.save(changes, len(runs) + 1, 0)
        store.last_real = count
        stores.append(store)
    return stores


def steps(store, ask):
    ask(store)  # so that preparing is not counted
    counted = []
    store.database._connection.set_progress_handler(lambda: counted.append(1), 1)
    ask(store)
    return len(counted)


@pytest.mark.parametrize("ask", QUESTIONS.values(), ids=QUESTIONS)
def test_no_question_costs_more_as_history_grows(stores, ask):
    small, big = (steps(store, ask) for store in stores)
    assert 0 < big <= small * 1.2
