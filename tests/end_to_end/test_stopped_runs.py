import signal
import sys

import pytest
from support import wait_for


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who holds a lock")
def test_status_names_a_stopped_process_that_has_a_run(box):
    box.write("w.yaml", "tasks: {t: echo x >> began; sleep 60}")
    box.flowrun("tick")
    run = box.start("run", "w", process_group=0)
    wait_for(lambda: box.read("began"))
    run.send_signal(signal.SIGTSTP)
    try:
        [complaint] = wait_for(lambda: box.json("status", status=None)["complaints"])
    finally:
        run.send_signal(signal.SIGCONT)
    assert "run 1 of 'w'" in complaint and f"kill -CONT {run.pid}" in complaint
    assert box.json("status")["healthy"]
