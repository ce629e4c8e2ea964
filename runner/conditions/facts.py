"""What a condition may ask about, and what it answers. Times are epoch seconds."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any, Literal, NamedTuple, Protocol

Clause = Literal["when", "if", "stop_when"]
# A clock check depends only on the time and on its own task's or job's runs, so its next change can be predicted.
Kind = Literal["clock", "history", "external", "value", "and", "or", "not"]


class Activity(NamedTuple):
    """What a task, a job or a workflow has done lately. For a workflow of several jobs, see each field."""

    started: float | None = None
    ended: float | None = None
    succeeded: float | None = None  # the time by which all its jobs had succeeded
    failed: float | None = None  # the latest failure of any job
    running: bool = False
    # Since the task or job that has the condition last started, or else was first seen.
    newly_succeeded: bool = False
    newly_failed: bool = False
    newly_done: bool = False


class Probe(NamedTuple):
    """What an external check asks the scheduler to find out."""

    kind: str  # the name of the check
    target: str  # the glob, command, URL or `module:function`
    arguments: str  # for `python`: [args, kwargs] as JSON
    poll: float
    timeout: float
    text: str  # the check as written, which holds no values and so no secrets
    settle: float = 0.0  # how long a file must be unchanged to count as complete
    is_about_files: bool = False
    needs_change: bool = False  # only files that changed count
    uses_process: bool = False


class FileMatch(NamedTuple):
    path: str
    version: str  # differs after any change; `chmod` or `ln` changes only the part after the dot
    arrived: float  # when this version came to be at its path, as far as file times tell
    is_settled: bool = True  # nothing is writing it


def digest(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=10).hexdigest()


class ProbeResult(NamedTuple):
    """A probe's answer. With an error, it is unknown."""

    holds: bool = False
    error: str | None = None
    files: Mapping[str, FileMatch] = {}  # for the file checks, by a digest of the path, which is safe to store
    settles_in: float | None = None  # when the newest of them will have been unchanged for long enough


class Facts(Protocol):
    @property
    def now(self) -> float: ...

    @property
    def timezone(self) -> str: ...

    @property
    def calendars(self) -> Mapping[str, Any]: ...

    @property
    def clause(self) -> Clause: ...

    def own(self) -> Activity:
        """Of the task or job that has the condition."""

    def activity(self, name: str) -> Activity:
        """Of `task`, `workflow/task` or `workflow/`. The caller evaluates again when that changes."""

    def finding(self, probe: Probe) -> ProbeResult | None:
        """None until the probe has answered."""

    def new_files(self, probe: Probe, finding: ProbeResult) -> Sequence[FileMatch]:
        """The files whose current version the task or job has not handled yet."""

    def value(self, root: str, key: str | None) -> Any:
        """`params.key`, `env.key`, `outputs.key`, `states.key`, `run.key` or `item`. LookupError says why not."""


class Answer(NamedTuple):
    value: bool | None  # None is unknown: a probe has not answered yet, or there was an error
    changes_at: float  # the first instant after now at which the clock alone could change it; inf if never
    probes: Sequence[Probe]  # those whose answer, or next answer, could change it
    error: str | None  # why it is unknown, unless it only awaits a probe's answer or a file's settling
    holdup: str  # unless it is true: the check or checks, as written, that are not true
    pending: bool = False  # it is unknown, and a probe's first answer may yet decide it, even despite an error

    @property
    def is_settling(self) -> bool:
        """It is unknown only because a file is still being written."""
        return self.value is None and not self.pending and self.error is None


class Explanation(NamedTuple):
    text: str  # a check as written, or "all of", "any of" or "not"
    value: bool | None
    note: str  # why, such as "it last started at 06:00 today"
    kind: Kind
    parts: Sequence["Explanation"] = ()


class Reference(NamedTuple):
    """A name that only the loader can check. The name of `item` is empty."""

    kind: str  # pipeline, activity, states, outputs, params, env, calendar, item or run
    name: str
