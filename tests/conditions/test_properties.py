import random
import re

import pytest

from runner.conditions import ConditionError, EvaluationError, parse_condition, parse_template
from runner.conditions.facts import Activity, ProbeResult

CHECKS = [
    *("time_between('02:15', '02:45')", "time_between('22:00', '02:30')", "during(hours='2, 9-17')"),
    *("during('*/20 1-3 * * sun')", "business_day()", "minutely(50, 10)", "hourly()", "hourly('45:00', '15:00')"),
    *("hourly(on='0, 20, 59')", "daily()", "daily('02:10', '02:20')", "daily('23:30', '02:30')", "every('1d')"),
    *("weekly(on='sun-mon', after='2am')", "weekly('sat', 'sun 02:30')", "monthly(on='last-1')", "monthly(28, 2)"),
    *("every('90m', since='end')", "succeeded('a', within='today')", "started('a', within='this hour')"),
    *("failed('a', within='1d')", "command('yes')", "command('no')", "command('new')", "params.gone"),
]
CLOCK_CHANGES = [
    ("Europe/Berlin", "2027-03-28T01:00Z"),
    ("Europe/Berlin", "2027-10-31T01:00Z"),
    ("America/Havana", "2027-03-14T05:00Z"),
    ("America/Havana", "2027-11-07T05:00Z"),
    ("Australia/Lord_Howe", "2027-04-03T15:00Z"),
    ("Australia/Lord_Howe", "2027-10-02T15:30Z"),
]
SEEDS = [
    *CHECKS,
    "python('m:f', [1, {'a': run.slot}], k=env.LIMIT[0:1], poll=1)",
    "format(run.date - duration('1d') * 2, '%Y') in json(outputs.a) if -item.id ** 2 < 1.5 else len(str(none))",
    "run.slot - run.date >= duration(5) / int(env.LIMIT) != (true, 'x')",
]
TOKEN = r"'[^']*'|\w+|\S"
NOISE = [*"()[]{}'\"\\\n\r\0#,.:=*-é\ud800", "${{", "}}", "1e999", "9" * 400, "lambda", "...", "b''", "1j", "''", "0"]


def random_condition(dice, depth):
    if not depth or dice.random() < 0.3:
        return dice.choice(CHECKS)
    form = dice.choice(["({} and {})", "({} or {})", "(not {})", "({} if {} else {})"])
    return form.format(*(random_condition(dice, depth - 1) for _ in range(3)))


@pytest.mark.parametrize(("timezone", "change"), CLOCK_CHANGES)
def test_nothing_changes_before_changes_at(facts, timezone, change):
    dice = random.Random(timezone + change)
    known = facts(timezone=timezone, findings={"yes": ProbeResult(True), "no": ProbeResult(False)})
    for _ in range(300):
        text = random_condition(dice, dice.randrange(3))
        condition = parse_condition(text)
        known.now = now = facts.at(change) + dice.uniform(-1, 1) * dice.choice([100, 8000, 200_000])
        known.mine = known.others["a"] = Activity(*(now - dice.random() * dice.choice([60, 4000, 1e5]) for _ in "1234"))
        answer = condition.evaluate(known)
        assert answer.changes_at > now and condition.explain(known).value is answer.value
        length = min(answer.changes_at - now, 40 * 86400)
        for share in (0.9999, *(dice.random() for _ in range(6))):
            known.now = now + length * share
            assert condition.evaluate(known).value is answer.value, (text, now, known.now)


def test_any_text_gives_a_result_or_a_condition_error(facts):
    dice, parsed = random.Random(4), 0
    pieces = [*NOISE, *re.findall(TOKEN, " ".join(SEEDS))]
    for _ in range(6000):
        tokens = re.findall(TOKEN, dice.choice(SEEDS))
        for _ in range(dice.randint(1, 2)):
            place = dice.randrange(len(tokens))
            tokens[place : place + dice.randrange(2)] = [dice.choice(pieces)]
        text = re.sub(r"(?<=[*<>!=]) (?=[*=])|(?<=\d) (?=\. \d)|(?<=\d \.) ", "", " ".join(tokens))
        try:
            condition = parse_condition(text)
        except ConditionError as error:
            assert error.message and 0 <= error.offset <= len(text)
        else:
            parsed += 1
            assert condition.evaluate(facts()).value is condition.explain(facts()).value
        try:
            parse_template("${{" + text + "}}").render(facts())
        except (ConditionError, EvaluationError) as error:
            assert error.message
    assert parsed > 100
