"""Every mistake gets its place, its line and a hint."""

import random

import pytest

from runner.loading import compiler
from runner.loading.yaml_tree import nodes


def task(line):
    """A file with this on line 3, from column 5."""
    return f"tasks:\n  a:\n    {line}\n"


def top(line):
    return f"{line}\ntasks: {{a: x}}\n"


ERRORS = {
    "typo": (task("timeuot: 5s"), 3, 5, "did you mean 'timeout'"),
    "command": (task("command: x"), 3, 5, "calls this 'run'"),
    "command-misspelt": (task("comand: x"), 3, 5, "calls this 'run'"),
    "depends-on-misspelt": (task("depend_on: x"), 3, 5, "calls this 'needs'"),
    "depends-on": (task("depends-on: x"), 3, 5, "calls this 'needs'"),
    "steps": ("steps: [x]\n", 1, 1, "calls this 'tasks'"),
    "cron": (top("cron: x"), 1, 1, "calls this 'schedule'"),
    "task-key-at-top": (top("retry: 3"), 1, 1, "under 'defaults'"),
    "workflow-key-in-task": (task("tags: x"), 3, 5, "top level"),
    "list-of-tasks": ("tasks:\n  - run: x\n", 2, 3, "drop the dashes"),
    "no-tasks": ("description: x\n", 1, 1, "has no 'tasks'"),
    "empty-tasks": ("tasks: {}\n", 1, 8, "'tasks' is empty"),
    "empty-file": ("", 1, 1, "the file is empty"),
    "only-comments": ("# later\n", 1, 1, "the file is empty"),
    "not-a-mapping": ("- x\n", 1, 1, "must be a mapping, not a list"),
    "empty-task": ("tasks:\n  a:\n", 2, 5, "task 'a' is empty"),
    "blank-run": (task("run: ' '"), 3, 10, "'run' is empty"),
    "empty-program": (task("run: ['', x]"), 3, 11, "is empty"),
    "slash-in-task": ("tasks: {a/b: x}\n", 1, 9, "cannot hold '/'"),
    "choice": (task("upon: al_done"), 3, 11, "did you mean 'all_done'"),
    "boolean": (top("enabled: maybe"), 1, 10, "true or false"),
    "fraction": (task("retry: 1.5"), 3, 12, "a whole number"),
    "huge-number": (task(f"retry: {'9' * 5000}"), 3, 12, "a whole number"),
    "infinity": (task("retry: {times: 1, backoff: 1e999}"), 3, 32, "a number"),
    "retry-without-times": (task("retry: {delay: 1s}"), 3, 5, "has no 'times'"),
    "duration": (task("timeout: soon"), 3, 14, "90s"),
    "zero-timeout": (task("timeout: 0"), 3, 14, "longer than zero"),
    "zone": (top("timezone: Europe/Berln"), 1, 11, "Europe/Berlin"),
    "second-cron": (top('schedule: ["0 2 * * *", "0 25 * * *"]'), 1, 25, "hour"),
    "env-name": (task("env: {A=B: x}"), 3, 11, "not a name for an environment variable"),
    "env-name-with-newline": (task('env: {"A\\n": x}'), 3, 11, "not a name for an environment variable"),
    "nul-in-env": (task('env: {A: "\\0"}'), 3, 14, "NUL"),
    "nul-in-run": (task('run: "a\\0"'), 3, 10, "NUL"),
    "nul-in-short-task": ('tasks: {a: "a\\0"}', 1, 12, "NUL"),
    "nul-in-argument": (task('run: [a, "\\0"]'), 3, 14, "NUL"),
    "nul-in-cwd": (task('cwd: "~\\0"'), 3, 10, "NUL"),
    "open-quote-in-shell": (task("shell: sh -c 'x"), 3, 12, "close the quote"),
    "splice": (task("run: echo ${{ params.x }}"), 3, 10, "env"),
    "unknown-need": ("tasks:\n  extract: x\n  b: {needs: [extrct]}\n", 3, 15, "did you mean 'extract'"),
    "needs-with-commas": (task("needs: b, c"), 3, 12, "write a list"),
    "needs-itself": (task("needs: a"), 3, 12, "a -> a"),
    "cycle": ("tasks:\n  a: {needs: [d, b]}\n  b: {needs: c}\n  c: {needs: a}\n  d: x\n", 2, 18, "a -> b -> c -> a"),
    "repeated-key": ("tasks:\n  a: x\n  a: y\n", 3, 3, "on line 2 and on line 3"),
    "tag": (task("run: ! grep x y"), 3, 10, "quotes"),
    "python-tag": (task("run: !!python/name:os.system x"), 3, 10, "tag"),
    "second-document": ("tasks: {a: x}\n---\ntasks: {b: x}\n", 2, 1, "second YAML document"),
    "star": (top("schedule: */5 * * * * # often"), 1, 11, "schedule: '*/5 * * * *'"),
    "star-in-a-list": (top("schedule:\n  - * * * * *"), 2, 5, "- '* * * * *'"),
    "star-in-brackets": (top("schedule: [*/5 * * * *]"), 1, 13, "quotes"),
    "at": (top("schedule: @daily"), 1, 11, "schedule: '@daily'"),
    "tab": ("tasks:\n\ta: x\n", 2, 1, "indent with spaces"),
    "colon": (task("run: echo a: b"), 3, 10, "run: 'echo a: b'"),
    "shell-test": (task("run: [ -f x ] && y"), 3, 10, "run: '[ -f x ] && y'"),
    "quoted-program": (task('run: "$TOOL" it\'s'), 3, 10, "run: '\"$TOOL\" it''s'"),
    "comma-in-braces": ("tasks: {a: {run: echo a, b}}\n", 1, 26, "comma"),
    "template": (task("run: {{ tool }}"), 3, 11, "quotes"),
    "backslash": (task('run: "grep \\d"'), 3, 16, "single quotes"),
    "open-quote": (task('run: "x\n  b: y'), 3, 10, "never closed"),
    "open-bracket": (task("needs: [b\n  b: y"), 3, 12, "']'"),
    "indentation": (task("run: x\n   retry: 1"), 4, 4, "same column"),
    "indented-too-far": (task("run: x\n      retry: 1"), 4, 12, "same column"),
    "no-space-after-colon": (task("run: x\n    retry:1\n    upon: all_done"), 4, 5, "space after the colon"),
    "unknown-alias": (task("run: *nothing"), 3, 10, "has no anchor"),
    "alias-cycle": (top("x-a: &a [*a]"), 1, 10, "inside the value"),
    "merge-of-text": (task("<<: x"), 3, 5, "only merge mappings"),
    "one-mistake-aliased": ("x-a: &a {retry: x}\ntasks: {a: *a, b: *a}\n", 1, 17, "whole number"),
    "latin-1": (b"tasks:\n  a: caf\xe9 noir\n", 2, 10, "UTF-8"),
    "control-character": (b"tasks:\n  a: x\x1b\n", 2, 7, "U+001B"),
    "deep": (top("x-a: " + "[" * 100), 1, 69, "64 levels"),
    "no-break-space": ("description:\xa0x\ntasks: {a: x}\n", 1, 13, "no-break space"),
    "code-fence": ("```yaml\ntasks: {a: x}\n", 1, 1, "Markdown"),
    "deep-by-alias": (top(f"x-a: &a {'[' * 40}{']' * 40}\nx-b: {'[' * 40}*a{']' * 40}"), 2, 46, "64 levels"),
}


