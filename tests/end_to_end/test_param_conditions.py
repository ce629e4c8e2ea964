"""Parameters without `type`, from where they are given to the `if` that reads them."""

from support import task_states


def test_no_is_false_from_the_command_line_and_from_a_parent(box):
    box.write(
        "w.yaml", "params: {purge: true}\ntasks: {t: {if: params.purge, run: touch purged}, u: echo $purge >> got}"
    )
    box.write("parent.yaml", "tasks: {t: {workflow: w, params: {purge: \"${{ 'of' + 'f' }}\"}}}")
    box.flowrun("run", "w", "-p", "purge=No")
    box.flowrun("run", "parent")
    assert "true or false" in box.flowrun("run", "w", "-p", "purge=perhaps", status=2).stderr
    assert box.read("got") == ["false", "false"] and not (box.folder / "purged").exists()


def test_a_number_keeps_its_spelling_and_compares_as_a_number(box):
    box.write("w.yaml", """
        params: {price: 2.5, code: 1}
        tasks: {t: {if: params.price == 1.5 and params.code < 10, run: test "$price $code" = "1.50 007"}}
    """)  # fmt: skip
    assert task_states(box.json("run", "w", "-p", "price=1.50", "-p", "code=007")) == {"t": "success"}
    assert "not a number" in box.flowrun("run", "w", "-p", "price=1.5", "-p", "code=abc", status=1).stdout
