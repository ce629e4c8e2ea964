"""What later tasks read of an output that is secret, has failed items, or could not be kept."""

import pytest
from support import task_of, task_states, wait_for

JOB = """
def odd(): return object()
def same(value): return value
def odd_if(wanted): return object() if wanted else "plain"
def text(size): return "x" * size
"""


def reader(expression, needs="t"):
    return f'{{needs: {needs}, upon: all_done, call: "job:same", args: ["${{{{ {expression} }}}}"]}}'


@pytest.fixture(autouse=True)
def job(box):
    box.write("job.py", JOB)


def test_a_failed_item_is_null_until_a_retry_mends_it(box):
    each = "{foreach: [a, b, c], run: 'test $FLOWRUN_ITEM != b -o -e fixed; echo $FLOWRUN_ITEM', output: text}"
    box.write("w.yaml", f"tasks: {{t: {each}, read: {reader('outputs.t')}}}")
    assert task_of(box.json("run", "w", status=1), "read")["output"] == ["a", None, "c"]
    box.flowrun("retry", 1, status=1)
    assert task_of(box.json("show", 1), "read")["output"] == ["a", None, "c"]
    box.write("fixed", "")
    box.flowrun("retry", 1)
    assert task_of(box.json("show", 1), "read")["output"] == ["a", "b", "c"]


def test_a_failed_item_is_null_in_and_around_a_child_run(box):
    each = "{foreach: [1, 2], run: test $FLOWRUN_ITEM = 1; echo ok, output: text, allow_failure: true}"
    box.write("child.yaml", f"params: {{n: 0}}\ntasks: {{each: {each}, check: {{run: test $n = 1}}}}")
    children = "{foreach: [1, 2], workflow: child, params: {n: '${{ item }}'}, allow_failure: true}"
    box.write("w.yaml", f"tasks: {{t: {children}, read: {reader('outputs.t')}}}")
    assert task_of(box.json("run", "w"), "read")["output"] == [{"each": ["ok", None]}, None]


def test_a_failed_item_is_null_among_secret_outputs(box):
    box.write(
        "w.yaml",
        """
        tasks:
          t:
            foreach: [1, 2]
            run: |
              echo '{"token": "t0ken"}'; test $FLOWRUN_ITEM = 2
            output: secret
            allow_failure: true
          read: {needs: t, if: "outputs.t[0] == null", run: [touch, "${{ outputs.t[1].token }}"]}
        """,
    )
    assert "t0ken" not in str(box.json("run", "w"))
    assert (box.folder / "t0ken").exists()


@pytest.mark.parametrize("action", ["run: cat login.json", "call: 'login:text'"])
def test_a_secret_output_has_fields_and_is_still_its_text(box, action):
    printed = '{\n  "token":"t0ken",  "rate": 1.50, "scopes": ["r\\u0065ad"]\n}'
    box.write("login.json", printed + "\n")
    box.write("login.py", f"def text(): return {printed!r}")
    box.write(
        "w.yaml",
        """
        tasks:
          login: {ACTION, output: secret}
          read:
            needs: login
            env: {ALL: "${{ outputs.login }}", PARTS: "${{ outputs.login.token }} ${{ outputs.login.scopes[0] }}"}
            run: printf %s "$ALL" > all; echo $PARTS > parts
        """.replace("ACTION", action),
    )
    box.flowrun("run", "w")
    assert ((box.folder / "all").read_text(), box.read("parts")) == (printed, ["t0ken read"])


def test_only_what_reads_a_result_that_was_not_kept_fails(box, any_database):
    box.write(
        "w.yaml",
        f"""
        tasks:
          t: {{call: "job:odd", retry: 2}}
          after: {{needs: t, run: "true"}}
          read: {reader("outputs.t")}
          asks: {{needs: t, if: outputs.t == null, run: "true"}}
          each: {{needs: t, foreach: "${{{{ outputs.t }}}}", run: "true"}}
        """,
    )
    box.write("other.yaml", "tasks:\n  read: " + reader("outputs['w/t']", "w/t"))
    box.flowrun("run", "w", status=1)
    box.flowrun("retry", 1, status=1)
    run = box.json("show", 1)
    done = task_of(run, "t")
    assert (done["state"], done["attempts"], done["output"]) == ("success", 1, None)
    assert task_states(run)["after"] == "success" and "its result was not kept" in done["reason"]
    for task in [
        *(task_of(run, name) for name in ("read", "asks", "each")),
        *box.json("run", "other", status=1)["tasks"],
    ]:
        assert task["state"] == "failed" and "was not kept: it holds a value of type object" in task["reason"]


def test_the_other_parts_of_an_output_can_be_read(box):
    box.write("child.yaml", "tasks: {each: {foreach: [false, true], call: 'job:odd_if', args: ['${{ item }}']}}")
    uses = ["outputs.t", "outputs.t.each[1]", "outputs.t.each == []", "len(outputs.t.each)", "not outputs.t"]
    readers = "".join(f", bad{number}: {reader(use)}" for number, use in enumerate(uses))
    box.write("w.yaml", f"tasks: {{t: {{workflow: child}}, good: {reader('outputs.t.each[0]')}{readers}}}")
    run = box.json("run", "w", status=1)
    assert task_of(run, "t")["output"] == {"each": ["plain", None]}
    assert "part of its result was not kept" in task_of(run, "t")["reason"]
    assert task_of(run, "good")["output"] == "plain"
    for number in range(len(uses)):
        assert "the result of 't/each/1' was not kept" in task_of(run, f"bad{number}")["reason"]


def test_outputs_that_are_too_large_together_fail_only_their_reader(box):
    box.write(
        "child.yaml",
        """
        tasks:
          each: {foreach: [1, 2], call: "job:text", args: [2500000]}
          large: {call: "job:text", args: [3000000]}
          medium: {call: "job:text", args: [2000000]}
        """,
    )
    readers = ", ".join(f"{name}: {reader(f'len(outputs.t.{name})')}" for name in ("each", "large", "medium"))
    box.write("w.yaml", f"tasks: {{t: {{workflow: child}}, {readers}}}")
    run = box.json("run", "w", status=1)
    assert task_states(run) == {"t": "success", "each": "failed", "large": "failed", "medium": "success"}
    assert "the outputs of its items are over the limit" in task_of(run, "each")["reason"]
    assert "the outputs of run 2 are over the limit" in task_of(run, "large")["reason"]


def test_outputs_outlive_their_scheduler(box):
    box.write(
        "w.yaml",
        f"""
        when: file_exists('start')
        tasks:
          odd: {{call: "job:odd"}}
          t:
            needs: odd
            foreach: [a, b]
            max_parallel: 1
            run: test $FLOWRUN_ITEM = b; touch began; until [ -e go ]; do sleep 0.05; done; echo b
            output: text
          list: {reader("outputs.t")}
          read: {reader("outputs.odd")}
        """,
    )
    box.write("start", "")
    first = box.start("up")
    try:
        wait_for((box.folder / "began").exists)
        first.kill()
        first.wait()
    finally:
        box.write("go", "")
    box.start("up")
    wait_for(lambda: box.json("show", 1)["state"] == "failed")
    run = box.json("show", 1)
    assert task_of(run, "list")["output"] == [None, "b"] and "type object" in task_of(run, "read")["reason"]
