"""Actions, parameters, templates, `extends` and definitions made in code."""

from datetime import date

import pytest

from runner.model import codec
from runner.model.definitions import Notify, Param, Variables, Workflow
from runner.model.errors import FlowrunError
from runner.model.params import resolve_params

CHILD = "params: {who: {type: string}, n: {type: integer, default: 1}}\ntasks: {t: x, s: {run: x, output: secret}}\n"

FIELDS = {
    "free-form-args": ("call: a.b:c, args: [1, 1.10, NO, '2', ~]", "args", [1, 1.1, "NO", "2", None]),
    "one-argument": ("call: a:b, args: 5", "args", [5]),
    "url": ("http: 'http://h/x'", "http", [{"url": "http://h/x"}]),
    "request": (
        "http: {url: 'http://h', method: post, query: {v: 1.10}, headers: {A: true}, json: {n: 1}, expect: 404}",
        "http",
        [
            {"url": "http://h", "method": "POST", "query": {"v": "1.10"}, "headers": {"A": "true"}}
            | {"json": {"n": 1}, "expect": [404]}
        ],
    ),
    "one-item": ("run: x, foreach: eu", "foreach", ["eu"]),
    "items-from-a-template": ("run: x, foreach: '${{ [1] }}'", "foreach", "${{ [1] }}"),
    "output-in-any-case": ("run: x, output: JSON", "output", "json"),
    "notify-url": ("run: x, notify: 'json://h'", "notify", Notify(["json://h"])),
    "silence": ("run: x, notify: {to: }", "notify", Notify([])),
    "one-secret": ("run: x, secrets: KEY", "secrets", ["KEY"]),
}


@pytest.mark.parametrize(("keys", "field", "expected"), FIELDS.values(), ids=FIELDS)
def test_a_key_is_read_and_survives_storing(folder, keys, field, expected):
    workflow = folder.workflow(f"params: {{a: 0, b: {{enum: [1, 2]}}}}\nnotify: []\ntasks:\n  t: {{{keys}}}\n")
    assert getattr(workflow.tasks["t"], field) == expected
    assert codec.decode(codec.encode(workflow)) == workflow


def task(keys, above=""):
    """A file with the task `t` on line 2."""
    return f"tasks:\n  t: {{{keys}}}\n  plain: x\n  hidden: {{run: x, output: secret}}\n{above}\n"


def top(line):
    return f"tasks: {{t: x}}\n{line}\n"


MISTAKES = {
    "two-actions": (task("run: x, call: 'a:b'"), "one action"),
    "args-without-call": (task("run: x, args: [1]"), "run: [program"),
    "params-without-workflow": (task("run: x, params: {a: 1}"), "goes with 'workflow'"),
    "output-of-call": (task("call: 'a:b', output: json"), "returns"),
    "foreach-on-join": (task("foreach: [1]"), "no action"),
    "limit-without-items": (task("run: x, max_parallel: 2"), "'foreach'"),
    "pool-on-child": (task("workflow: child, params: {who: a}, pool: db"), "tasks of that workflow"),
    "unknown-pool": (task("run: x, pool: dbs"), "did you mean 'db'"),
    "long-queue": (task(f"run: x, queue: {'é' * 21}"), "40 bytes"),
    "dotted-function": (task("call: etl.load.main"), "'etl.load:main'"),
    "function-by-path": (task("call: 'etl/load.py:main'"), "'etl.load:main'"),
    "no-scheme": (task("http: example.com"), "http://"),
    "no-url": (task("http: {method: GET}"), "no 'url'"),
    "json-and-body": (task("http: {url: 'http://h', json: 1, body: x}"), "not both"),
    "notify-address": (top("notify: me@example.com"), "Apprise"),
    "notify-nobody": (top("notify: {late: 5m}"), "no 'to'"),
    "notify-run": (top("notify: 'json://h/${{ run.id }}'"), "only env and params"),
    "parameter-name": (top("params: {my-name: 1}"), "letters, digits"),
    "reserved-name": (top("params: {LD_PRELOAD: x}"), "another name"),
    "bad-default": (top("params: {n: {type: integer, default: 0, minimum: 1}}"), "at least 1"),
    "bad-pattern": (top("params: {n: {pattern: '('}}"), "regular expression"),
    "rule-lacks-value": (top("schedule: hourly\nparams: {n: }"), "starts by itself"),
    "condition-lacks-value": (top("when: daily()\nparams: {n: }"), "starts by itself"),
    "rule-undeclared": (top("schedule: {at: 3pm, params: {nam: 1}}\nparams: {name: a}"), "did you mean 'name'"),
    "unknown-child": (task("workflow: chld"), "did you mean 'child'"),
    "child-lacks-value": (task("workflow: child"), "'who'"),
    "child-ill-typed": (task("workflow: child, params: {who: a, n: x}"), "whole number"),
    "child-undeclared": (task("workflow: child, params: {who: a, z: '${{ 1 }}'}"), "no parameter 'z'"),
    "calls-itself": (task("workflow: w"), "cycle"),
    "unknown-parameter": (task("run: x, if: params.a"), "no parameter 'a'"),
    "template-syntax": (task("run: x, cwd: '${{ 1 +'"), "never closed"),
    "no-output": (task("run: [x, '${{ outputs.plain }}'], needs: plain"), "add 'output:"),
    "no-output-elsewhere": (task("run: [x, \"${{ outputs['child/t'] }}\"], needs: child/, schedule: hourly"), "keeps"),
    "not-upstream": (task("run: [x, '${{ outputs.hidden }}']"), "not upstream"),
    "no-item": (task("run: [x, '${{ item }}']"), "no 'foreach'"),
    "item-too-early": (task("run: x, foreach: [1], if: item"), "once for the whole task"),
    "inherited-item": (top("env: {A: '${{ item }}'}"), "no 'foreach'"),
    "state-name": (task("needs: plain, if: states.plain == 'succes'"), "did you mean 'success'"),
    "stored-secret": (task("run: x, foreach: ['${{ env.KEY }}']", "secrets: KEY"), "are stored"),
    "renamed-secret": (task("run: x, env: {A: '${{ env.K }}'}, secrets: K, foreach: '${{ env.A }}'"), "are stored"),
    "stored-output": (task("workflow: child, needs: hidden, params: {who: '${{ outputs.hidden }}'}"), "are stored"),
    "spliced": (task("run: 'echo ${{ run.date }}'"), 'env: {DATE: "${{ run.date }}"}'),
    "template-in-default": (top("params: {a: '${{ run.date }}'}"), "does not work in 'params'"),
    "template-in-key": (task("call: 'a:b', args: {'${{ 1 }}': 1}"), "in a key"),
    "missing-base": (top("extends: _gone.yaml"), "cannot read"),
    "extends-itself": (top("extends: w.yaml"), "w.yaml -> w.yaml"),
}


