"""Tell where an attempt is, from its row and the workers' rows."""

from collections.abc import Mapping

from runner.execution.executor import CLAIMED, QUEUED, SILENT, UNSERVED, Whereabouts
from runner.store.cluster.attempts import Standing, Worker


def locate(standing: Standing, workers: Mapping[str, Worker], now: float) -> Whereabouts:
    if standing.worker is None:
        if any(worker.serves(standing.queue, now) for worker in workers.values()):
            return Whereabouts(standing.id, "queued", f"{QUEUED}'{standing.queue}'")
        return Whereabouts(standing.id, "unserved", f"{UNSERVED}'{standing.queue}'")
    worker = workers.get(standing.worker)
    if worker and worker.is_heard(now):
        return Whereabouts(standing.id, "claimed", CLAIMED + worker.label)
    return Whereabouts(standing.id, "silent", SILENT + (worker.label if worker else standing.worker))
