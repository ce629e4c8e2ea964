"""An uploaded log reads like its file."""

from contextlib import closing

import pytest

from runner.cluster.log_upload import LogUpload
from runner.execution.supervisor.task import Log
from runner.model.records import TaskRun
from runner.model.state_paths import Layout
from runner.operations.queries import run_pages
from runner.store.cluster import logs
from runner.store.connect import open_postgres

LIMIT = 10_000


@pytest.mark.parametrize("every", [7, 300, 5000], ids="uploaded-every-{}-lines".format)
def test_the_copy_follows_a_log_that_is_cut(tmp_path, postgres, every):
    path, layout = tmp_path / "log", Layout(str(tmp_path), postgres)
    log, upload = Log(str(path), LIMIT), LogUpload("1.0.1", str(path), LIMIT * 4 // 5)
    with closing(open_postgres(layout)) as database:
        for count in range(1, 2001):
            log.write(b"%07d\0\xff\n" % count)
            if count % every == 0 or count == 2000:
                upload.send(database)
                assert logs.open_uploaded(database, (1, 0, 1)).read() == path.read_bytes()
        assert logs.size(database) == path.stat().st_size <= LIMIT
        local = run_pages.LogFile(TaskRun(1, "a", 0, attempts=1), 1, str(path), False)
        shared = local._replace(path="", layout=layout)
        for offset in (0, 1234, -500):
            assert run_pages.log_window(shared, offset, 300) == run_pages.log_window(local, offset, 300)
        assert run_pages.search_log(shared, "000200") == run_pages.search_log(local, "000200")
        logs.remove(database, [1])
        assert logs.size(database) == 0