@pytest.mark.parametrize(("text", "line", "column", "words"), ERRORS.values(), ids=ERRORS)
def test_an_error(folder, text, line, column, words):
    (problem,) = folder.problems(text)
    assert (problem.severity, problem.line, problem.column) == ("error", line, column)
    assert problem.hint and words in f"{problem.message} {problem.hint}"
    assert not folder.load().workflows


WARNINGS = {
    "missing-program": (task("run: ./gone.sh now"), 3, "no program './gone.sh'"),
    "missing-program-in-a-list": (task("run: [bin/gone]"), 3, "no program 'bin/gone'"),
    "not-executable": (task("run: ./w.yaml"), 3, "chmod +x"),
    "missing-folder": ("cwd: gone\ntasks: {a: x, b: y}\n", 1, "no folder 'gone'"),
    "uneven-step": (top('schedule:\n  - "0 * * * *"\n  - "*/7 * * * *"'), 3, "*/7"),
    "cut-by-a-comment": (task('run: echo "build #3"'), 3, "comment"),
    "no-break-space": (task("run: ls\xa0-l"), 3, "no-break space"),
    "shell-test-as-a-list": (task("run: [ -f x ]"), 3, "program named '-f x'"),
}


@pytest.mark.parametrize(("text", "line", "words"), WARNINGS.values(), ids=WARNINGS)
def test_a_warning(folder, text, line, words):
    (problem,) = folder.problems(text)
    assert (problem.severity, problem.line) == ("warning", line)
    assert words in f"{problem.message} {problem.hint}"
    assert "w" in folder.load().workflows


