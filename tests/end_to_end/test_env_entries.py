"""What an entry of `env` can read."""

import pytest
from support import task_of, task_states


def output(box, *args):
    return task_of(box.json("run", "w", *args), "t")["output"]


def test_earlier_entries_at_every_level(box):
    box.write(
        "flowrun.yaml", 'env: {A: a, B: "${{ env.A }}b"}\ndefaults: {env: {C: "${{ env.B }}c", D: "${{ env.C }}d"}}'
    )
    box.write("w.yaml", """
        env: {E: "${{ env.D }}e", F: "${{ env.E }}f"}
        defaults: {env: {G: "${{ env.F }}g", H: "${{ env.G }}h"}}
        tasks:
          t:
            env: {A: "${{ env.H }}${{ env.A }}", Z: "${{ env.A }}z"}
            if: env.Z == 'abcdefghaz' and command('test $Z = abcdefghaz')
            run: echo $Z
            output: text
    """)  # fmt: skip
    assert output(box) == "abcdefghaz"
    assert "warning" not in box.flowrun("validate").stdout


def test_parameters_and_the_runs_variables_are_read_and_not_changed(box):
    box.write(".env", "FILED=$region-${FLOWRUN_TASK}\nFLOWRUN_ATTEMPT=9\n")
    box.write("w.yaml", """
        params: {region: eu}
        env_file: .env
        env: {region: mars, OUT: "${{ env.FLOWRUN_RUN_DIR }}/${{ env.region }}"}
        tasks:
          t:
            foreach: [x]
            if: command('test $OUT = $FLOWRUN_RUN_DIR/us')
            env: {ALL: "${{ env.FILED }} ${{ env.FLOWRUN_ITEM }} ${{ env.FLOWRUN_ATTEMPT }}"}
            run: echo $ALL $region ${OUT#$FLOWRUN_RUN_DIR}
            output: text
    """)  # fmt: skip
    assert output(box, "-p", "region=us") == ["us-t x 1 us /us"]


def test_entries_read_each_other_across_extends(box):
    box.write("_base.yaml", 'env: {BASE: /srv, CACHE: "${{ env.BASE }}/${{ env.APP }}"}')
    box.write("w.yaml", """
        extends: _base.yaml
        env: {ROOT: /mnt, BASE: "${{ env.ROOT }}/srv", APP: shop}
        tasks: {t: {run: echo $CACHE, output: text}}
    """)  # fmt: skip
    assert output(box) == "/mnt/srv/shop"
    assert "warning" not in box.flowrun("validate").stdout


def test_an_entry_that_needs_a_run_is_not_half_filled_before_one(box):
    box.write("w.yaml", """
        if: command('test "$OUT" != /tmp')
        env: {OUT: "${{ env.FLOWRUN_TASK }}/tmp"}
        tasks: {t: test $OUT = t/tmp}
    """)  # fmt: skip
    assert task_states(box.json("run", "w")) == {"t": "success"}


LATER = 'env: {A: "${{ env.B }}", B: b}'


@pytest.mark.parametrize(("file", "text", "words"), [
    ("flowrun.yaml", LATER, "move 'B' above 'A'"),
    ("w.yaml", LATER + "\ntasks: {t: x}", "move 'B' above 'A'"),
    ("w.yaml", f"defaults: {{{LATER}}}\ntasks: {{t: x}}", "move 'B' above 'A'"),
    ("w.yaml", f"tasks: {{t: {{run: x, {LATER}}}}}", "move 'B' above 'A'"),
    ("w.yaml", 'env: {A: "${{ env.B }}"}\ntasks: {t: {run: x, env: {B: b}}}', "before the task 't' sets 'B'"),
    ("w.yaml", 'tasks: {a: {run: x, output: text}, t: {needs: a, run: x, env: {N: "${{ outputs.a }}"}, if: env.N}}',
     "cannot read env.N"),
])  # fmt: skip
def test_a_read_that_comes_too_early_gets_a_warning(box, file, text, words):
    box.write("w.yaml", "tasks: {t: x}")
    box.write(file, text)
    done = box.flowrun("validate")
    assert (done.stdout + done.stderr).count(words) == 1


def test_a_condition_reads_parameters_and_the_runs_variables_through_env(box):
    box.write("w.yaml", """
        params: {region: eu}
        env: {FLAG: "${{ env.FLOWRUN_RUN_DIR }}/${{ params.region }}"}
        tasks:
          a: touch $FLOWRUN_RUN_DIR/us
          t: {needs: a, if: env.region == 'us' and file_exists(env.FLAG), run: "true"}
    """)  # fmt: skip
    assert task_states(box.json("run", "w", "-p", "region=us")) == {"a": "success", "t": "success"}
