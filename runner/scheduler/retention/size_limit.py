"""Choose the scratch folders and logs to remove when the state is over its size limit."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from runner.model.records import Run


class RunFileSizes(NamedTuple):
    """The bytes that an ended run has beside its record."""

    run: Run
    scratch: int
    logs: int


class Excess(NamedTuple):
    scratch: list[Run]
    logs: list[Run]


def files_to_remove(files: Sequence[RunFileSizes], excess: float) -> Excess:
    """Scratch folders first, the largest first, so that as few runs as possible lose theirs."""
    chosen = Excess([], [])
    for each in sorted(files, key=lambda each: (-each.scratch, each.run.id)):
        if excess <= 0 or not each.scratch:
            break
        chosen.scratch.append(each.run)
        excess -= each.scratch
    for each in _logs_in_order(files):
        if excess <= 0:
            break
        chosen.logs.append(each.run)
        excess -= each.logs
    return chosen


def _logs_in_order(files: Sequence[RunFileSizes]) -> Iterator[RunFileSizes]:
    """Always the oldest of the job whose logs take the most space, so that one job cannot push out the others'."""
    by_job: defaultdict[str, deque[RunFileSizes]] = defaultdict(deque)
    for each in sorted(files, key=lambda each: each.run.id):
        if each.logs:
            by_job[each.run.job].append(each)
    largest = [(-sum(each.logs for each in own), job) for job, own in by_job.items()]
    heapify(largest)
    while largest:
        total, job = heappop(largest)
        yield (oldest := by_job[job].popleft())
        if by_job[job]:
            heappush(largest, (total + oldest.logs, job))
