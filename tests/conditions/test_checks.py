"""What could never be right is refused when it is read, not when it runs."""

from typing import get_args

import pytest

from runner.conditions import ConditionError, parse_condition
from runner.conditions.expressions.compiler import STATES
from runner.model.states import TaskState


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("states.x == 'sucess'", "did you mean 'success'"),
        ("'faild' != states['w/x']", "did you mean 'failed'"),
        ("states.x not in ['failed', 'canceled']", "did you mean 'cancelled'"),
        ("states.x in ('canceled')", "did you mean 'cancelled'"),
        ("states.x == 'ok'", "the states are"),
        ("run.slot.hour > 3", "format(run.slot"),
        ("run['date']['year'] == 2030", "format(run.slot"),
        ("env.HOME.name == 'x'", "it is text"),
    ],
)
def test_refused(text, said):
    with pytest.raises(ConditionError) as caught:
        parse_condition(text)
    assert said in caught.value.hint


@pytest.mark.parametrize(
    "text",
    [
        "states.x in ('failed', params.y)",
        "'fail' in states.x",
        "states.x in ('failed skipped')",
        "outputs.x.state == 'ok'",
        "env.A[0] == 'x'",
    ],
)
def test_accepted(text):
    assert parse_condition(text).references


def test_the_states_are_those_of_a_task():
    assert get_args(TaskState) == STATES
