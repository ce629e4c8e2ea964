"""A parameter without `type` takes after its default."""

import pytest

from runner.model.errors import FlowrunError
from runner.model.params import resolve_param, resolve_params


def resolved(folder, declared, given):
    return resolve_params(folder.workflow(f"params: {{p: {declared}}}\ntasks: {{t: x}}"), {"p": given})["p"]


@pytest.mark.parametrize(("declared", "given", "value"), [
    *(("true", word, False) for word in ("False", "no", "0", "OFF", 0, False)),
    *(("{default: false, description: d}", word, True) for word in ("TRUE", "yes", "1", "on", 1)),
    ("{default: false, enum: [true, false, auto]}", "auto", "auto"),
    ("{default: false, enum: [true, false, auto]}", "true", True),
    ("5", "7", 7), ("5", "1.5", 1.5), ("3.9", "3.10", "3.10"), ("5", "007", "007"), ("5", "all", "all"),
    ("[a]", "b, c", ["b", "c"]), ("[a]", 5, [5]),
])  # fmt: skip
def test_values(folder, declared, given, value):
    assert repr(resolved(folder, declared, given)) == repr(value)


@pytest.mark.parametrize(("declared", "given", "words"), [
    *(("false", word, "true or false") for word in ("perhaps", "", 2, None, [])),
    ("[a]", "[b, c]", "a list"),
])  # fmt: skip
def test_refusals(folder, declared, given, words):
    with pytest.raises(FlowrunError, match=words):
        resolved(folder, declared, given)


def test_a_rule_and_a_parent_are_held_to_the_default(folder):
    folder.write("child.yaml", "params: {p: false}\ntasks: {t: x}")
    folder.write("parent.yaml", "tasks: {t: {workflow: child, params: {p: perhaps}}}")
    problems = folder.problems("params: {p: false}\nschedule: {at: '9:00', params: {p: perhaps}}\ntasks: {t: x}")
    assert ["must be true or false" in problem.message for problem in problems] == [True, True]


@pytest.mark.parametrize(("condition", "count"), [
    ("params.p", 1), ("not (params.p)", 1), ("1 > 2 or params.p", 1),
    ("params.p == 'no'", 0), ("len(params.p)", 0), ("params.p not in ['a']", 0), ("'no' == params.p", 0),
])  # fmt: skip
def test_a_default_of_no_is_text_and_so_no_condition(folder, condition, count):
    problems = folder.problems(f'params: {{p: no}}\ntasks: {{t: {{run: x, if: "{condition}"}}}}')
    assert ["any text is true" in problem.message for problem in problems] == [True] * count


@pytest.mark.parametrize("default", ["", "0", "{default: null}"])
@pytest.mark.parametrize("use", [
    "if: params.p", "if: \"not params['p']\"", "env: {A: '${{ 1 if params.p else 2 }}'}",
    "env: {A: '${{ params.p and 1 or 2 }}'}",
])  # fmt: skip
def test_a_condition_is_false_for_text_that_says_so(folder, default, use):
    workflow = folder.workflow(f"params: {{p: {default}, other: }}\ntasks: {{t: {{run: x, {use}}}}}")
    assert not any(resolve_param(workflow, "p", text) for text in ("false", "False", "no", "off", "0"))
    assert [resolve_param(workflow, *each) for each in (("p", "eu"), ("other", "no"))] == ["eu", "no"]


def test_a_condition_with_a_text_default_refuses_text_that_says_false(folder):
    workflow = folder.workflow("params: {p: ''}\ntasks: {t: {run: x, if: params.p}}")
    with pytest.raises(FlowrunError, match="would be true"):
        resolve_param(workflow, "p", "no")


@pytest.mark.parametrize(("base", "over", "expected"), [
    ("{type: boolean, default: true}", "no", ("boolean", False, False)),
    ("true", "no", ("boolean", False, False)),
    ("{default: true}", "off", ("boolean", False, False)),
    ("{type: string}", "1.10", ("string", "1.10", False)),
    ("{type: list, default: [a]}", "[b]", ("list", ["b"], False)),
    ("{type: integer, default: 1}", "", ("integer", None, True)),
    ("eu", "no", (None, "no", False)),
])  # fmt: skip
def test_a_short_form_replaces_only_an_inherited_default(folder, base, over, expected):
    folder.write("_base.yaml", f"params: {{p: {base}}}\ntasks: {{t: x}}")
    param = folder.workflow(f"extends: _base.yaml\nparams: {{p: {over}}}").params["p"]
    assert (param.type, param.default, param.required) == expected
