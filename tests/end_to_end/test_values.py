"""Values, environment and secrets, from the file to the process."""

from support import task_of

AWKWARD = "a b; $(touch oops) 'q' \"q\" & ${{ 1 + 1 }}"


def test_a_value_stays_text_wherever_it_goes(box):
    box.write("m.py", "def same(value):\n    return value\n")
    box.write("w.yaml", """
        params: {note: plain}
        tasks:
          shell: {run: 'echo "$note"', output: text}
          env: {needs: shell, env: {A: "${{ outputs.shell }}"}, run: 'echo "$A"', output: text}
          argv: {run: [echo, "${{ params.note }}"], output: text}
          call: {call: "m:same", args: {value: "${{ params.note }}"}}
          each: {foreach: ["${{ params.note }}"], run: 'echo "$FLOWRUN_TASK $FLOWRUN_ITEM"', output: text}
    """)  # fmt: skip
    run = box.json("run", "w", "-p", f"note={AWKWARD}")
    assert {task_of(run, name)["output"] for name in ("shell", "env", "argv", "call")} == {AWKWARD}
    assert task_of(run, "each")["output"] == [f"each {AWKWARD}"] and not (box.folder / "oops").exists()


def test_a_probe_has_its_tasks_environment(box):
    box.write(".env", "FILED=1\n")
    box.write("w.yaml", """
        params: {size: 2}
        env_file: .env
        tasks:
          t: {env: {OWN: "${{ params.size + 1 }}"}, if: "command('test $FILED$size$OWN = 123')", run: "true"}
    """)  # fmt: skip
    assert task_of(box.json("run", "w"), "t")["state"] == "success"


def test_secrets_are_neither_shown_nor_stored(box):
    box.env["API_KEY"] = "sample-9f8e7d6c"
    box.write("declares.yaml", "secrets: API_KEY\ntasks: {t: 'true'}\n")
    box.write("w.yaml", """
        tasks:
          prints: echo "key $API_KEY"
          keeps: {run: echo "$API_KEY", output: text}
          lacks: {secrets: NOT_SET, run: touch began}
          mints: {run: echo minted-$((1000 + 234)), output: secret}
          uses: {needs: mints, env: {TOKEN: "${{ outputs.mints }}"}, run: 'echo "token $TOKEN" | tee used'}
    """)  # fmt: skip
    done = box.flowrun("run", "w", status=1)
    run = box.json("show", box.history("w")[0]["id"], status=None)
    shown = done.stdout + done.stderr + box.flowrun("logs", "w").stdout + str(run)
    assert "key ***" in shown and "token ***" in shown and box.read("used") == ["token minted-1234"]
    assert "holds a secret" in task_of(run, "keeps")["reason"]
    assert "NOT_SET" in task_of(run, "lacks")["reason"] and not (box.folder / "began").exists()
    for value in ("sample-9f8e7d6c", "minted-1234"):
        assert value not in shown
        assert [path for path in box.state.rglob("*") if path.is_file() and value.encode() in path.read_bytes()] == []
