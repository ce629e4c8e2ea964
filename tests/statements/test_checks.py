"""What could never be right is refused when it is read, not when it runs."""

from typing import get_args

import pytest

from runner.model.states import TaskState
from runner.statements import StatementError, parse_statement
from runner.statements.expressions.compiler import STATES


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("states.x == 'sucess'", "did you mean 'success'"),
        ("'faild' != states['w/x']", "did you mean 'failed'"),
        ("states.x not in ['failed', 'canceled']", "did you mean 'cancelled'"),
        ("states.x == 'ok'", "the states are"),
        ("run.slot.hour > 3", "format(run.slot"),
        ("run['date']['year'] == 2030", "format(run.slot"),
        ("env.HOME.name == 'x'", "it is text"),
    ],
)
def test_refused(text, said):
    with pytest.raises(StatementError) as caught:
        parse_statement(text)
    assert said in caught.value.hint


@pytest.mark.parametrize(
    "text",
    ["states.x in ('failed', params.y)", "'fail' in states.x", "outputs.x.state == 'ok'", "env.A[0] == 'x'"],
)
def test_accepted(text):
    assert parse_statement(text).references


def test_the_states_are_those_of_a_task():
    assert get_args(TaskState) == STATES
