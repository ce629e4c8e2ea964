import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from support import wait_for

from runner import Project


def flatten(reasons):
    return [each for reason in reasons for each in (reason, *flatten(reason["parts"]))]


def why(box, *args):
    """The headline, and each reason by its text."""
    view = box.json("why", *args)
    return view["headline"], {reason["text"]: reason for reason in flatten(view["reasons"])}


def until_headline_has(box, words, *args):
    return wait_for(lambda: (answer := why(box, *args)) and words in answer[0] and answer)


def starting(reasons, text):
    return next(reason for key, reason in reasons.items() if key.startswith(text))


def test_without_state_it_answers_and_touches_nothing(box):
    box.write("w.yaml", "when: command('touch asked') and file_exists('go', settle=0)\ntasks: {t: 'true'}")
    box.write("go", "")
    headline, reasons = why(box, "w")
    assert "no scheduler is running" in headline
    assert reasons["file_exists('go', settle=0)"]["state"] == "true"
    assert reasons["command('touch asked')"]["state"] == "unknown"
    assert not box.state.exists()
    assert not (box.folder / "asked").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        pytest.param("tasks: {t: 'true'}", "manual runs only", id="no-rule"),
        pytest.param("enabled: false\nschedule: daily\ntasks: {t: 'true'}", "is disabled", id="disabled"),
        pytest.param("tasks: {t: {comand: x}}", "comand", id="broken"),
        pytest.param(
            "tasks:\n" + "".join(f"  t{n}: {{schedule: daily, run: x}}\n" for n in range(50)),
            "and 42 more jobs",
            id="many-jobs",
        ),
    ],
)
def test_what_the_file_alone_explains(box, text, words):
    box.write("w.yaml", text)
    assert words in box.flowrun("why", "w").stdout


def test_bad_input_is_refused(box):
    box.write("sales.yaml", "schedule: daily\ntasks: {t: 'true'}")
    assert "did you mean 'sales'" in box.flowrun("why", "sale", status=2).stderr
    assert "--at" in box.flowrun("why", "sales", "--at", "teatime", status=2).stderr


def test_the_next_chance_is_the_clocks_and_names_what_else_is_lacking(box):
    box.write("a.yaml", "tasks: {t: 'true'}")
    box.write("w.yaml", "when: during(years=2090, hours=6) and after_success('a/')\ntasks: {t: 'true'}")
    chance = starting(why(box, "w")[1], "next chance")
    assert chance["time"] == "2090-01-01T06:00:00+00:00"
    assert chance["note"] == "provided that after_success('a/')"


def test_a_wait_is_followed_into_another_workflow(box):
    box.write(
        "a.yaml", "tasks: {t: {when: \"file_exists('go', settle=0)\", needs: s, run: x}, s: 'true', u: {needs: t}}"
    )
    box.write("b.yaml", "tasks: {t: {needs: a/u, run: x}, u: {needs: t}}")
    box.start("run", "a")
    until_headline_has(box, "file_exists('go', settle=0)", "a")
    box.start("run", "b")
    _, reasons = until_headline_has(box, "held up by 't'", "b/u")
    need = starting(reasons, "needs 'a/u'")
    below = {reason["text"]: reason["state"] for reason in flatten(need["parts"])}
    assert below["when: file_exists('go', settle=0)"] == "false"
    assert starting(reasons, "the wait expires")["time"]


def test_conditions_under_a_running_scheduler(box):
    box.write("spent.yaml", "when: file_exists('spent.yaml')\ntasks: {t: 'true'}")
    box.write("broken.yaml", "when: python('absent:check')\ntasks: {t: 'true'}")
    box.write("settled.yaml", "when: during(years=2090) and command('true')\ntasks: {t: 'true'}")
    box.start("up")
    _, reasons = until_headline_has(box, "already ran", "spent")
    assert starting(reasons, "last: run")["state"] == "success"
    _, reasons = until_headline_has(box, "could not be checked", "broken")
    assert "absent" in reasons["when: python('absent:check')"]["note"]
    assert "not checked" in why(box, "settled")[1]["command('true')"]["note"]
    assert "is run 1, which succeeded" in why(box, "spent", "--at", "2001-01-01")[0]


