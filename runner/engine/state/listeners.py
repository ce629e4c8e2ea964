"""Something to do again when a named task or job changes, or at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import inf
from typing import TYPE_CHECKING

from runner.engine.state.timers import Rank, Timer

if TYPE_CHECKING:
    from runner.engine.state.state import EngineState

OTHERS = ""  # a key for whatever other processes or an edit may have changed


class Listener:
    def __init__(self, ledger: EngineState, action: Callable[[], None]) -> None:
        self.ledger, self._action = ledger, action
        self._keys: frozenset[str] = frozenset()
        self._timer: Timer | None = None
        self._poked = self._closed = False

    def listen(self, keys: Iterable[str]) -> None:
        listeners, wanted = self.ledger.listeners, frozenset(keys)
        for key in self._keys - wanted:
            del listeners[key][self]
            if not listeners[key]:
                del listeners[key]
        for key in wanted - self._keys:
            listeners.setdefault(key, {})[self] = None
        self._keys = wanted

    def wake_at(self, due: float) -> None:
        self.ledger.timers.cancel(self._timer)
        self._timer = self.ledger.timers.set(due, Rank.LOOK, self.poke) if due < inf else None

    def poke(self) -> None:
        if not self._poked:
            self._poked = True
            self.ledger.deferred.append(self._act)

    def close(self) -> None:
        self._closed = True
        self.listen(())
        self.wake_at(inf)

    def _act(self) -> None:
        self._poked = False
        if not self._closed:
            self._action()
