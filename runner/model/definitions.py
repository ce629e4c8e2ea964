"""What the workflow files say, with every default resolved. Durations are seconds.

Named tuples, because they cost a fraction of a dataclass both to import and to build.
"""

from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any, Literal, NamedTuple

from runner.model.errors import Problem
from runner.timing import Schedule

MAX_QUEUE_BYTES = 40

Upon = Literal["all_success", "any_success", "all_failure", "any_failure", "all_done", "any_done", "none_failed"]
Overlap = Literal["skip", "queue", "allow", "replace"]
Catchup = Literal["latest", "all", "none"]


class Retry(NamedTuple):
    times: int = 0  # attempts after the first
    delay: float = 10.0
    backoff: float = 1.0
    max_delay: float | None = None
    exit_codes: Sequence[int] = ()  # empty: any failure


class Notify(NamedTuple):
    to: Sequence[str] = ()  # Apprise URLs, which may hold `${{ }}`
    events: Sequence[str] = ("failure", "recovery", "missed", "late")
    late: float | None = None


class Param(NamedTuple):
    type: str | None = None  # None: whatever its value is
    default: Any = None
    required: bool = False
    enum: Sequence[Any] = ()
    pattern: str | None = None
    minimum: float | None = None
    maximum: float | None = None
    description: str = ""
    is_condition: bool = False  # it has no type, and is a condition by itself somewhere in the workflow


class Variables(NamedTuple):
    """One level of the environment: its files, then its values."""

    files: Sequence[str] = ()  # relative to the workflow file's folder
    values: Mapping[str, str] = {}


class Task(NamedTuple):
    name: str
    description: str = ""
    run: str | Sequence[str] | None = None  # shell text, or a program and its arguments
    call: str | None = None  # module:function
    args: Any = None  # for `call`: a list or a mapping
    http: Sequence[Mapping[str, Any]] = ()  # requests, each with at least `url`
    workflow: str | None = None
    params: Mapping[str, Any] = {}  # for `workflow`
    output: Literal["text", "lines", "json", "secret"] | None = None
    foreach: Any = None  # a list, or a template that gives one
    max_parallel: int | None = None  # of its items
    pool: str | None = None
    priority: int = 0
    queue: str | None = None
    approval: str | None = None
    notify: Notify | None = None
    secrets: Sequence[str] = ()  # beside the workflow's
    env_file: Sequence[str] = ()  # relative to the workflow file's folder
    shell: Sequence[str] = ()  # empty: the default shell
    cwd: str = ""  # relative to the workflow file's folder
    env: Mapping[str, str] = {}  # over the workflow's
    needs: Sequence[str] = ()  # `task`, `workflow/task` or `workflow/`, each once
    upon: Upon = "all_success"
    retry: Retry = Retry()
    timeout: float | None = None
    allow_failure: bool = False
    needs_previous: bool = False
    when: str | None = None
    if_: str | None = None
    stop_when: str | None = None
    wait: float | None = None
    timezone: str | None = None  # for its conditions, where that is not its run's
    python: str | None = None  # the interpreter for its Python code, if not ours
    renamed_from: Sequence[str] = ()
    extra: Mapping[str, Any] = {}  # the keys that have no field here, such as those of a further action

    def get(self, key: str) -> Any:
        """The value of one of its action's keys."""
        return getattr(self, key) if key in TASK_FIELDS else self.extra.get(key)


TASK_FIELDS = frozenset(Task._fields) - {"extra"}


class Job(NamedTuple):
    """A rule and the tasks that it drives."""

    name: str  # `workflow`, or `workflow/task` for a task with its own schedule or trigger
    workflow: str
    tasks: Sequence[str]  # in dependency order
    rule: str | None = None  # Schedule.to_json()
    timezone: str = "UTC"
    overlap: Overlap = "skip"
    catchup: Catchup = "latest"
    grace: float | None = None
    trigger: str | None = None  # the condition that starts it, if it has no rule
    follows_needs: bool = False  # new outcomes of its head's needs start it
    when: str | None = None  # this and the next two apply to each run as a whole
    if_: str | None = None
    wait: float | None = None

    @property
    def head(self) -> str:
        """The task whose schedule or trigger starts it; empty for the workflow's own job."""
        return self.name.partition("/")[2]

    @property
    def schedule(self) -> Schedule | None:
        return Schedule.from_json(self.rule) if self.rule else None

    def due(self, slot: float) -> float:
        """When a slot's run starts: later by the rule's jitter, which is always the same for this job and slot."""
        jitter = Schedule.from_json(self.rule).member_at(slot).jitter if self.rule else 0.0
        if not jitter:
            return slot
        share = int.from_bytes(blake2b(f"{self.name!a} {slot:.0f}".encode(), digest_size=4).digest()) / 2**32
        step = 1.0 if jitter >= 10 else 0.001
        return slot + share * jitter // step * step


