import pytest


@pytest.mark.usefixtures("any_database")
def test_logs_says_that_a_log_was_pruned(box):
    box.write("flowrun.yaml", "retention: {size: 1MB}")
    box.write("loud.yaml", "tasks: {t: 'test -e quiet && echo again || head -c 1500000 /dev/zero'}")
    box.write("w.yaml", "tasks: {call: {workflow: loud}}")
    box.flowrun("run", "w")
    assert box.json("prune")["logs"] == 1
    for words in ([1], [2], [2, "t"]):
        done = box.flowrun("logs", *words)
        assert not done.stdout and "the logs of run 2 were pruned" in done.stderr
    box.write("quiet", "")
    box.flowrun("retry", 2, "--from", "t")
    done = box.flowrun("logs", 2, "t")
    assert done.stdout == "again\n" and "from before it was retried" in done.stderr
