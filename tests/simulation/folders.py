"""The folders that workflows watch: files arrive, are rewritten and are consumed, on the simulated clock."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from runner.conditions.facts import FileMatch, ProbeResult


@dataclass(eq=False)
class File:
    version: int
    arrived: float  # on the wall clock
    complete_at: float  # in elapsed time, as are the rest
    next_run: int
    is_noticeable: bool  # to `file_changed`, what was there before the first look may be old
    seen_by: set = field(default_factory=set)  # the runs with a process that began once it was complete


class Folders:
    """One for each workflow, under its name. It also stands in for the prober."""

    def __init__(self, time):
        self.time, self.files, self.deliveries = time, defaultdict(dict), Counter()
        self._looked_at, self._taking = set(), {}

    def deliver(self, folder, name, takes, next_run):
        self.deliveries[folder] += 1
        complete_at, is_noticeable = self.time.elapsed + takes, folder in self._looked_at
        self.files[folder][name] = File(self.deliveries[folder], self.time.time(), complete_at, next_run, is_noticeable)

    def look(self, probe, _cwd=None):
        self._looked_at.add(probe.target)
        waits = {name: self._wait(file, probe) for name, file in self.files[probe.target].items()}
        matches = {
            name: FileMatch(name, str(file.version), file.arrived, is_settled=waits[name] <= 0)
            for name, file in self.files[probe.target].items()
        }
        return ProbeResult(files=matches, settles_in=min(max([0, *waits.values()]), probe.settle) or None)

    def begin(self, process, batch):
        """A process sees the complete files, and takes that many of the oldest."""
        files = sorted(self.files[process.workflow].items(), key=lambda pair: pair[1].complete_at)
        complete = [(name, file) for name, file in files if file.complete_at <= self.time.elapsed]
        for _, file in complete:
            file.seen_by.add(process.run)
        self._taking[process] = complete[:batch]

    def end(self, process):
        files = self.files[process.workflow]
        for name, file in self._taking.pop(process):
            if process.fate.code == 0 and files.get(name) is file:
                del files[name]

    def _wait(self, file, probe):
        return file.complete_at + probe.settle - self.time.elapsed


class FakeProber:
    def __init__(self, folders, report):
        self._folders, self._report = folders, report

    def start(self, question, probe, _surroundings):
        self._report(question, self._folders.look(probe))

    def absorb(self, _item):
        return False
