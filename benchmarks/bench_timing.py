import time
from datetime import datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from croniter import croniter
from cronsim import CronSim

from benchmarks.measuring import benchmark, compare
from runner import Schedule

ZONE = "Europe/Berlin"
RULES = ["*/5 * * * *", "30 2 * * *", "0 9-17 * * 1-5", "15 4 1,15 * *", "0 0 L * *", "0 8 * * 2#2", "0 0 1 1 *"]
STARTS = [datetime(2027, 1, 1, tzinfo=ZoneInfo(ZONE)) + timedelta(minutes=7919 * n) for n in range(100)]
STEPS = 10


def _flowrun(rule: str, start: datetime, backwards: bool) -> None:
    schedule = Schedule.parse(rule, ZONE)
    step = schedule.previous if backwards else schedule.next
    moment: datetime | None = start
    for _ in range(STEPS):
        assert moment
        moment = step(moment)


def _cronsim(rule: str, start: datetime, backwards: bool) -> None:
    times = CronSim(rule, start, reverse=backwards)
    for _ in range(STEPS):
        next(times)


def _croniter(rule: str, start: datetime, backwards: bool) -> None:
    times = croniter(rule, start)
    for _ in range(STEPS):
        times.get_prev(datetime) if backwards else times.get_next(datetime)


def _per_step(library: str, backwards: bool) -> float:
    walk = {"flowrun": _flowrun, "cronsim": _cronsim, "croniter": _croniter}[library]
    began = time.perf_counter()
    for rule in RULES:
        for start in STARTS:
            walk(rule, start, backwards)
    return (time.perf_counter() - began) / (len(RULES) * len(STARTS) * STEPS)


@benchmark
def rules() -> None:
    """one step of a cron rule in Europe/Berlin, with the rule parsed anew every ten steps"""
    for direction, backwards in (("next", False), ("previous", True)):
        compare(
            {f"{name} {direction}": partial(_per_step, name, backwards) for name in ("flowrun", "cronsim", "croniter")}
        )
