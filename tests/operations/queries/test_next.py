import pytest
from support import task_states

TWO_JOBS = """
    timezone: Asia/Tokyo
    tasks:
      a: {schedule: daily at 9:00, run: "true"}
      b: {schedule: {at: 08:00, calendar: office}, run: "true"}
"""


@pytest.fixture
def two_jobs(box):
    box.write("flowrun.yaml", "calendars: {office: {closed: 2027-01-04}}")
    box.write("w.yaml", TWO_JOBS)
    return box


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["30 7 * * mon"], "2027-01-04T07:30:00+00:00"),
        (["daily at 3pm", "--tz", "europe/berlin"], "2027-01-04T15:00:00+01:00"),
        (["{hours: 08, minutes: 05}", "--previous"], "2027-01-03T08:05:00+00:00"),
        (["at: 22:30"], "2027-01-04T22:30:00+00:00"),
        (["hourly"], "2027-01-04T01:00:00+00:00"),
        (["w"], "2027-01-04T09:00:00+09:00"),
        (["w/b"], "2027-01-05T08:00:00+09:00"),
    ],
)
def test_next(two_jobs, arguments, expected):
    assert two_jobs.flowrun("next", *arguments, "--from", "2027-01-04", "-n", 1).stdout == expected + "\n"


@pytest.mark.parametrize(("rule", "word"), [("{hour: 3}", "hours"), ("0 0 30 2 *", "never"), ("ww", "'w'")])
def test_a_bad_rule_is_explained(two_jobs, rule, word):
    assert word in two_jobs.flowrun("next", rule, status=2).stderr


def test_unrelated_jobs_are_run_by_name_or_all_together(two_jobs):
    assert "--all" in two_jobs.flowrun("run", "w", status=2).stderr
    assert task_states(two_jobs.json("run", "w/b")) == {"b": "success"}
    assert task_states(two_jobs.json("run", "w", "--all")) == {"a": "success", "b": "success"}
    assert len(two_jobs.history("w/b")) == 1 and len(two_jobs.history("w")) == 2
