import pytest

from runner.loading import load_project


def load(box, text, **others):
    for name, content in {"w": text, **others}.items():
        box.write(f"{name}.yaml", content)
    return load_project(str(box.folder))


@pytest.mark.parametrize(
    ("text", "jobs"),
    [
        ("tasks: {a: x, b: {needs: a}}", {"w": "ab"}),
        ("schedule: daily\ntasks: {a: x, b: {needs: a, schedule: weekly}, c: {needs: b}}", {"w": "a", "w/b": "bc"}),
        ("tasks: {a: {schedule: daily}, b: x, c: {needs: [a, b]}}", {"w": "b", "w/a": "a", "w/c": "c"}),
        ("tasks: {a: {needs: other/t}, b: {needs: [a, other/]}}", {"w/a": "ab"}),
        ("schedule: daily\ntasks: {a: {needs: other/t}, b: {when: daily()}}", {"w": "ab"}),
        ("tasks: {a: {when: daily()}, b: {needs: w/a, when: hourly()}}", {"w/a": "ab"}),
    ],
)
def test_a_file_is_split_into_jobs(box, text, jobs):
    workflow = load(box, text, other="tasks: {t: x}").workflows["w"]
    assert {job.name: "".join(job.tasks) for job in workflow.jobs} == jobs


@pytest.mark.parametrize(
    ("line", "column", "words"),
    [
        ("needs: othre/t", 12, "'other'"),
        ("needs: other/tt", 12, "no task 'tt'"),
        ("needs: w/", 12, "cycle"),
        ("needs: loop/t", 12, "loop/t -> w/a -> loop/t"),
        ("when: daily() and dayly()", 23, "daily"),
        ("when: running('other')", 11, "'other/'"),
        ("when: 1 > 2", 11, "'if'"),
        ("if: states.b == 'failed'", 9, "not upstream"),
        ("if: business_day('Narnia')", 9, "unknown calendar"),
        ("overlap: queue", 5, "no schedule or trigger of its own"),
        ("renamed_from: b", 19, "still a task"),
    ],
)
def test_a_mistake_is_placed(box, line, column, words):
    text = f"tasks:\n  b: x\n  a:\n    {line}\n"
    catalog = load(box, text, other="tasks: {t: x}", loop="tasks: {t: {needs: w/a}}")
    [problem] = [problem for problem in catalog.problems if problem.file.endswith("w.yaml")]
    assert (problem.line, problem.column) == (4, column)
    assert words in f"{problem.message} {problem.hint}"