def test_what_happened_at_scheduled_times(box):
    box.write("w.yaml", "schedule: every 1s\ntasks: {a: sleep 1.3; exit 3, b: {needs: a}}")
    up = box.start("up")
    wait_for(lambda: {"failed", "skipped"} <= {run["state"] for run in box.history("w")})
    up.terminate()
    up.wait(20)
    runs = {run["state"]: run for run in box.history("w")}

    headline, reasons = why(box, "w", "--at", runs["failed"]["slot"])
    assert "failed in run 1, scheduled for" in headline
    assert "3" in reasons["'a' failed"]["note"]
    assert "'b' was blocked" in reasons
    assert "was blocked in run 1" in why(box, "w/b", "--at", runs["failed"]["slot"])[0]
    assert "run 1 was still running" in why(box, "w", "--at", runs["skipped"]["slot"])[0]
    assert "because the scheduler had not loaded it yet" in why(box, "w", "--at", "2001-01-01")[0]
    assert "flowrun backfill w --from 2001-01-01T" in box.flowrun("why", "w", "--at", "2001-01-01").stdout
    assert "still to come" in why(box, "w", "--at", (datetime.now(UTC) + timedelta(days=1)).isoformat())[0]
    wait_for(lambda: "no scheduler has started" in why(box, "w", "--at", datetime.now(UTC).isoformat())[0])


def test_a_queued_run_waits_for_the_one_just_ahead_of_it(box):
    box.write("w.yaml", "overlap: queue\ntasks: {t: sleep 60}")
    for count in (1, 2, 3):
        box.start("run", "w")
        wait_for(lambda count=count: len(box.history()) == count)
    third = starting(why(box, "w", "--at", "2099-01-01")[1], "before: run 3")
    assert third["parts"][0]["text"].startswith("run 2 is queued")


def test_needs_that_are_met_wait_for_the_overlapping_run(box):
    box.write("a.yaml", "tasks: {t: 'true'}")
    box.write("b.yaml", "tasks: {t: {needs: a/t, run: sleep 60}}")
    box.start("up")
    until_headline_has(box, "is waiting for a new result from 'a/t'", "b")
    box.flowrun("run", "a")
    until_headline_has(box, "is running", "b")
    box.flowrun("run", "a")
    assert "next chance: as soon as run 2 has ended" in why(box, "b")[1]


def test_a_when_that_was_passed_is_not_blamed_for_a_wait_on_if(box):
    conditions = "when: \"file_exists('go', settle=0)\", if: \"file_exists('new', settle='1h')\""
    box.write("w.yaml", f"tasks: {{s: 'true', t: {{needs: s, {conditions}, run: x}}}}")
    box.write("go", "")
    box.write("new", "")
    box.start("run", "w")
    until_headline_has(box, "still being written", "w")
    (box.folder / "go").unlink()
    assert [text.partition(":")[0] for text in why(box, "w")[1] if text.startswith(("when:", "if:"))] == ["if"]


def test_a_run_whose_when_was_met_waits_for_a_retried_run(box):
    task = "test -e again && sleep 60"
    box.write("w.yaml", f"schedule: yearly\nwhen: file_exists('go', settle=0, poll='100ms')\ntasks: {{t: {task}}}")
    box.flowrun("run", "w", "--force", status=1)
    box.write("again", "")
    box.start("run", "w")
    until_headline_has(box, "is queued as run 2", "w")
    box.start("retry", "1")
    until_headline_has(box, "is running", "w")
    box.write("go", "")
    wait_for(lambda: box.json("show", 2)["reason_code"] == "overlap")
    assert not [text for text in why(box, "w")[1] if text.startswith(("when:", "the wait expires"))]


@pytest.mark.parametrize(
    "text", ["when: file_exists('f')\ntasks: {t: x}", "tasks: {t: {run: x, when: file_exists('f')}}"]
)
def test_a_wait_that_was_stored_without_a_code_is_explained(box, text):
    box.write("w.yaml", text)
    box.flowrun("run", "w", "--detach")
    box.flowrun("tick")
    with closing(sqlite3.connect(box.state / "state.db")) as database, database:
        database.executescript("UPDATE runs SET reason_data = NULL; UPDATE tasks SET reason_data = NULL")
    answer = Project(box.folder, box.state).why("w")
    assert "no file matches" in yaml.safe_dump(answer)  # which takes only plain data
