import subprocess
import sys

import pytest

from runner.conditions import ConditionError, parse_condition, parse_template


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("dayly()", "dayly", "did you mean 'daily'"),
        ("'é' == env.A and\n  parms.x", "parms", "did you mean 'params'"),
        ("daily", "daily", "needs brackets"),
        ("daily() && hourly()", "&&", "'and'"),
        ("daily() || hourly()", "||", "'or'"),
        ("daily() and", "and", "ends too soon"),
        ("daily(after='1') and params.x = 1", "= 1", "'=='"),
        ("daily(06:00)", "06", "needs quotes"),
        ("every(10m)", "10m", "needs quotes"),
        ("during(hours=9-17)", "9-17", "'9-17'"),
        ("run.date > 2027-11-14", "2027", "needs quotes"),
        ("${{ daily() }}", "${{", "remove"),
        ("command('ls ${{ params.x }}')", "'ls", "env:"),
        ("command('ls ' + params.x)", "'ls", "env:"),
        ("file_exists('${{ params.x }}')", "'$", "join text"),
        ("daily('25:00')", "'25", "not a time of day"),
        ("daily(aftr='10:00')", "aftr", "did you mean 'after'"),
        ("every('1 fortnight')", "'1", "unknown unit"),
        ("every(0)", "0", "more than zero"),
        ("during(days=30, months='feb')", "30", "no date"),
        ("succeeded('a', within='todya')", "'todya", "did you mean 'today'"),
        ("after_success()", "after", "one or more"),
        ("python('f')", "'f", "module:function"),
        ("outputs[params.x]", "params", "written out"),
        ("outputs.my-task", "outputs", "outputs['my-task']"),
        ("run.slott", "run", "did you mean 'slot'"),
        ("run.date > duration('soon')", "duration", "not a duration"),
        ("open('f').read()", "open", "no methods"),
        ("[x for x in item] == 1", "[", "not part of the language"),
        ("daily(), hourly()", "daily", "'and' or 'or'"),
        ("true) or (true", ")", "no opening"),
        ("9 ** 9 ** 9", "9", "too large"),
        pytest.param("json(" * 40 + "''" + ")" * 40, None, "too large", id="doubling"),
        pytest.param("(" * 65 + "1" + ")" * 65, "(1", "nested", id="brackets"),
        pytest.param("-" * 9000 + "1", "-", "nested", id="signs"),
        pytest.param("1" + "+1" * 4900, "1", "nested", id="sum"),
        pytest.param("1" + " " * 10_000, "1", "10,000", id="long"),
    ],
)
def test_a_mistake_is_pointed_out(text, place, words):
    with pytest.raises(ConditionError) as caught:
        parse_condition(text)
    error = caught.value
    assert error.hint and words in f"{error.message} {error.hint}"
    assert place is None or error.offset == text.index(place)


@pytest.mark.parametrize(
    ("text", "offset", "words"),
    [("a ${{ item", 2, "never closed"), ("a ${{ }}", 5, "empty"), ("${{ 1 }} ${{ daily() }}", 13, "not a value")],
)
def test_a_mistake_in_a_template(text, offset, words):
    with pytest.raises(ConditionError, match=words) as caught:
        parse_template(text)
    assert caught.value.offset == offset


@pytest.mark.parametrize(
    ("text", "references", "can_change"),
    [
        ("params.x and env.A and item", [("params", "x"), ("env", "A"), ("item", "")], False),
        ("states['w/a'] == 'failed'", [("states", "w/a")], True),
        ("after_done('a', 'w/') or running('a')", [("pipeline", "a"), ("pipeline", "w/"), ("activity", "a")], True),
        ("business_day('US') and file_exists(outputs.a)", [("calendar", "US"), ("outputs", "a")], True),
        ("file_changed('f')", [], True),
    ],
)
def test_what_a_condition_declares(text, references, can_change):
    condition = parse_condition(text)
    assert (list(condition.references), condition.can_change) == (references, can_change)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("file_exists('$INBOX/*.csv')", "write file_exists(env.INBOX + '/*.csv')"),
        ("file_changed('/srv/${app}/$DAY')", "write file_changed('/srv/' + env.app + '/' + env.DAY)"),
        ("file_exists('$inbox/a')", "write file_exists(env.inbox + '/a')"),
        ("http_ok('https://$HOST/ok')", "write http_ok('https://' + env.HOST + '/ok')"),
        ("file_exists('~$report.xlsx')", None),
        ("http_ok('https://example.com/$metadata')", None),
        ("command('test -e $INBOX/a')", None),
    ],
)
def test_a_shell_variable_gets_a_warning_with_our_spelling(text, hint):
    assert [hint for _, hint in parse_condition(text).warnings] == [hint] * bool(hint)


def test_importing_loads_no_parser():
    code = "import sys, runner.conditions; print('runner.conditions.expressions.parser' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