class Workflow(NamedTuple):
    name: str
    file: str  # absolute, with links left as typed
    tasks: Mapping[str, Task]  # in dependency order, else in the file's
    jobs: Sequence[Job]
    description: str = ""
    tags: Sequence[str] = ()
    enabled: bool = True
    timezone: str = "UTC"
    timeout: float | None = None
    max_parallel: int | None = None
    variables: Sequence[Variables] = ()  # the project's, then the workflow's
    secrets: Sequence[str] = ()  # the project's and the workflow's
    params: Mapping[str, Param] = {}
    pools: Mapping[str, int] = {}  # the sizes of those that it uses
    notify: Notify | None = None
    cwd: str = ""  # for its own conditions; its tasks have theirs
    calendars: Mapping[str, Any] = {}  # the project's
    links: Sequence[str] = ()  # the other workflows that it names
    renamed_from: Sequence[str] = ()

    def job(self, name: str) -> Job:
        """The job of that name. A run of the whole file has none of its own, and takes the first one's policies."""
        return next((job for job in self.jobs if job.name == name), None) or self.jobs[0]._replace(name=name)

    def renamed(self, name: str) -> "Workflow":
        """For a run that began under the workflow's former name."""
        jobs = [job._replace(name=name + job.name.removeprefix(self.name), workflow=name) for job in self.jobs]
        return self._replace(name=name, jobs=jobs)

    def notify_of(self, job: str) -> Notify | None:
        """Who is notified about a job's runs as a whole."""
        head = self.tasks.get(job.partition("/")[2])
        return (head and head.notify) or self.notify

    def secret_names(self) -> set[str]:
        return {*self.secrets, *(name for task in self.tasks.values() for name in task.secrets)}

    def as_one_job(self) -> Job:
        return self.jobs[0] if len(self.jobs) == 1 else self.job(self.name)

    def beyond_one_job(self) -> Sequence[str] | None:
        """All its tasks, unless they are simply those of its one job."""
        return None if len(self.jobs) == 1 else list(self.tasks)

    def has_unrelated_jobs(self) -> bool:
        """If so, a manual run must say which of them it means."""
        if len(self.jobs) < 2:
            return False
        job_of = {name: job.name for job in self.jobs for name in job.tasks}
        needs = ((name, need) for name, task in self.tasks.items() for need in task.needs)
        return all(job_of.get(need, job_of[name]) == job_of[name] for name, need in needs)

    def job_of(self, task: str) -> Job:
        return next(job for job in self.jobs if task in job.tasks)


def is_made_in_code(file: str) -> bool:
    """Such a workflow has `<name>` in the project's folder for its file."""
    return file.endswith(">") and file.rpartition("/")[2].startswith("<")


class Settings(NamedTuple):
    """The parts of `flowrun.yaml` that are not folded into each workflow."""

    timezone: str = "UTC"
    state: str | None = None  # absolute
    jobs: int = 32
    calendars: Mapping[str, Any] = {}
    retention: Mapping[str, Any] = {}
    web: Mapping[str, Any] = {}
    project: str | None = None  # the name under which several folders may share a state


class FileSecrets(NamedTuple):
    """What one file says about secrets, even if it has errors."""

    values: Sequence[str] = ()  # written out in it
    names: Sequence[str] = ()  # the variables that it declares as secrets
    env_files: Sequence[str] = ()  # where those may be set, if it has no definition that says so


class Catalog(NamedTuple):
    """A loaded project. A file with an error is in `problems` and not in `workflows`."""

    root: str
    settings: Settings
    workflows: Mapping[str, Workflow]
    problems: Sequence[Problem] = ()
    broken: Mapping[str, str] = {}  # file with an error -> its workflow's name, as far as that can be told
    secrets: Mapping[str, FileSecrets] = {}  # by file, where there are any
