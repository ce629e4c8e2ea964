"""What a number, `false` and `null` become under each key."""

import pytest

from runner import Project


def task(keys, above=""):
    return f"{above}\ntasks:\n  t: {{{keys}}}\n"


NUMBERS = {
    "0.50": 0.5,
    "9.90": 9.9,
    "1e-3": 0.001,
    "1e3": 1000.0,
    "2.5E+3": 2500.0,
    ".5": 0.5,
    "-.5": -0.5,
    "1.": 1.0,
    "+1.5": 1.5,
    "0": 0,
    "-0": 0,
    "0.0": 0.0,
    "-7": -7,
    "0.10000000000000001": 0.1,
    "1e100": 1e100,
    "123456789012345678901234567890": 123456789012345678901234567890,
}
TEXTS = ["01234", "-007", "00.5", "+0100", "+4915112345678", "1234e56", "1.2.3", "22:30", "2027-01-02", "2027_01"]
DOUBTFUL = ["+1", "1_000", "0x1F", "0o17", ".inf", "1e400", "1e-400", "1e-99999999999999999999", "9" * 700]
DOUBTFUL += ["0.12345678901234567890123", "9007199254740993.0"]


def passed_on(folder, written):
    """The value in `args` and deep in `json`, and the messages."""
    folder.write("w.yaml", f"tasks:\n  f: {{call: 'm:f', args: {written}}}\n  h:\n    http:\n      url: http://h\n"
                 f"      json: {{a: [{{b: {written}}}]}}\n")  # fmt: skip
    catalog = folder.load()
    tasks = catalog.workflows["w"].tasks
    return [tasks["f"].args[0], tasks["h"].http[0]["json"]["a"][0]["b"]], [each.message for each in catalog.problems]


@pytest.mark.parametrize(("written", "number"), NUMBERS.items())
def test_a_number_in_data_is_a_number(folder, written, number):
    assert repr(passed_on(folder, written)) == repr(([number, number], []))


@pytest.mark.parametrize("written", [*TEXTS, "'0.50'", '"1"', "'1_000'"])
def test_an_identifier_or_a_quoted_number_is_text(folder, written):
    assert passed_on(folder, written) == ([written.strip("'\"")] * 2, [])


@pytest.mark.parametrize("written", DOUBTFUL, ids=lambda text: text[:30])
def test_what_may_be_either_stays_as_written_with_a_warning(folder, written):
    values, messages = passed_on(folder, written)
    assert values == [written] * 2
    assert len(messages) == 2 and "passed as text" in messages[0]


def test_what_ends_up_as_text_keeps_its_spelling(folder):
    folder.write("child.yaml", "params: {v: x}\ntasks: {t: x}")
    workflow = folder.workflow("""
        params: {version: 3.10, rate: {type: number, default: 0.50}}
        tasks:
          t: {workflow: child, params: {v: 1.10}, foreach: [3.10, 1e3, {python: 3.10}, 2]}
    """)
    assert [param.default for param in workflow.params.values()] == ["3.10", 0.5]
    assert workflow.tasks["t"].params == {"v": "1.10"}
    assert workflow.tasks["t"].foreach == ["3.10", "1e3", {"python": "3.10"}, 2]


APPROVALS = {
    **dict.fromkeys(["false", "False", "no", "OFF", "null", "~", "none", "'false'", "0"]),
    **dict.fromkeys(["true", "yes", "On"], "Run t?"),
    "No backup yet. Go on": "No backup yet. Go on",
}


@pytest.mark.parametrize(("written", "question"), APPROVALS.items())
def test_approval_may_be_a_switch(folder, written, question):
    assert folder.workflow(task(f"run: x, approval: {written}")).tasks["t"].approval == question


@pytest.mark.parametrize("nothing", [False, None])
def test_a_task_made_in_python_runs_without_approval(tmp_path, nothing):
    (tmp_path / "project").mkdir()
    project = Project(tmp_path / "project", state=tmp_path / "state")
    project.add("w", {"tasks": {"t": {"run": "true", "approval": nothing, "cwd": None, "shell": None}}})
    assert project.run("w")["state"] == "success"


def test_null_lifts_a_default_folder_shell_and_interpreter(folder):
    workflow = folder.workflow("""
        defaults: {cwd: /tmp, shell: zsh, python: /usr/bin/python3}
        tasks:
          lifted: {run: x, cwd: null, shell: null, python: null}
          home: {run: x, cwd: ~}
    """)
    lifted = workflow.tasks["lifted"]
    assert (lifted.cwd, lifted.shell, lifted.python, workflow.tasks["home"].cwd) == (".", (), None, "~")


REFUSED = {
    "run: x, approval: ": "is empty",
    "run: x, shell: true": "write 'run' as a list",
    "run: x, shell: false": "write 'run' as a list",
    "run: x, shell: none": "write 'run' as a list",
    "run: x, cwd: false": "name of a folder",
    "run: x, pool: false": "null for no pool",
    "run: x, queue: False": "null for no queue",
    "run: x, env_file: true": "env_file: .env",
    "run: x, secrets: false": "list the variables",
    "run: x, foreach: false": "the one item",
    "run: x, foreach: null": "must be text or a list",
    "run: x, notify: false": "[] to send nothing",
    "run: x, notify: null": "[] to send nothing",
    "run: x, retry: false": "retry: 3",
    "run: x, needs: none": "for no needs",
    "run: x, if: null": "if: true",
    "run: null": "not null",
    "run: [~, x]": "not ~",
    "call: 'm:f', python: false": "own Python",
    "http: {url: 'http://h', method: null}": "not null",
}


@pytest.mark.parametrize(("keys", "words"), REFUSED.items())
def test_a_switch_where_there_is_none_is_refused(folder, keys, words):
    [problem] = folder.problems(task(keys))
    assert problem.severity == "error" and words in f"{problem.message} {problem.hint}"


@pytest.mark.parametrize("line", ["state: null", "state: false", "project: false"])
def test_a_setting_is_not_named_after_a_switch(folder, line):
    folder.write("flowrun.yaml", line)
    assert [problem.severity for problem in folder.problems("tasks: {t: x}")] == ["error"]


@pytest.mark.parametrize(
    "keys",
    [
        "run: x, queue: W",
        "run: x, foreach: W",
        "run: x, env: {X: N}",
        "http: {url: 'http://h', query: {x: N}}",
        "http: {url: 'http://h', headers: {X: N}}",
        "http: {url: 'http://h', body: N}",
    ],
)
def test_a_word_that_may_be_meant_gets_a_warning_unless_it_is_quoted(folder, keys):
    [problem] = folder.problems(task(keys.replace("W", "no").replace("N", "null")))
    assert problem.severity == "warning" and "in quotes" in problem.hint
    assert not folder.problems(task(keys.replace("W", "'no'").replace("N", "'null'")))
