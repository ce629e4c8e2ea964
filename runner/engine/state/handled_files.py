"""Which version of each file a task or job has handled, so that none is skipped and none is handled twice."""

from collections.abc import Callable, Iterator
from math import inf
from typing import Literal

from runner.conditions.facts import Clause, FileMatch, Probe, ProbeResult, digest
from runner.engine.state.history import HistoryCache, HistoryView
from runner.engine.state.live import LiveRun, LiveTask
from runner.model.outcomes import outcome
from runner.model.records import FileUse, job_key
from runner.model.states import RUN_UNFINISHED

# A pattern that holds a date is a new one each day.
MAX_PATTERNS = 32

# Not a path. It marks that the files are due again only because one that came during their run was removed.
LATE_BATCH = ""

Record = dict[str, FileUse]
BUSY = ("taken", "shown")
Ending = Literal["handled", "failed", "released"]


class HandledFiles:
    """For one condition. `handled_until` says which files count as handled where nothing is on record yet."""

    def __init__(
        self,
        history: HistoryView,
        key: str,
        clause: Clause,
        run: int | None,
        handled_until: Callable[[Probe], float],
        *,
        is_trigger: bool,
    ) -> None:
        self.key = key  # of the summary in which they are kept
        self._history, self._clause, self._run, self._handled_until = history, clause, run, handled_until
        self._is_trigger = is_trigger
        self._unstored: dict[str, Record] = {}  # `stop_when` is about one attempt

    def unhandled(self, probe: Probe, finding: ProbeResult) -> list[FileMatch]:
        """A file that a run has taken stays new to that run, and to the job until the run has ended."""
        record = self._record(probe, finding)
        return [
            match
            for path, match in finding.files.items()
            if (use := record.get(path)) is None
            or use.version != match.version
            or use.stage == "failed"
            or (use.stage == "taken" if self._run is None else use.run == self._run and use.stage != "shown")
        ]

    def waiting(self, probe: Probe, finding: ProbeResult) -> tuple[list[FileMatch], list[FileMatch]]:
        """The settled files that no run has had, and those whose run failed."""
        record, new, failed = self._record(probe, finding), [], []
        for path, match in finding.files.items():
            if match.is_settled:
                if (use := record.get(path)) is None or use.version != match.version:
                    new.append(match)
                elif use.stage == "failed":
                    failed.append(match)
        return new, failed

    def review(self, history: HistoryCache, probe: Probe, finding: ProbeResult) -> None:
        """Keep what a look at the files has shown."""
        if finding.error is not None:
            return
        batches, record = _batches(self._records().get(self._name(probe)) or {}, finding), self._record(probe, finding)
        if self._is_trigger and (run := next((use.run for use in record.values() if use.stage in BUSY), None)):
            record |= dict.fromkeys(finding.files.keys() - record.keys(), FileUse("", "shown", run))
        self._store(history, self._name(probe), record)
        # A batch is taken from the files of all the patterns that started its run.
        for name, other in self._alike(f"{self._clause} {probe.kind} ").items() if batches else ():
            kept = {path: use for path, use in other.items() if use.first_run not in batches or use.stage in BUSY}
            self._store(history, name, kept)

    def take(self, history: HistoryCache, probe: Probe, finding: ProbeResult, run: int) -> int | None:
        """Give the settled files to a run. Returns an earlier run that failed with one of their paths."""
        if finding.error is not None:
            return None
        record, failed_in = self._record(probe, finding), None
        for path, match in finding.files.items():
            use = record.get(path) or FileUse("", "handled")
            if match.is_settled and use.stage == "failed" and use.run != run:
                failed_in = max(failed_in or 0, use.run)
            if match.is_settled and use.version != match.version:
                record[path] = FileUse(match.version, "taken", run, run)
            elif match.is_settled and use.stage == "failed":
                record[path] = use._replace(stage="taken", run=run)
            elif use.stage == "handled" and (self._is_trigger or not match.is_settled):
                record[path] = use._replace(stage="shown", run=run)
        self._store(history, self._name(probe), record)
        return failed_in

    def _record(self, probe: Probe, finding: ProbeResult) -> Record:
        """A copy of what is on record, less the files that have gone and those that a batch left."""
        stored, files = self._records().get(self._name(probe)), finding.files
        if stored is None:
            return self._first_record(probe, finding)
        batches, record = _batches(stored, finding), {}
        for path, use in stored.items():
            if use.stage in BUSY:
                record[path] = use
            elif path in files and (use.stage == "handled" or use.run not in batches):
                if use.stage != "handled" and self._is_own_change(use, files[path]):
                    use = use._replace(version=files[path].version)
                record[path] = use._replace(stage="handled") if use.stage == "left" else use
        if batches:
            is_late = not any(use.version for use in _removed(stored, finding))
        else:
            is_late = LATE_BATCH in stored and not any(use.stage == "left" for use in stored.values())
        return record | ({LATE_BATCH: FileUse("", "handled")} if is_late else {})

    def _is_own_change(self, use: FileUse, match: FileMatch) -> bool:
        """A run that only linked its file, say, or changed its mode, has delivered nothing."""
        if use.version == match.version or use.version.partition(".")[0] != match.version.partition(".")[0]:
            return False
        run = self._history.run(use.run)
        return run is not None and match.arrived <= (run.ended or inf)

    def _first_record(self, probe: Probe, finding: ProbeResult) -> Record:
        """The pattern may be an edit of one under which some of its files were handled."""
        until, files = self._handled_until(probe), finding.files
        record = {path: FileUse(match.version, "handled") for path, match in files.items() if match.arrived < until}
        for other in self._alike(f"{self._clause} ").values():
            record |= {path: use for path, use in other.items() if path in files and use.stage == "handled"}
        return record

    def _records(self) -> dict[str, Record]:
        return self._unstored if self._clause == "stop_when" else self._history.summary(self.key).files or {}

    def _alike(self, prefix: str) -> dict[str, Record]:
        return {name: record for name, record in self._records().items() if name.startswith(prefix)}

    def _name(self, probe: Probe) -> str:
        return f"{self._clause} {probe.kind} {digest(probe.target)}"

    def _store(self, history: HistoryCache, name: str, record: Record) -> None:
        records = self._records()
        if self._clause == "stop_when":
            records[name] = record
        elif records.get(name) != record:
            others = [pair for pair in records.items() if pair[0] != name]
            history.change(self.key).files = dict([*others[1 - MAX_PATTERNS :], (name, record)])


