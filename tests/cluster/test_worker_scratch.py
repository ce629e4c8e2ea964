from contextlib import closing
from pathlib import Path

from runner.cluster.checkout import Checkout
from runner.model.state_paths import Layout
from runner.store.connect import open_database
from runner.store.reader import Reader


def test_a_retry_knows_of_scratch_files_that_a_worker_removed(box, postgres):
    box.env["FLOWRUN_DATABASE"] = postgres
    box.write("w.yaml", "tasks: {a: 'true', b: {needs: a, run: 'true'}}")
    box.flowrun("run", "w")
    layout = Layout(str(box.root / "worker"), postgres)
    Path(layout.scratch(1), "made by a").mkdir(parents=True)
    with closing(Reader(open_database(layout))) as store:
        Checkout(layout).clear_scratch(store)
    assert not Path(layout.scratch(1)).exists()
    assert "--from a" in box.flowrun("retry", 1, "--from", "b", status=2).stderr
