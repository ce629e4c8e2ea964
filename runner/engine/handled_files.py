"""Which version of each file a task or job has handled, so that none is passed over and none is handled twice."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

from runner.engine.live import LiveRun, LiveTask
from runner.engine.memory import Memory
from runner.engine.upon import outcome
from runner.model.records import job_key
from runner.model.states import RUN_UNFINISHED
from runner.statements import Clause, FileMatch, Finding, Probe
from runner.statements.facts import digest

# A pattern that holds a date is a new one each day.
MAX_PATTERNS = 32

# By the digest of a path: [version, run, stage]. The stages are:
#   taken    an unfinished run has it, and it was new to that run
#   retaken  an unfinished run has it, after it had failed
#   shown    an unfinished run can see it, though it was handled before, had not settled, or came later
#   failed   its run failed, and that was notified
#   joined   its run failed, but repeated the failure of another file, so nobody was told
#   left     its run has ended, and nobody has looked at the files since
#   handled
Record = dict[str, list[Any]]
TAKEN, FAILED, DONE = ("taken", "retaken"), ("failed", "joined"), ("left", "handled")
BUSY = (*TAKEN, "shown")
Ending = Literal["handled", "failed", "released"]


class HandledFiles:
    """For one statement. `handled_until` says which files count as handled where nothing is on record yet."""

    def __init__(
        self,
        memory: Memory,
        key: str,
        clause: Clause,
        run: int | None,
        handled_until: Callable[[Probe], float],
        *,
        is_trigger: bool,
    ) -> None:
        self.key = key  # of the summary in which they are kept
        self._memory, self._clause, self._run, self._handled_until = memory, clause, run, handled_until
        self._is_trigger = is_trigger
        self._unstored: dict[str, Record] = {}  # `stop_when` is about one attempt

    def unhandled(self, probe: Probe, finding: Finding) -> list[FileMatch]:
        """A file that a run has taken stays new to that run, and to the job until the run has ended."""
        record = self._record(probe, finding)
        return [
            match
            for path, match in finding.files.items()
            if (known := record.get(path)) is None
            or known[0] != match.version
            or known[2] in FAILED
            or (known[2] in TAKEN if self._run is None else known[1] == self._run and known[2] != "shown")
        ]

    def waiting(self, probe: Probe, finding: Finding) -> tuple[list[FileMatch], list[FileMatch]]:
        """The settled files that no run has had, and those whose run failed."""
        record, new, failed = self._record(probe, finding), [], []
        for path, match in finding.files.items():
            if match.is_settled:
                if (known := record.get(path)) is None or known[0] != match.version:
                    new.append(match)
                elif known[2] in FAILED:
                    failed.append(match)
        return new, failed

    def review(self, probe: Probe, finding: Finding) -> None:
        """Keep what a look at the files has shown."""
        if finding.error is not None:
            return
        batches, record = _batches(self._records().get(self._name(probe)) or {}, finding), self._record(probe, finding)
        if self._is_trigger and (run := next((run for _, run, stage in record.values() if stage in BUSY), None)):
            record |= {path: ["", run, "shown"] for path in finding.files.keys() - record.keys()}
        self._store(self._name(probe), record)
        # The run saw the files of the statement's other patterns too.
        for name, other in self._of_clause().items() if batches else ():
            self._store(name, {path: e for path, e in other.items() if e[1] not in batches or e[2] not in DONE})

    def take(self, probe: Probe, finding: Finding, run: int) -> int | None:
        """Give the settled files to a run. Returns an earlier run that failed with one of their paths."""
        if finding.error is not None:
            return None
        record, failed_in = self._record(probe, finding), None
        for path, match in finding.files.items():
            version, last_run, stage = record.get(path) or ("", None, None)
            if not match.is_settled:
                if stage in (None, "handled"):  # It stays new, but the run may take it as part of a batch.
                    record[path] = [version, run, "shown"]
                continue
            if stage == "failed" and last_run != run:
                failed_in = max(failed_in or 0, last_run or 0)
            if version != match.version or stage in FAILED:
                record[path] = [match.version, run, "retaken" if stage == "failed" else "taken"]
            elif stage == "handled" and self._is_trigger:
                record[path] = [match.version, run, "shown"]
        self._store(self._name(probe), record)
        return failed_in

    def _record(self, probe: Probe, finding: Finding) -> Record:
        """A copy of what is on record, less the files that have gone."""
        stored, files = self._records().get(self._name(probe)), finding.files
        if stored is None:
            return self._first_record(probe, finding)
        took_batch, record = bool(_batches(stored, finding)), {}
        for path, (version, run, stage) in stored.items():
            if stage in BUSY:
                record[path] = [version, run, stage]
            elif path in files and not (stage == "left" and took_batch):
                # A run that only linked its file, say, or changed its mode, has delivered nothing.
                is_own_change = stage in ("left", *FAILED) and _content(version) == _content(files[path].version)
                version = files[path].version if is_own_change else version
                record[path] = [version, run, "handled" if stage == "left" else stage]
        return record

    def _first_record(self, probe: Probe, finding: Finding) -> Record:
        """The pattern may be an edit of one under which some of its files were handled."""
        until, files = self._handled_until(probe), finding.files
        record = {path: [match.version, 0, "handled"] for path, match in files.items() if match.arrived < until}
        for other in self._of_clause().values():
            record |= {path: entry for path, entry in other.items() if path in files and entry[2] == "handled"}
        return record

    def _records(self) -> dict[str, Record]:
        return self._unstored if self._clause == "stop_when" else self._memory.summary(self.key).files or {}

    def _of_clause(self) -> dict[str, Record]:
        return {name: record for name, record in self._records().items() if name.startswith(f"{self._clause} ")}

    def _name(self, probe: Probe) -> str:
        return f"{self._clause} {probe.kind} {digest(probe.target)}"

    def _store(self, name: str, record: Record) -> None:
        records = self._records()
        if self._clause == "stop_when":
            records[name] = record
        elif records.get(name) != record:
            others = [pair for pair in records.items() if pair[0] != name]
            self._memory.change(self.key).files = dict([*others[1 - MAX_PATTERNS :], (name, record)])


def _batches(stored: Record, finding: Finding) -> set[int]:
    """The runs that have ended and may have been taking a batch, since files went meanwhile. The rest are new again."""
    if any(entry[2] in ("left", *BUSY) and path not in finding.files for path, entry in stored.items()):
        return {run for _, run, stage in stored.values() if stage == "left"}
    return set()


def _content(version: str) -> str:
    return version.partition(".")[0]


def conclude_files(memory: Memory, run: LiveRun) -> None:
    """Once a run has ended: the files that it took have been handled, have failed, or are new again."""
    if run.state in RUN_UNFINISHED:
        return
    for key, task in _carriers(run):
        records = memory.summary(key).files or {}
        entries = [entry for record in records.values() for entry in record.values()]
        if any(entry[1] == run.id and entry[2] != "handled" for entry in entries):
            ending = _ending(run, task)
            memory.change(key).files = {name: _concluded(record, run, ending) for name, record in records.items()}


def _carriers(run: LiveRun) -> Iterator[tuple[str, LiveTask | None]]:
    """The summaries in which the run's statements may have left files."""
    # The policy is named after the run's job, even where the task that heads that has been renamed.
    for job in [run.policy, *(run.flow.jobs if run.only is not None else ())]:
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
    for path, entry in record.items():
        version, its_run, stage = entry
        if its_run != run.id or stage == "handled":
            result[path] = entry
        elif ending == "handled" or stage in ("shown", "left"):
            result[path] = [version, run.id, "left"]
        elif ending == "failed":
            result[path] = [version, run.id, "joined" if run.repeats and stage in ("taken", "joined") else "failed"]
    return result