def _batches(stored: Record, finding: ProbeResult) -> set[int]:
    """The runs that have ended and may have been taking a batch, since files went meanwhile. The rest are new again."""
    removed = _removed(stored, finding)
    # One that came during a run may have been the run's own temporary file, so that counts only once in a row.
    if not any(use.version or LATE_BATCH not in stored for use in removed):
        return set()
    return {use.run for use in stored.values() if use.stage in ("left", "failed")}


def _removed(stored: Record, finding: ProbeResult) -> list[FileUse]:
    return [use for path, use in stored.items() if use.stage != "handled" and path not in finding.files]


def conclude_files(history: HistoryCache, run: LiveRun) -> None:
    """Once a run has ended: the files that it took have been handled, have failed, or are new again."""
    if run.state in RUN_UNFINISHED:
        return
    for key, task in _carriers(run):
        records = history.summary(key).files or {}
        if any(_is_of(use, run) for record in records.values() for use in record.values()):
            ending = _ending(run, task)
            history.change(key).files = {name: _concluded(record, run, ending) for name, record in records.items()}


def _is_of(use: FileUse, run: LiveRun) -> bool:
    """A retry of any run of a streak of failures does the work of its files."""
    if use.stage == "failed" and run.cause not in ("hand", "backfill") and run.state == "success":
        return use.first_run <= run.id <= use.run
    return use.run == run.id and use.stage != "handled"


def _carriers(run: LiveRun) -> Iterator[tuple[str, LiveTask | None]]:
    """The summaries in which the run's conditions may have left files."""
    # The policy is named after the run's job, even where the task that names the job has been renamed.
    for job in [run.job_def, *(run.workflow_def.jobs if run.only is not None else ())]:
        if job.trigger or job.when or job.if_:
            yield job_key(job.name), None
    for task in run.tasks.values():
        if task.definition.when or task.definition.if_:
            yield task.key, task


def _ending(run: LiveRun, task: LiveTask | None) -> Ending:
    if task is None:
        # A run that the files started and that was cancelled or skipped must not start again at once.
        is_handled = run.state == "success" or (run.cause == "statement" and run.state != "failed")
    else:
        is_handled = task.state == "success" and not _failed_downstream(task)
    return "handled" if is_handled else "failed" if run.state == "failed" else "released"


def _failed_downstream(task: LiveTask) -> bool:
    queue, seen = list(task.followers), set(task.followers)
    for follower in queue:
        if outcome(follower.state, follower.definition) == "failure":
            return True
        queue += [each for each in follower.followers if each not in seen]
        seen.update(follower.followers)
    return False


def _concluded(record: Record, run: LiveRun, ending: Ending) -> Record:
    result = {}
    for path, use in record.items():
        if not _is_of(use, run):
            result[path] = use
        elif ending == "handled" or use.stage in ("shown", "left"):
            result[path] = use._replace(stage="left", run=run.id)
        elif ending == "failed":
            result[path] = use._replace(stage="failed")
    return result
