import pytest
from support import epoch

from runner.model.errors import FlowrunError
from runner.operations.plan.plan import plan
from runner.operations.plan.request import PlanRequest, workspace_for
from runner.operations.views.build import job_view

MONDAY = "2027-01-04T00:00"
NIGHTLY = "schedule: 0 2 * * *\ntasks: {t: x}"


def when(condition, schedule=None):
    return f'when: "{condition}"\ntasks: {{t: x}}' + (f"\nschedule: {schedule}" if schedule else "")


def planned(project, **options):
    return plan(project, PlanRequest(MONDAY, **options), with_tasks=True)


def runs_of(view, job):
    return [f"{run['slot'][5:19]} {run['state']}" for run in view["runs"] if run["job"] == job]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param(when("monthly(on=20)"), ["01-20T00:00:00 success"], id="clock"),
        pytest.param(when("after_success('monthly/')"), ["02-01T03:00:00 success"], id="after-a-first-run"),
        pytest.param("tasks: {t: {needs: monthly/t, run: x}}", ["02-01T03:00:00 success"], id="follows-needs"),
        pytest.param(when("after_failure('nightly/')"), [], id="never"),
        pytest.param(when("minutely() and after_failure('often/')"), [], id="never-but-often-looked-at"),
        pytest.param(
            when("weekly(on='fri') and succeeded('nightly/', within='1h')"), ["01-08T02:00:00 success"], id="history"
        ),
        pytest.param("schedule: 0 9 1 6 *\ntasks: {t: {needs: often/t, run: x}}", ["06-01T09:00:00 success"], id="far"),
        pytest.param(
            "schedule: 0 9 9 1 *\ntasks: {t: {needs: monthly/, run: x}}", ["01-09T09:00:00 failed"], id="unowed"
        ),
        pytest.param("schedule: 0 9 9 1 *\nenabled: false\ntasks: {t: x}", [], id="disabled"),
    ],
)
def test_the_first_run_after_the_default_span(workspace, text, expected):
    often, monthly = (NIGHTLY.replace("0 2 *", rule) for rule in ("0/10 * *", "0 3 1"))
    view = planned(workspace(w=text, nightly=NIGHTLY, often=often, monthly=monthly))
    assert runs_of(view, "w") + runs_of(view, "w/t") == expected
    assert [len(runs_of(view, job)) for job in ("nightly", "often", "monthly")] == [1, 144, 1]


@pytest.mark.parametrize(
    ("text", "takes", "expected"),
    [
        pytest.param(
            when("after_success('nightly/') and daily(after='01:00')", "0 0 * * *"), "0s", "success", id="waits"
        ),
        pytest.param("schedule: 0 0 * * *\noverlap: replace\ntasks: {t: x}", "30h", "cancelled", id="is-replaced"),
        pytest.param("schedule: {at: '00:00', jitter: 1h}\ntasks: {t: x}", "0s", "success", id="jitter"),
    ],
)
def test_the_end_of_the_plan_does_not_change_its_last_run(workspace, text, takes, expected):
    request = PlanRequest("2027-01-04T12:00", "2027-01-05T00:00", takes=[f"w/t={takes}"])
    view = plan(workspace(w=text, nightly=NIGHTLY), request, with_tasks=False)
    assert [(run["job"], run["state"]) for run in view["runs"]] == [("w", expected)]


def test_one_workflow_is_planned_with_those_that_it_names(workspace):
    project = workspace(a=NIGHTLY, b=when("after_success('a/')"), c=when("after_success('b/')"))
    view = planned(workspace_for("c", project.root, project.state_dir), takes=["a/t=1h", "b/t=5m"])
    assert [job["name"] for job in view["jobs"]] == ["c"]
    assert [run["slot"] for run in view["runs"]] == ["2027-01-04T03:05:00+00:00"]


@pytest.mark.parametrize(
    ("condition", "assume", "count"),
    [
        ("file_exists('a')", [], 1),
        ("file_exists('a')", ["file_exists=false"], 0),
        ("file_exists('a') and not file_exists('b')", ['file_exists( "b" )=FALSE'], 1),
        ("file_exists('a') and not file_exists('b')", ["file_exists(a)=true", "file_exists=false"], 1),
        ("daily() and command('x=1 y')", ["command('x=1 y')=false"], 0),
        ("file_changed('a')", [], 1),
        ("file_changed('a')", ["file_changed=false"], 0),
    ],
)
def test_external_checks_are_assumed(workspace, condition, assume, count):
    assert len(planned(workspace(w=when(condition)), assume=assume)["runs"]) == count


@pytest.mark.parametrize(
    ("options", "message", "hint"),
    [
        ({"takes": ["w/t"]}, "gives no duration", "="),
        ({"takes": ["w/t=soon"]}, "--takes", ""),
        ({"takes": ["w/tt=1h"]}, "no task 'w/tt'", "'w/t'"),
        ({"fail": ["t"]}, "no task 't'", "'w/t'"),
        ({"fail": ["w/join"]}, "runs nothing", ""),
        ({"assume": ["file_exists"]}, "=true or =false", ""),
        ({"assume": ["file_exist=false"]}, "no external check", "'file_exists'"),
        ({"assume": ["daily=false"]}, "no external check", "file_exists"),
    ],
)
def test_a_what_if_that_matches_nothing_is_refused(workspace, options, message, hint):
    project = workspace(w="when: daily() and file_exists('a')\ntasks: {t: x, join: {needs: t}}")
    with pytest.raises(FlowrunError, match=message) as caught:
        planned(project, **options)
    assert hint in caught.value.hint


@pytest.mark.parametrize(
    ("tasks", "options", "expected"),
    [
        ("{t: x}", {}, []),
        ("{t: x}", {"takes": ["w/t=13h"]}, ["1 run will overlap and be skipped"]),
        (
            "{t: {when: \"file_exists('a')\", run: x}}",
            {"assume": ["file_exists=false"]},
            ["2 runs will give up waiting"],
        ),
        ("{t: x, u: {needs: t, run: x}}", {"fail": ["w/t"]}, ["2 runs will have blocked tasks", "2 runs will fail"]),
    ],
)
def test_warnings(workspace, tasks, options, expected):
    view = planned(workspace(w=f"schedule: 0 6,18 * * *\ntasks: {tasks}"), **options)
    assert [warning.removeprefix("w: ").partition(",")[0] for warning in view["warnings"]] == expected


@pytest.mark.parametrize(
    ("text", "rule", "following"),
    [
        (when("daily(after='06:00')"), "when daily(after='06:00')", "2027-01-04T06:00:00+00:00"),
        (when("daily() and file_exists('a')"), "when daily() and file_exists('a')", None),
        (when("after_success('a/')"), "when after_success('a/')", None),
        (
            when("file_exists('a')", "0 2 * * *"),
            "at 02:00 every day, once file_exists('a')",
            "2027-01-04T02:00:00+00:00",
        ),
        ("tasks: {t: {needs: [a/t, a/], upon: any_failure, run: x}}", "after a failure of a/t or a/", None),
    ],
)
def test_a_rule_in_words_and_its_next_run(workspace, text, rule, following):
    workflow = workspace(w=text, a=NIGHTLY).workflow("w")
    view = job_view(workflow, workflow.jobs[0], epoch(MONDAY), None)
    assert (view["rule"], view["next"]) == (rule, following)
