"""Work that an HTTP request starts. None of it runs in the server: it goes to the scheduler or to a detached process.

That process is this module: `python -m runner.operations.commands.detached PROJECT STATE ORDER`.
"""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from typing import Any

from runner.conditions import as_text
from runner.model.errors import Argument, Command, FlowrunError, NotFoundError, Text
from runner.model.records import Order
from runner.model.text import nearest
from runner.operations.commands.backfill import carry_out_backfill, plan_backfill
from runner.operations.commands.control import writing
from runner.operations.commands.retry import carry_out_retry, reopening
from runner.operations.commands.run import RequestKey, RunOptions, queue_run
from runner.operations.project.redaction import redacted_errors
from runner.operations.project.workspace import Workspace
from runner.operations.queries.run_pages import stored_run
from runner.operations.queries.runs import show
from runner.operations.runtime.events import Event
from runner.operations.runtime.foreground import prepare_state
from runner.operations.views import RunView
from runner.operations.views.web_types import BackfillView
from runner.scheduler.liveness.lookup import abandoned
from runner.secrets.redactor import HIDDEN
from runner.store import orders
from runner.store.backends.base import StoreError as StoreError  # for the server, which may not import the store

START_TIMEOUT = 5.0
POLL_INTERVAL = 0.03
ORDER_LIFETIME = 300.0  # long enough for its process to wait for a rename, or to end an abandoned run
MAX_SLOTS_SHOWN = 200

# The operation that each kind of order becomes in a detached process. Each starts through `orders.taking`.
ORDER_OPERATIONS = {"retry": carry_out_retry, "backfill": carry_out_backfill}


def ignore_events(events: Sequence[Event]) -> None:
    """An observer that ignores events, since the response has all that the client needs."""


class DetachedCommands:
    """Starts a process for each order, which outlives this one.

    Make it before lowering the priority: on Linux that is each thread's own, so the one made here passes the normal
    priority on to tasks.
    """

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "flowrun-launcher")
        self._thread.submit(int).result()

    def submit(self, workspace: Workspace, order: Order) -> None:
        """Returns once the store shows the work, or after START_TIMEOUT. Raises if the order is refused."""
        prepare_state(workspace, ignore_events)
        with writing(workspace) as store:
            order_id = orders.add(store.database, order._replace(expires=store.database.now() + ORDER_LIFETIME))
        process = self._thread.submit(
            lambda: subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, workspace.root, workspace.state_dir, order_id],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=workspace.state_dir,  # where no name can be taken for a workflow's file
                start_new_session=True,
            )
        ).result()
        threading.Thread(target=process.wait, name="flowrun-reaper", daemon=True).start()
        deadline = time.monotonic() + START_TIMEOUT
        while (stored := _find(workspace, order_id)) and time.monotonic() < deadline:
            if stored.refusal:
                raise FlowrunError(_from_json(stored.refusal["message"]), _from_json(stored.refusal["hint"]))
            if process.returncode is not None:
                message = f"the process for this {order.kind} ended early, with status {process.returncode}"
                _refuse(workspace, order_id, FlowrunError(message, "send the request again"))
            time.sleep(POLL_INTERVAL)


def carry_out(workspace: Workspace, order_id: str) -> None:
    """Afterwards the order is gone or holds a refusal. Of several processes with one order, only one does the work."""
    if (order := _find(workspace, order_id)) is None:
        return
    try:
        with redacted_errors(workspace):
            ORDER_OPERATIONS[order.kind](workspace, order, ignore_events)
    except FlowrunError as error:
        _refuse(workspace, order_id, error)
    except OSError as error:
        _refuse(workspace, order_id, FlowrunError(str(error)))
    else:
        with writing(workspace) as store:  # It is still there if there was nothing to do.
            orders.remove(store.database, [order])


def _find(workspace: Workspace, order_id: str) -> Order | None:
    with workspace.reading() as store:
        return orders.find(store.database, order_id) if store else None


def _refuse(workspace: Workspace, order_id: str, error: FlowrunError) -> None:
    with writing(workspace) as store:
        orders.refuse(store.database, order_id, {"message": _to_json(error.message), "hint": _to_json(error.hint)})


def _to_json(part: object) -> object:
    """A `Text` keeps its parts, so that the server can still spell arguments and commands its own way."""
    return {"parts": list(map(_to_json, part.parts))} if isinstance(part, Text) else part


def _from_json(data: Any) -> Any:
    match data:
        case {"parts": parts}:
            return Text(*map(_from_json, parts))
        case [name, value]:
            return Argument(name, value)
        case [name, target, arguments]:
            return Command(name, target, list(map(_from_json, arguments)))
    return data


def start(workspace: Workspace, name: str, target: str, options: RunOptions, key: str | None) -> RunView:
    options = options._replace(params=_unmasked(workspace, name, dict(options.params)))
    if target.partition("/")[0] != name:
        names = [job.name for job in workspace.workflow(name).jobs]
        raise NotFoundError(f"'{name}' has no job '{target}'", nearest(target, names, "job"))
    digest = sha256(json.dumps([target, options], sort_keys=True).encode()).hexdigest()
    return queue_run(workspace, target, options, observer=ignore_events, key=RequestKey(key, digest) if key else None)


def _unmasked(workspace: Workspace, name: str, given: dict[str, Any]) -> dict[str, Any]:
    """The page knows a default or a choice that holds a secret only as it was shown, and sends that back."""
    workflow, meant = workspace.catalog.workflows.get(name), dict(given)
    for key, param in workflow.params.items() if workflow else ():
        if HIDDEN in (text := as_text(given.get(key))):
            shown = workspace.secrets.redactor().hide({"params": {key: param}})["params"][key]
            pairs = zip([shown.default, *shown.enum], [param.default, *param.enum], strict=True)
            matches = {as_text(value): value for masked, value in pairs if as_text(masked) == text}
            if len(matches) > 1:
                raise FlowrunError(f"several choices of {key!r} are shown alike", "give the value itself")
            meant[key] = next(iter(matches.values()), given[key])
    return meant


def retry(launcher: DetachedCommands, written: Workspace, run_id: str, first: str | None, *, latest: bool) -> RunView:
    with written.reading() as store:
        run = stored_run(store, run_id)
        assert store
        today = written.workflow(run.workflow) if latest else None
        if not abandoned(written.layout, store, run):  # The retry ends such a run first.
            reopening(store, run.id, first, today)
    launcher.submit(written, Order("retry", run.id, arguments={"start": first, "latest": latest}, author="web"))
    return show(written, str(run.id))


def backfill(
    launcher: DetachedCommands, written: Workspace, target: str, start: str, end: str, *, rerun: bool, dry_run: bool
) -> BackfillView:
    plan = plan_backfill(written, target, start, end, rerun=rerun)
    if started := bool(plan.slots) and not dry_run:
        arguments = {"target": target, "start": start, "end": end, "rerun": rerun}
        launcher.submit(written, Order("backfill", arguments=arguments, author="web"))
    shown = plan._replace(slots=plan.slots[:MAX_SLOTS_SHOWN])
    return {"count": len(plan.slots), "slots": shown.views(), "pruned": plan.pruned, "started": started}


if __name__ == "__main__":
    carry_out(Workspace(sys.argv[1], sys.argv[2]), sys.argv[3])
