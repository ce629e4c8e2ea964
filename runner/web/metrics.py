"""The figures in Prometheus's format."""

from collections.abc import Iterable, Iterator
from typing import get_args

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.registry import Collector
from starlette.responses import Response

from runner.model.states import TASK_UNFINISHED, RunState
from runner.operations.queries.metrics import Metrics, Total


def exposition(figures: Metrics) -> Response:
    return Response(generate_latest(_Collector(figures)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Collector(Collector):
    def __init__(self, figures: Metrics) -> None:
        self._figures = figures

    def collect(self) -> Iterator[Metric]:
        figures, jobs = self._figures, self._figures.jobs.values()
        for name, meaning, value in (
            ("scheduler_up", "1 if a scheduler is running.", figures.scheduler_up),
            ("scheduler_heartbeat_timestamp_seconds", "When it last made progress.", figures.heartbeat),
            ("broken_files", "Files with errors.", figures.broken_files),
            ("queue_depth", "Runs that wait to start.", figures.runs.get("queued", 0)),
            ("queue_oldest_seconds", "How long the oldest of those has waited.", figures.longest_queued),
        ):
            yield GaugeMetricFamily(f"flowrun_{name}", meaning, value)
        yield CounterMetricFamily("flowrun_runs_made", "Runs ever recorded.", figures.runs_made)
        runs = ((state, figures.runs.get(state, 0)) for state in get_args(RunState))
        yield _gauge("runs", "Runs that are kept.", "state", runs)
        tasks = ((state, figures.tasks.get(state, 0)) for state in sorted(TASK_UNFINISHED))
        yield _gauge("tasks", "Unfinished tasks.", "state", tasks)
        # Prometheus keeps the label `job` for itself.
        for name, meaning, values in (
            ("last_success_timestamp_seconds", "When it last succeeded.", [each and each.succeeded for each in jobs]),
            ("last_failure_timestamp_seconds", "When it last failed.", [each and each.failed for each in jobs]),
            ("failing", "1 if its last run failed.", [each and each.state == "failed" for each in jobs]),
            ("last_duration_seconds", "How long its last run took.", [each and each.seconds for each in jobs]),
            ("last_lateness_seconds", "How long after its slot that began.", [each and each.lateness for each in jobs]),
        ):
            yield _gauge(f"job_{name}", meaning, "name", zip(figures.jobs, values, strict=True))
        paused = dict.fromkeys(figures.jobs, 0) | dict.fromkeys(figures.paused, 1)
        yield _gauge("job_paused", "1 for a paused job.", "name", paused.items())
        for name, meaning, totals in (
            ("duration", "How long its runs took.", figures.totals.duration),
            ("lateness", "How long after their slots they began.", figures.totals.lateness),
        ):
            family = SummaryMetricFamily(f"flowrun_job_{name}_seconds", meaning, labels=["name"])
            for job in figures.jobs:
                family.add_metric([job], *totals.get(job, Total()))
            yield family


def _gauge(name: str, meaning: str, label: str, samples: Iterable[tuple[str, float | None]]) -> Metric:
    family = GaugeMetricFamily(f"flowrun_{name}", meaning, labels=[label])
    for key, value in samples:
        family.add_metric([key], value or 0)
    return family