@pytest.mark.parametrize(
    "line", ['run: echo "a" # why', "run: $HOME/x", "run: /no/such", "run: A=b/c x", "{run: a/b, shell: python3}"]
)
def test_no_needless_warning(folder, line):
    assert folder.problems(task(line)) == []


def test_one_pass_finds_everything(folder):
    text = """\
schedule: ["0 25 * * *", [x], "61 * * * *"]
timezone: Mars/Olympus
tasks:
  a: {comand: x, needs: [[x], b, nobody]}
  b: {needs: [a, c], timeout: soon}
  c: [x]
  d: echo a: b
  e: @x
  e: again
  f: {needs: f}
"""
    problems = folder.problems(text)
    assert [problem.line for problem in problems] == [1, 1, 1, 2, 4, 4, 4, 4, 5, 6, 7, 8, 9, 10]
    assert [problem.column for problem in problems[:8]] == [12, 26, 31, 11, 7, 26, 31, 34]
    assert all(problem.source == text.splitlines()[problem.line - 1] for problem in problems)


@pytest.mark.parametrize("opening", ["[", "{a: ", "- "])
def test_very_deep_nesting_is_refused(folder, opening):
    (problem,) = folder.problems(opening * 30_000)
    assert "64 levels" in problem.message


def test_aliases_cannot_multiply_without_limit(folder):
    rows = [f"x-{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)]
    (values,) = folder.problems("x-0: &a0 x\n" + "".join(rows))
    (text,) = folder.problems(f"x-0: &a0 {'x' * 100_000}\n" + "".join(rows))
    assert "2,000,000 values" in values.message and "MiB of text" in text.message


@pytest.mark.parametrize(
    ("module", "limit", "words"), [(compiler, "MAX_TASKS", "3 tasks"), (nodes, "MAX_NODES", "2 values")]
)
def test_size_limits(folder, monkeypatch, module, limit, words):
    monkeypatch.setattr(module, limit, 2)
    (problem,) = folder.problems("tasks: {a: x, b: x, c: x}\n")
    assert words in problem.message


def test_guessing_stops_but_reporting_does_not(folder):
    rows = "".join(f"  t{n}: {{needs: missing}}\n" for n in range(3000))
    problems = folder.problems(f"tasks:\n  missin: x\n{rows}")
    assert len(problems) == 3000
    assert "did you mean" in problems[0].hint and "check the spelling" in problems[-1].hint


def test_no_edit_of_a_file_crashes_the_loader(folder):
    rng = random.Random(1)
    sample = """\
x-a: &a {retry: {times: 2, exit_codes: [1]}, shell: sh}
schedule: ["0 2 * * *"]
defaults: {cwd: ., timeout: 1m}
tasks:
  a: ./x "y"
  b:
    <<: *a
    needs: [a]
    env: {A: b}
    run: [x, y]
"""
    pieces = [*"[]{}:,-*&!|>'\"#\n\t /?", ": ", "- ", "{}", "[]", "*a", "null", "\n---\n", "\n  "]
    for _ in range(400):
        text = sample
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(text))
            text = text[:start] + rng.choice(pieces) + text[start + rng.choice([0, 1, 3, 9]) :]
        folder.write("w.yaml", text.encode())
        catalog = folder.load()
        assert len(catalog.workflows) + len(catalog.broken) == 1, text
        assert all(problem.hint and problem.line > 0 for problem in catalog.problems), text
