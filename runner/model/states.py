"""The state vocabulary: the same words in the database, the commands and the docs."""

from typing import Literal

TaskState = Literal["pending", "waiting", "running", "success", "failed", "skipped", "blocked", "cancelled"]
RunState = Literal["queued", "running", "success", "failed", "cancelled", "skipped", "missed"]
Cause = Literal["schedule", "catchup", "immediately", "boot", "statement", "needs", "hand", "backfill", "child"]
NotificationEvent = Literal["failure", "recovery", "missed", "late", "success"]
Outcome = Literal["success", "failure", "neither"]  # how an ending counts for whatever waits for it

TASK_UNFINISHED = frozenset({"pending", "waiting", "running"})
RUN_UNFINISHED = frozenset({"queued", "running"})


# No worker serves the queue, none is free, one has the attempt, or that one is silent.
Place = Literal["unserved", "queued", "claimed", "silent"]
UNCLAIMED = frozenset({"unserved", "queued"})
