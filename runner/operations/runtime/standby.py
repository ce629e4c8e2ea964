"""An `up` that is not the leader: wait until the lease is free."""

import time
from collections.abc import Callable
from contextlib import closing

from runner.model.state_paths import Layout
from runner.operations.runtime.events import Notice, Observer
from runner.scheduler.liveness.postgres import Standby
from runner.store.backends.base import StoreError

POLL_INTERVAL = 0.25


def await_vacancy(layout: Layout, is_over: Callable[[], bool], observer: Observer) -> bool:
    """False if `is_over` ended the wait."""
    is_cut_off = False
    with closing(Standby(layout)) as standby:
        while not is_over():
            time.sleep(POLL_INTERVAL)
            try:
                if standby.sees_a_vacancy():
                    return not is_over()
            except StoreError as error:
                if not is_cut_off:
                    observer([Notice(time.time(), f"{error.message}; still standing by", warning=True)])
                is_cut_off = True
            else:
                is_cut_off = False
    return False
