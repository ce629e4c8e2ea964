import fcntl
import os
import threading

from runner.execution.locks import is_locked, try_lock


def test_a_lock_has_one_holder_until_it_is_closed(tmp_path):
    path = str(tmp_path / "lock")
    assert not is_locked(path)
    assert not os.path.exists(path)
    held = try_lock(path)
    assert is_locked(path)
    assert try_lock(path) is None
    os.close(held)
    assert not is_locked(path)


def test_a_probe_does_not_keep_a_lock_from_being_taken(tmp_path):
    with open(tmp_path / "lock", "w") as probe:
        fcntl.flock(probe, fcntl.LOCK_SH)
        assert not is_locked(probe.name)
        threading.Timer(0.02, probe.close).start()
        held = try_lock(probe.name)
    assert held is not None
    os.close(held)
