"""What a request may set going. Nothing runs in the server: work is left to the scheduler or to a command."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from typing import Any

from runner.conditions import as_text
from runner.model.errors import FlowrunError, NotFoundError
from runner.model.text import nearest
from runner.operations.commands.backfill import plan_backfill
from runner.operations.commands.retry import reopening
from runner.operations.commands.run import RequestKey, detach
from runner.operations.commands.run_request import RunOptions
from runner.operations.project.workspace import Workspace
from runner.operations.queries.run_pages import stored_run
from runner.operations.queries.runs import show
from runner.operations.runtime.events import Event
from runner.operations.views import RunView
from runner.operations.views.web_types import BackfillBody, BackfillView, RetryBody, StartBody
from runner.scheduler.liveness.lookup import abandoned
from runner.secrets.redactor import HIDDEN
from runner.store import reports
from runner.store.backends.base import StoreError as StoreError
from runner.store.reader import Reader

AWAITED_FOR = 5.0
LOOK_EVERY = 0.03
MAX_SLOTS_SHOWN = 200
LONGEST_COMPLAINT = 2000
BAD_INPUT = 2


def unheard(events: Sequence[Event]) -> None:
    """An observer for a request, whose answer says all there is to say."""


class DetachedCommands:
    """Starts flowrun commands that outlive this process.

    Make it before lowering the priority: on Linux that is each thread's own, so the one made here passes the normal
    priority on to tasks.
    """

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "flowrun-launcher")
        self._thread.submit(int).result()

    def launch(self, workspace: Workspace, words: Sequence[str], has_begun: Callable[[Reader], bool]) -> None:
        """Returns once the store shows the work, or after a while. Raises if the command refuses it."""
        command, *rest = words
        argv = [sys.executable, "-P", "-m", "runner", command, f"--dir={workspace.root}"]
        argv += [f"--state={workspace.state_dir}", *rest]
        with tempfile.TemporaryFile() as said:
            process = self._thread.submit(
                lambda: subprocess.Popen(
                    argv,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=said,
                    cwd=workspace.state_dir,  # where no name can be taken for a workflow's file
                    start_new_session=True,
                )
            ).result()
            threading.Thread(target=process.wait, name="flowrun-reaper", daemon=True).start()
            give_up = time.monotonic() + AWAITED_FOR
            while process.returncode is None and time.monotonic() < give_up:
                time.sleep(LOOK_EVERY)
                with workspace.reading() as store:
                    if store and has_begun(store):
                        return
            if process.returncode == BAD_INPUT:
                complaint = os.pread(said.fileno(), LONGEST_COMPLAINT, 0).decode(errors="replace")
                message, _, hint = complaint.rpartition("error: ")[2].partition("\nhint: ")
                raise FlowrunError(message.strip(), hint.strip())


def start(workspace: Workspace, name: str, body: StartBody, key: str | None) -> RunView:
    options = RunOptions(
        _as_meant(workspace, name, body.get("params", {})),
        body.get("tasks", []),
        body.get("slot"),
        body.get("all", False),
        body.get("force", False),
    )
    target = body.get("job", name)
    if target.partition("/")[0] != name:
        names = [job.name for job in workspace.workflow(name).jobs]
        raise NotFoundError(f"'{name}' has no job '{target}'", nearest(target, names, "job"))
    digest = sha256(json.dumps([target, options], sort_keys=True).encode()).hexdigest()
    return detach(workspace, target, options, observer=unheard, key=RequestKey(key, digest) if key else None)


def _as_meant(workspace: Workspace, name: str, given: dict[str, Any]) -> dict[str, Any]:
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


def retry(launcher: DetachedCommands, written: Workspace, run_id: str, body: RetryBody) -> RunView:
    first, latest = body.get("from"), body.get("latest", False)
    with written.reading() as store:
        run = stored_run(store, run_id)
        assert store
        today = written.workflow(run.workflow) if latest else None
        if not abandoned(written.layout, store, run):  # The command ends such a run first.
            reopening(store, run.id, first, today)
    options = ([] if first is None else [f"--from={first}"]) + (["--latest"] if latest else [])
    launcher.launch(
        written, ["retry", *options, str(run.id)], lambda store: stored_run(store, run_id).reopened != run.reopened
    )
    return show(written, str(run.id))


def backfill(launcher: DetachedCommands, written: Workspace, body: BackfillBody) -> BackfillView:
    rerun = body.get("rerun", False)
    plan = plan_backfill(written, body["name"], body["from"], body["to"], rerun=rerun)
    if started := bool(plan.slots) and not body.get("dry_run"):
        with written.reading() as store:
            known = store.counters().next_run if store else 0

        def has_begun(store: Reader) -> bool:
            newest = reports.runs_before(store, plan.workflow.name, None, None, 10)
            return any(run.id >= known and run.cause == "backfill" for run in newest)

        options = [f"--from={body['from']}", f"--to={body['to']}", *(["--rerun"] if rerun else [])]
        launcher.launch(written, ["backfill", *options, "--", body["name"]], has_begun)
    shown = plan._replace(slots=plan.slots[:MAX_SLOTS_SHOWN])
    return {"count": len(plan.slots), "slots": shown.views(), "pruned": plan.pruned, "started": started}
