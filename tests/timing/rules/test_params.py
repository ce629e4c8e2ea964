import pytest

from runner.timing import RuleError, Schedule


def test_params_are_kept_as_given():
    params = {"Region": " EU,  West ", "more": [1, 2.5, True, None, {"A": "007"}]}
    schedule = Schedule.parse(["@daily", {"at": "9:00", "params": params}, {"immediately": True, "params": {"n": 1}}])
    for each in (schedule, Schedule.from_json(schedule.to_json())):
        assert [member.params for member in each.members] == [{}, params, {"n": 1}]
    assert 'with Region=" EU,  West "' in schedule.describe()


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"params": "a=1"}, ("params",)),
        ({"params": {1: 2}}, ("params",)),
        ({"params": {"a": [float("nan")]}}, ("params", "a", 0)),
        ({"except": {"days": 1, "params": {}}}, ("except", "params")),
    ],
)
def test_refuses(fields, path):
    with pytest.raises(RuleError) as caught:
        Schedule.parse({"at": "9:00", **fields})
    assert caught.value.path == path
