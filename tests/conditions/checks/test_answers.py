import pytest

from runner.conditions import parse_condition
from runner.conditions.facts import FileMatch, Probe, ProbeResult

# condition | now | last start | value | next change. Berlin's clocks change on 03-28 and 10-31.
TIMES = """
time_between('10:00', '11:00')           | 01-04T10:00       |             | true  | 01-04T11:00
time_between('10:00', '11:00')           | 01-04T11:00       |             | false | 01-05T10:00
time_between('22:00', '02:00')           | 01-04T23:00       |             | true  | 01-05T02:00
time_between('22:00', '24:00')           | 01-04T23:00       |             | true  | 01-05T00:00
time_between(9, 17, timezone='UTC')      | 01-04T09:30       |             | false | 01-04T10:00
time_between('02:15', '02:45')           | 03-28T01:00       |             | false | 03-29T02:15
time_between('02:15', '02:45')           | 10-31T02:50+02:00 |             | false | 10-31T02:15+01:00
during(hours='9-17')                     | 01-04T09:00       |             | true  | 01-04T18:00
during(hours='9-17')                     | 03-27T18:00       |             | false | 03-28T09:00
during(weekdays='mon-fri')               | 01-04T09:00       |             | true  | 01-09T00:00
during(days='last', months=['feb'])      | 01-04T09:00       |             | false | 02-28T00:00
during('* 9-17 * * sat')                 | 01-04T09:00       |             | false | 01-09T09:00
during('30 9 * * *')                     | 01-04T09:30:20    |             | true  | 01-04T09:31
during(business_days=1, calendar='NYSE') | 01-01T09:00       |             | false | 01-04T00:00
business_day('NYSE')                     | 01-16T09:00       |             | false | 01-19T00:00
business_day('shop')                     | 01-04T09:00       |             | false | 01-05T00:00
business_day()                           | 01-04T09:00       |             | true  | 01-09T00:00
daily()                                  | 01-04T10:00       | 01-03T23:59 | true  | 01-05T00:00
daily()                                  | 03-28T10:00       | 03-28T00:00 | false | 03-29T00:00
daily('10:00', '12:00')                  | 01-04T11:00       | 01-04T09:00 | true  | 01-04T12:00
daily('10:00', '12:00')                  | 01-04T11:00       | 01-04T10:00 | false | 01-05T10:00
daily('22:00', '02:00')                  | 01-05T01:00       | 01-04T22:00 | false | 01-05T22:00
daily(before='06:00')                    | 01-04T06:00       |             | false | 01-05T00:00
daily(on='sat,sun', after='9am')         | 01-09T10:00       | 01-09T09:00 | false | 01-10T09:00
daily('02:15', '02:45')                  | 03-28T03:00       |             | true  | 03-28T03:30
daily('02:15', '02:45')                  | 10-31T02:20+01:00 | 10-31T02:15 | false | 11-01T02:15
hourly('15:00', '45:00')                 | 01-04T10:45       |             | false | 01-04T11:15
hourly(on=30)                            | 01-04T10:30:10    |             | true  | 01-04T10:31
hourly()                                 | 10-31T02:00+01:00 | 10-31T02:00 | true  | 10-31T03:00
minutely(after=30)                       | 01-04T10:00       |             | false | 01-04T10:00:30
weekly()                                 | 01-10T10:00       | 01-04T00:00 | false | 01-11T00:00
weekly(on='tue', after='10:00')          | 01-04T11:00       |             | false | 01-05T10:00
weekly(on='mon,thu')                     | 01-07T11:00       | 01-04T00:00 | false | 01-11T00:00
weekly(on='sat-mon')                     | 01-04T11:00       | 01-02T00:00 | false | 01-09T00:00
weekly('mon', 'fri')                     | 01-04T11:00       |             | true  | 01-09T00:00
weekly('fri 18:00', 'mon 06:00')         | 01-04T05:00       |             | true  | 01-04T06:00
monthly(on=31)                           | 02-01T00:00       |             | false | 03-31T00:00
monthly(on='last')                       | 02-01T00:00       |             | false | 02-28T00:00
monthly(-3, 2)                           | 03-01T00:00       | 02-26T00:00 | false | 03-29T00:00
monthly(before=5)                        | 03-01T00:00       |             | true  | 03-05T00:00
every('10m')                             | 01-04T10:00       |             | true  | never
every('10m')                             | 01-04T10:00       | 01-04T09:55 | false | 01-04T10:05
every('10m')                             | 01-04T10:00       | 12-04T10:00 | true  | 12-03T10:00
every('1d')                              | 03-27T13:00       | 03-27T12:00 | false | 03-28T12:00
every('24h')                             | 03-27T13:00       | 03-27T12:00 | false | 03-28T13:00
minutely(after=30) and during(hours=20)  | 01-04T10:00       |             | false | 01-04T20:00
minutely() and after_success('a')        | 01-04T10:00       |             | false | never
during(hours=10) and running('a') == 0   | 01-04T10:00       |             | true  | 01-04T11:00
hourly() if params.full else daily()     | 01-04T10:00       | 01-04T09:00 | false | 01-05T00:00
"""


@pytest.mark.parametrize("row", TIMES.strip().splitlines(), ids=lambda row: " ".join(row.split()))
def test_value_and_next_change(facts, row):
    text, now, started, value, change = (cell.strip() for cell in row.split("|"))
    answer = parse_condition(text).evaluate(facts(f"2027-{now}", own=started and {"started": f"2027-{started}"}))
    expected = facts.at(change if change == "never" else f"2027-{change}")
    assert (answer.value, answer.changes_at) == (value == "true", expected)