@pytest.mark.parametrize(("text", "words"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_reported_once_at_its_line(folder, text, words):
    folder.write("flowrun.yaml", "pools: {db: 1}")
    folder.write("child.yaml", CHILD)
    (problem,) = folder.problems(text)
    assert (problem.severity, problem.line) == ("error", 2) and problem.hint
    assert words in f"{problem.message} {problem.hint}"


def test_levels_add_up_and_defaults_fit_the_action(folder):
    folder.write("flowrun.yaml", "{pools: {db: 2, spare: 1}, env_file: .env, secrets: A, notify: 'json://h'}")
    folder.write("child.yaml", CHILD)
    text = """
        secrets: [B, A]
        env_file: own.env
        defaults: {pool: db, output: json, max_parallel: 2}
        tasks:
          each: {run: x, foreach: [1]}
          function: {call: "a:b"}
          child: {workflow: child, params: {who: a}}
    """
    folder.write("sub/w.yaml", text)
    catalog = folder.load()
    workflow = catalog.workflows["w"]
    assert [problem.message for problem in catalog.problems] == ["no file '.env'", "no file 'own.env'"]
    assert workflow.variables == [Variables(["../.env"]), Variables(["own.env"])]
    assert (workflow.secrets, workflow.pools, workflow.links) == (["A", "B"], {"db": 2}, ["child"])
    assert workflow.notify == Notify(["json://h"]) and workflow.tasks["each"].notify is None
    fitted = [(task.pool, task.output, task.max_parallel) for task in workflow.tasks.values()]
    assert fitted == [("db", "json", 2), ("db", None, None), (None, None, None)]


def test_the_projects_templates_are_checked_against_each_workflow(folder):
    folder.write("flowrun.yaml", "env: {R: '${{ params.region }}'}")
    assert not folder.problems(top("params: {region: eu}")) and not folder.problems(top("env: {R: x}"))
    (problem,) = folder.problems(top(""))
    assert "'region'" in problem.message and "flowrun.yaml" in problem.message


def test_an_output_is_known_all_the_way_downstream(folder):
    rows = [f"  t{n}: {{call: 'a:b', needs: t{n - 1}, args: '${{{{ outputs.t{n // 2} }}}}'}}" for n in range(1, 200)]
    rows.append("  beside: {call: 'a:b', needs: t5, args: '${{ outputs.t6 }}'}")
    (problem,) = folder.problems("tasks:\n  t0: {call: 'a:b'}\n" + "\n".join(rows))
    assert "'t6' is not upstream" in problem.message


def test_extends_merges_a_chain_and_follows_edits(folder):
    folder.write(
        "_lib/root.yaml", "name: root\ntags: [a]\nenv: {A: 1, B: 1}\ntasks: {one: first, two: {run: x, retry: 2}}"
    )
    folder.write("_lib/base.yaml", "extends: root.yaml\nenv: {B: 2}\ntasks: {one: {retry: 1}}")
    workflow = folder.workflow("extends: _lib/base.yaml\ntags: [b]\ntasks: {two: second}")
    assert (workflow.tags, workflow.variables) == (["b"], [Variables((), {"A": "1", "B": "2"})])
    assert [(task.run, task.retry.times) for task in workflow.tasks.values()] == [("first", 1), ("second", 2)]
    folder.write("_lib/root.yaml", "tasks: {one: edited}")
    assert folder.load().workflows["w"].tasks["one"].run == "edited"


@pytest.mark.parametrize("keys", ["retri: 1", "needs: gone/", "if: 1 +"])
def test_a_mistake_in_a_base_is_shown_there_and_breaks_its_heirs(folder, keys):
    base = folder.write("_base.yaml", f"tasks:\n  t:\n    {keys}\n")
    there, here = folder.problems("description: x\nextends: _base.yaml\n")
    assert (there.file, there.line, there.source.strip()) == (str(base), 3, keys)
    assert here.line == 2 and "_base.yaml:3" in here.message
    assert set(folder.load().broken.values()) == {"w"}


def test_an_heir_does_not_break_the_workflow_that_it_extends(folder):
    folder.write("base.yaml", "tasks: {a: {run: x, output: text}, b: {needs: a, run: [x, '${{ outputs.a }}']}}")
    (problem,) = folder.problems("extends: base.yaml\ntasks: {b: {needs: []}}")
    assert "not upstream" in problem.message and list(folder.load().workflows) == ["base"]


def test_definitions_made_in_code(folder):
    folder.write("child.yaml", CHILD)
    args = ["1", 1, None, "😀\x85\u2028: null", {"a": None}]
    made = {
        "good": {"tasks": {"t": {"call": "a:b", "args": args}}},
        "unlinked": {"tasks": {"t": {"workflow": "child"}}},
        "odd": {"name": "other", "tasks": {"t": "x"}},
    }
    catalog = folder.load(made=made)
    assert catalog.workflows["good"].tasks["t"].args == args
    assert catalog.broken == {str(folder.path / f"<{name}>"): name for name in ("unlinked", "odd")}


def resolved(param, value):
    return resolve_params(Workflow("w", "", {}, [], params={"p": param}), {"p": value})["p"]


VALUES = {
    "integer": (Param("integer"), "007", 7),
    "boolean": (Param("boolean"), "No", False),
    "date": (Param("date"), date(2027, 1, 2), "2027-01-02"),
    "list-by-commas": (Param("list"), "a, 01", ["a", "01"]),
    "list-as-json": (Param("list"), '[1, "a,b"]', [1, "a,b"]),
    "number-as-string": (Param("string"), 5, "5"),
    "like-its-default": (Param(default=1), "12", 12),
    "keeps-its-zeros": (Param(default=1), "012", "012"),
    "keeps-its-case": (Param(default=False), "NO", "NO"),
    "text-default": (Param(default="a"), "12", "12"),
    "choice": (Param(enum=[1, 2]), "2", 2),
}
REFUSED = {
    "fraction": (Param("integer"), "1.5", "whole number"),
    "boolean-as-number": (Param("number"), True, "a number"),
    "infinite": (Param("number"), "1e999", "finite"),
    "no-such-day": (Param("date"), "2027-02-30", "a date"),
    "choice": (Param(enum=["eu"]), "us", "cannot be"),
    "partial-match": (Param(pattern="[a-z]+"), "abc\n", "cannot be"),
    "range": (Param(default=1, maximum=5), "6", "at most 5"),
    "nul-in-json": (Param("list"), '["\\u0000"]', "NUL"),
    "none": (Param("string", required=True), None, "not none"),
}


@pytest.mark.parametrize(("param", "value", "expected"), VALUES.values(), ids=VALUES)
def test_a_value_takes_its_type(param, value, expected):
    assert repr(resolved(param, value)) == repr(resolved(param, expected)) == repr(expected)


@pytest.mark.parametrize(("param", "value", "words"), REFUSED.values(), ids=REFUSED)
def test_a_bad_value_names_its_parameter_and_the_cause(param, value, words):
    with pytest.raises(FlowrunError, match=f"'p' of 'w' .*{words}") as caught:
        resolved(param, value)
    assert caught.value.hint
