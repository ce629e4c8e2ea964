"""A retry never goes on without the files that earlier tasks left in the scratch folder."""

import pytest
from support import task_states

WRITE = 'echo made >> trail; echo data > "$FLOWRUN_RUN_DIR/f"'
READ = 'cat "$FLOWRUN_RUN_DIR/f"'
PIPELINE = f"""
tasks:
  extract: {WRITE}
  load: {{needs: extract, run: '{READ}'}}
"""


@pytest.mark.usefixtures("any_database")
def test_a_successful_run_is_retried_only_from_where_its_files_are_made(box):
    box.write("w.yaml", PIPELINE)
    box.flowrun("run", "w")
    before = box.json("show", 1)
    for flags in ([], ["--latest"]):
        said = box.flowrun("retry", 1, "--from", "load", *flags, status=2).stderr
        assert "scratch folder of run 1" in said and "retry run 1 with --from extract" in said
    assert box.json("show", 1) == before
    box.flowrun("retry", 1, "--from", "extract")
    assert box.read("trail") == ["made", "made"] and not list(box.state.glob("**/scratch/*"))
    box.flowrun("retry", 1, "--from", "load", status=2)


def test_a_folder_that_held_no_files_is_not_missed(box):
    box.write("w.yaml", "tasks: {extract: 'test -d $FLOWRUN_RUN_DIR', load: {needs: extract, run: echo x >> trail}}")
    box.flowrun("run", "w")
    box.flowrun("retry", 1, "--from", "load")
    assert box.read("trail") == ["x", "x"]


def test_files_that_were_made_again_serve_the_next_retry(box):
    box.write("w.yaml", PIPELINE.replace(READ, f"test ! -e broken && {READ}"))
    box.flowrun("run", "w")
    broken = box.write("broken", "")
    box.flowrun("retry", 1, "--from", "extract", status=1)
    broken.unlink()
    assert task_states(box.json("retry", 1)) == {"extract": "success", "load": "success"}
    assert box.read("trail") == ["made", "made"]


def test_with_several_first_tasks_the_hint_is_a_new_run(box):
    box.write("w.yaml", f"schedule: daily\n{PIPELINE}  other: 'true'\n")
    box.flowrun("run", "w", "--slot", "2020-01-01")
    assert "flowrun run w --slot 2020-01-01T00:00" in box.flowrun("retry", 1, "--from", "load", status=2).stderr


def test_the_items_that_a_retry_keeps_count_as_writers(box):
    task = f"{{foreach: [a, b], allow_failure: true, run: '{WRITE}; test $FLOWRUN_ITEM = a'}}"
    box.write("w.yaml", f"tasks: {{each: {task}}}")
    box.flowrun("run", "w")
    assert "--from each" in box.flowrun("retry", 1, status=2).stderr


def test_files_that_the_run_removed_itself_count_too(box):
    box.write("w.yaml", PIPELINE + "  tidy: {needs: load, run: 'rm $FLOWRUN_RUN_DIR/f'}\n")
    box.flowrun("run", "w")
    assert "--from extract" in box.flowrun("retry", 1, "--from", "load", status=2).stderr


def test_the_new_run_of_the_hint_has_the_same_parameters_and_tasks(box):
    box.write("w.yaml", f"params: {{n: 1, m: 1}}\n{PIPELINE}  other: 'true'\n  left: 'true'\n")
    chosen = "-p n=5 -t extract -t load -t other"
    box.flowrun("run", "w", *chosen.split())
    assert f"flowrun run w {chosen}`" in box.flowrun("retry", 1, "--from", "load", status=2).stderr