@pytest.mark.parametrize(
    ("text", "value", "change"),
    [
        ("every('1h', since='end')", False, "2027-01-04T10:30"),
        ("every('1h', since='success')", True, "never"),
        ("after_success('a')", True, "never"),
        ("after_success('a', 'w/')", False, "never"),
        ("after_failure('a') or after_done('a')", True, "never"),
        ("succeeded('a', within='2h')", True, "2027-01-04T11:00"),
        ("succeeded('a', within='1h')", False, "never"),
        ("succeeded('a', within='This Week')", True, "2027-01-11"),
        ("failed('a', within='today')", False, "never"),
        ("failed('a') and not started('w/') and running('w/')", True, "never"),
    ],
)
def test_history(facts, text, value, change):
    own = {"started": "2027-01-04T08:00", "ended": "2027-01-04T09:30", "succeeded": "2027-01-03"}
    a = {"succeeded": "2027-01-04T09:00", "failed": "2027-01-03T23:00", "newly_succeeded": True, "newly_done": True}
    answer = parse_condition(text).evaluate(facts(own=own, others={"a": a, "w/": {"running": True}}))
    assert (answer.value, answer.changes_at) == (value, facts.at(change))


@pytest.mark.parametrize(
    ("text", "value", "probed"),
    [
        ("command('new') and during(hours=3)", False, ""),
        ("command('no') and during(hours=3)", False, ""),
        ("command('yes') and command('no') and command('new')", False, "no"),
        ("command('yes') and command('new')", None, "yes new"),
        ("command('yes') and not command('no')", True, "yes no"),
        ("command('new') or daily()", True, ""),
        ("command('no') or command('yes')", True, "yes"),
        ("not command('broken')", None, "broken"),
        ("command('broken') and false", False, ""),
        ("command('new') == false", None, "new"),
        ("command('new') if command('no') else command('yes')", True, "no yes"),
    ],
)
def test_only_open_questions_are_probed(facts, text, value, probed):
    findings = {"yes": ProbeResult(True), "no": ProbeResult(False), "broken": ProbeResult(error="it timed out")}
    answer = parse_condition(text).evaluate(facts(findings=findings))
    assert (answer.value, [probe.target for probe in answer.probes]) == (value, probed.split())
    assert answer.error == ("command('broken'): it timed out" if text.startswith("not") else None)
    assert answer.pending == (value is None and "new" in probed)


def test_probing_ends_with_the_window(facts):
    answer = parse_condition("during(hours=10) and command('no')").evaluate(facts(findings={"no": ProbeResult()}))
    assert (answer.changes_at, answer.holdup) == (facts.at("2027-01-04T11:00"), "command('no')")


def test_a_probe_carries_its_values(facts):
    text = "python('m.n:f', run.date, key=env.LIMIT, poll='100ms', timeout=2)"
    probe = Probe("python", "m.n:f", '[["2027-03-28"], {"key": "10"}]', 0.1, 2, text, uses_process=True)
    assert parse_condition(text).evaluate(facts()).probes == (probe,)
    assert parse_condition("file_exists(params.region + '/*')").evaluate(facts()).probes[0].target == "eu/*"


@pytest.mark.parametrize(("settled", "value"), [([], False), ([False], None), ([False, True], True)])
def test_a_file_that_is_being_written_makes_neither_a_check_nor_its_negation_true(facts, settled, value):
    files = {str(number): FileMatch("f", "1", 0.0, each) for number, each in enumerate(settled)}
    known = facts(findings={"f": ProbeResult(files=files)})
    assert parse_condition("file_exists('f')").evaluate(known).value is value
    assert parse_condition("not file_exists('f')").evaluate(known).value is (None if value is None else not value)


@pytest.mark.parametrize(
    ("clause", "text", "settle"),
    [
        ("when", "file_exists('f')", 2),
        ("when", "file_exists('f', settle=0)", 0),
        ("when", "file_changed('f', settle='1m')", 60),
        ("if", "file_exists('f')", 0),
        ("if", "file_exists('f', settle='3s')", 3),
        ("if", "file_changed('f')", 2),
        ("stop_when", "file_exists('f')", 0),
    ],
)
def test_how_long_a_file_must_settle(facts, clause, text, settle):
    known = facts()
    known.clause = clause
    assert parse_condition(text).evaluate(known).probes[0].settle == settle


def test_a_path_made_from_values_is_not_shown(facts):
    known = facts(findings={"hunter2": ProbeResult(files={"key": FileMatch("hunter2", "1", 0.0)})})
    assert parse_condition("file_exists(env.TOKEN)").explain(known).note == "a file matches"


def test_explanation_and_holdup(facts):
    condition = parse_condition("daily() # once\n and not running('a')\n and (params.n > 5 or\n env.TOKEN == '')")
    known = facts(own={"started": "2027-01-04T06:00"})
    tree = condition.explain(known)
    daily, negation, either = tree.parts
    assert (tree.text, tree.value, negation.text, either.text) == ("all of", False, "not", "any of")
    assert daily.note == "it last started at 06:00 today; the next chance is at 00:00 tomorrow"
    assert [part.note for part in either.parts] == ["params.n is 3", "env.TOKEN is set"]
    assert condition.evaluate(known).holdup == "daily() and (params.n > 5 or env.TOKEN == '')"


@pytest.mark.parametrize(
    "text",
    [
        *("int(env.TOKEN)", "env.TOKEN > 1", "outputs.a[env.TOKEN]", "duration(env.TOKEN)", "http_ok(env.TOKEN)"),
        *("outputs.a.key == ''", "format(1, env.TOKEN)", "run.date == env.TOKEN", "file_exists(env.TOKEN)"),
    ],
)
def test_no_secret_is_shown(facts, text):
    condition = parse_condition(text)
    assert "hunter2" not in repr((condition.explain(facts()), condition.evaluate(facts()).error))
