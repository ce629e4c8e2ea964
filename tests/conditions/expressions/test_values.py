import pytest

from runner.conditions import EvaluationError, as_json, parse_condition, parse_template


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("outputs.a.rows[-1] * 2 + params.n", 9),
        ("outputs['wf/b'][:2]", "te"),
        ("item.id", 7),
        ("env.MISSING or 'default'", "default"),
        ("env.LIMIT > 9 and env.LIMIT in [10] and env.DEBUG == true", True),
        ("env.MISSING == 0", False),
        ("1 < params.n <= 2", False),
        ("run.last_success is none", True),
        ("run.date - duration('1d')", "2027-03-27"),
        ("run.slot - duration('1d')", "2027-03-27T12:00:00+01:00"),
        ("run.slot - duration('24h')", "2027-03-27T11:00:00+01:00"),
        ("2 * duration('1d') + run.date", "2027-03-30"),
        ("duration('1d') / 2 + duration('90s')", "12h1m30s"),
        ("run.slot - '2027-03-27T12:00'", "23h"),
        ("run.slot == '2027-03-28' and run.slot > '2027-03-28T11:59' and run.date < '2027-04-01'", True),
        ("format(run.slot, '%Y%m%d') + format(params.n, '03d')", "20270328003"),
        ("[len(outputs.a), int('12'), str(true), json(run.date)]", [2, 12, "true", '"2027-03-28"']),
        ("{'a': {'b': '}}'}}", {"a": {"b": "}}"}}),
        ("'${{'", "${{"),
    ],
)
def test_values(facts, expression, expected):
    assert as_json(parse_template("${{" + expression + "}}").render(facts())) == expected


def test_values_among_text_become_text(facts):
    template = parse_template("${{ params.full }}/${{ run.last_success }}/${{ outputs.a.rows }} }}")
    assert template.render(facts()) == "false//[1, 2, 3] }}"
    assert template.references == (("params", "full"), ("run", "last_success"), ("outputs", "a"))
    assert parse_template("").render(facts()) == ""


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("params.gone", "it has not been set"),
        ("outputs.a.gone", "no such key"),
        ("outputs.a.rows[3]", "past the end"),
        ("(run.slot - duration('1d')).tzinfo", "a time has no keys"),
        ("env.LIMIT + 1", "int()"),
        ("env.MISSING > 1", "empty text"),
        ("run.date == '28.03.2027'", "not a date"),
        ("run.date + duration('2h')", "whole days"),
        ("params.region * 999999999", "cannot use *"),
        ("params.n ** 999999999", "too large"),
        ("format(params.n, '999999999d')", "too large"),
        ("1 / (params.n - 3)", "divide by zero"),
    ],
)
def test_a_failure_names_the_expression_and_the_cause(facts, expression, cause):
    with pytest.raises(EvaluationError) as caught:
        parse_template("${{ " + expression + " }}").render(facts())
    assert caught.value.message.startswith(f"{expression}: ") and cause in caught.value.message
    answer = parse_condition(f"not ({expression})").evaluate(facts())
    assert (answer.value, answer.error) == (None, caught.value.message)
