"""Spare work that makes many lasting objects the garbage collector, which would slow it down several times."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

MANY = 50_000


@contextmanager
def collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if gc.get_count()[0] > MANY and not gc.get_freeze_count():
                # This moves them to the oldest generation, rather than having them all walked at once.
                gc.freeze()
                gc.unfreeze()
            gc.enable()
