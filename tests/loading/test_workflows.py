"""What valid files mean."""

from datetime import datetime

import pytest

from runner.actions import is_join
from runner.loading import load_settings
from runner.model.definitions import Retry, Settings
from runner.model.errors import InvalidProjectError

TASK_KEYS = {
    "boolean-as-command": ("run: true", "run", "true"),
    "null-as-command": ("run: 'null'", "run", "null"),
    "arguments-keep-spelling": ("run: [echo, 1.10, 007, no, '', ~]", "run", ["echo", "1.10", "007", "no", "", "~"]),
    "one-need": ("needs: 2024", "needs", ["2024"]),
    "need-twice": ("needs: [on, 2024, on]", "needs", ["on", "2024"]),
    "no-needs": ("needs:", "needs", []),
    "choice-in-any-case": ("upon: All_Done", "upon", "all_done"),
    "yes": ("allow_failure: Yes", "allow_failure", True),
    "quoted-false": ("allow_failure: 'false'", "allow_failure", False),
    "seconds": ("timeout: 90", "timeout", 90),
    "duration": ("timeout: 1h30m", "timeout", 5400),
    "retry-count": ("retry: 08", "retry", Retry(times=8)),
    "retry-mapping": (
        "retry: {times: 2, delay: 0, backoff: 1.5, max_delay: 1m, exit_codes: 75}",
        "retry",
        Retry(2, 0, 1.5, 60, [75]),
    ),
    "bare-shell": ("shell: /bin/zsh", "shell", ["/bin/zsh", "-eo", "pipefail", "-c"]),
    "bare-python": ("shell: python3.12", "shell", ["python3.12", "-c"]),
    "shell-through-env": ("shell: /usr/bin/env bash", "shell", ["/usr/bin/env", "bash", "-eo", "pipefail", "-c"]),
    "shell-line": ("shell: psql -d 'my db' -c", "shell", ["psql", "-d", "my db", "-c"]),
    "shell-list-is-exact": ("shell: [python3]", "shell", ["python3"]),
    "other-interpreter": ("shell: Rscript", "shell", ["Rscript"]),
    "env-keeps-spelling": (
        "env: {A: 1.10, B: 01234, C: NO, D: 22:30, E: 2027-01-02, F: null, G: }",
        "env",
        {"A": "1.10", "B": "01234", "C": "NO", "D": "22:30", "E": "2027-01-02", "F": "null", "G": ""},
    ),
    "no-env": ("env:", "env", {}),
}


@pytest.mark.parametrize(("line", "field", "expected"), TASK_KEYS.values(), ids=TASK_KEYS)
def test_a_scalar_means_what_its_field_expects(folder, line, field, expected):
    workflow = folder.workflow(f"tasks:\n  on: x\n  2024: x\n  t:\n    {line}\n")
    assert getattr(workflow.tasks["t"], field) == expected


def test_a_file_is_one_job(folder):
    workflow = folder.workflow("""
        description: 2027
        tags: nightly
        enabled: no
        schedule: ["0 2 * * *", "30 14 * * *"]
        timezone: europe/berlin
        catchup: ALL
        grace: 1h
        timeout: 2h
        max_parallel: 3
        tasks: {done: {needs: work}, work: make, nothing: {}}
    """)
    assert (workflow.description, workflow.tags, workflow.enabled) == ("2027", ["nightly"], False)
    assert (workflow.timeout, workflow.max_parallel, workflow.tasks["work"].timeout) == (7200, 3, None)
    assert [is_join(task) for task in workflow.tasks.values()] == [False, True, True]
    (job,) = workflow.jobs
    assert (job.name, job.tasks, job.timezone) == ("w", ["work", "done", "nothing"], "Europe/Berlin")
    assert (job.catchup, job.overlap, job.grace) == ("all", "queue", 3600)
    assert job.schedule.next(datetime.fromisoformat("2027-01-01T12:00Z")).isoformat() == "2027-01-01T14:30:00+01:00"


def test_the_most_specific_level_wins(folder):
    folder.write(
        "flowrun.yaml",
        """
        timezone: Asia/Tokyo
        env: {A: project, B: project, C: project, D: project}
        defaults: {retry: 1, timeout: 1m, shell: sh, cwd: project, env: {B: project-defaults, C: project-defaults}}
        """,
    )
    workflow = folder.workflow("""
        env: {C: workflow, D: workflow}
        cwd: workflow
        defaults: {retry: 2, env: {D: defaults}}
        tasks:
          plain: x
          own: {run: x, retry: 0, timeout: null, cwd: ~/data, env: {A: task}}
    """)
    plain, own = workflow.tasks.values()
    assert workflow.timezone == "Asia/Tokyo"
    merged = {name: value for level in workflow.variables for name, value in level.values.items()}
    assert merged == {"A": "project", "B": "project-defaults", "C": "workflow", "D": "defaults"}
    assert (plain.retry.times, plain.timeout, plain.shell, plain.cwd) == (2, 60, ["sh", "-e", "-c"], "workflow")
    assert (own.retry.times, own.timeout, own.cwd, own.env) == (0, None, "~/data", {"A": "task"})


def test_anchors_and_merges(folder):
    tasks = folder.workflow("""
        x-slow: &slow {timeout: 1h, retry: 1}
        x-stubborn: &stubborn {retry: 9, run: &command make}
        tasks:
          a: {retry: 2, <<: *slow}
          b: {<<: [*slow, *stubborn]}
          "<<": *command
    """).tasks
    assert (tasks["a"].retry.times, tasks["a"].timeout) == (2, 3600)
    assert (tasks["b"].retry.times, tasks["b"].run, tasks["<<"].run) == (1, "make", "make")


def test_a_long_chain_written_backwards_is_put_in_order(folder):
    rows = "".join(f"  t{n}: {{needs: t{n - 1}}}\n" for n in range(2000, 0, -1))
    assert list(folder.workflow(f"tasks:\n{rows}  t0: x\n").tasks) == [f"t{n}" for n in range(2001)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_on_windows(folder, encoding):
    text = "tasks:\r\n  grüße:\r\n    run: |\r\n      echo café\r\n      true\r\n"
    assert folder.workflow(text.encode(encoding)).tasks["grüße"].run == "echo café\ntrue\n"
    (problem,) = folder.problems(f"{text}  é: {{needs: x}}\r\n".encode(encoding))
    assert (problem.line, problem.column, problem.source) == (6, 14, "  é: {needs: x}")


@pytest.mark.parametrize("text", [None, "", "# nothing yet\n"])
def test_settings_are_optional(folder, text):
    if text is not None:
        folder.write("flowrun.yaml", text)
    assert load_settings(str(folder.path)) == Settings()


def test_settings(folder):
    folder.write("flowrun.yaml", "timezone: asia/tokyo\njobs: 4\nstate: ../state\n")
    expected = Settings("Asia/Tokyo", str(folder.path.parent / "state"), 4)
    assert load_settings(str(folder.path)) == folder.load().settings == expected


def test_broken_settings_hide_no_mistake_in_a_workflow(folder):
    settings = folder.write("flowrun.yaml", "jobs: 0\n")
    workflow = folder.write("w.yaml", "tasks: {a: {needs: b}}\n")
    assert folder.load().broken == {str(settings): "", str(workflow): "w"}
    with pytest.raises(InvalidProjectError, match=r"flowrun\.yaml:1:7: 'jobs' must be at least 1"):
        load_settings(str(folder.path))
