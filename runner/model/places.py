"""Where an attempt is once it has been handed to a queue."""

from typing import Literal

# No worker serves the queue, none is free, one has the attempt, or that one is silent.
Place = Literal["unserved", "queued", "claimed", "silent"]
UNCLAIMED = frozenset({"unserved", "queued"})
