"""Tasks that a leader adopted are bound by its lease, like those that it started."""

import signal

from support import is_running, wait_for


def test_they_are_killed_when_it_freezes(box, postgres):
    box.env |= {"FLOWRUN_DATABASE": postgres, "FLOWRUN_LEASE": "2"}
    box.write("w.yaml", "schedule: {every: 1000d, immediately: true}\ntasks: {t: echo $$ >> pids; sleep 60}")
    first = box.start("up", "--keep-tasks")
    [pid] = wait_for(lambda: box.read("pids"))
    first.terminate()
    first.wait(20)
    second = box.start("up")
    box.write("beat.yaml", "schedule: every 1s\ntasks: {t: echo x >> beats}")
    wait_for(lambda: box.read("beats"))
    assert is_running(pid)
    second.send_signal(signal.SIGSTOP)
    wait_for(lambda: not is_running(pid))
    second.kill()
