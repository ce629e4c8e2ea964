"""Tell where an attempt is, from its row and the workers' rows."""

from collections.abc import Mapping

from runner.execution.executor import CLAIMED, QUEUED, SILENT, UNSERVED, RemoteStatus
from runner.store.cluster.attempts import RemoteAttempt, WorkerRow


def locate(standing: RemoteAttempt, workers: Mapping[str, WorkerRow], now: float) -> RemoteStatus:
    if standing.worker is None:
        if any(worker.serves(standing.queue, now) for worker in workers.values()):
            return RemoteStatus(standing.id, "queued", f"{QUEUED}'{standing.queue}'")
        return RemoteStatus(standing.id, "unserved", f"{UNSERVED}'{standing.queue}'")
    worker = workers.get(standing.worker)
    if worker and worker.is_heard(now):
        return RemoteStatus(standing.id, "claimed", CLAIMED + worker.label)
    return RemoteStatus(standing.id, "silent", SILENT + (worker.label if worker else standing.worker))
