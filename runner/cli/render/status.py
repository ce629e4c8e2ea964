"""The project at a glance: its jobs and its health."""

from collections.abc import Iterator, Sequence

from runner.cli.ansi import one_line, paint
from runner.cli.render import formatting
from runner.cli.terminal import Terminal
from runner.model.text import counted
from runner.operations.views import JobView, PoolView, RunView, StatusView, WorkerView

MAX_RUNS = 15
MAX_HOLDERS = 4


def job_lines(terminal: Terminal, jobs: Sequence[JobView], now: float) -> Iterator[str]:
    rows = (
        (
            paint(one_line(job["name"]), "bold"),
            f"{formatting.STATES[job['last']['state']]} {paint(_age(job['last'], now), 'dim')}" if job["last"] else "–",
            formatting.relative(job["next"], now) if job["next"] else "–",
            formatting.rule(job),  # last, since it can be of any length
        )
        for job in jobs
    )
    return terminal.table(rows, header=("JOB", "LAST RUN", "NEXT", "WHEN"))


def upcoming_lines(terminal: Terminal, jobs: Sequence[JobView], now: float) -> Iterator[str]:
    rows = (
        (one_line(job["name"]), formatting.relative(job["next"], now) if job["next"] else "–", formatting.rule(job))
        for job in jobs
    )
    return terminal.table(rows, indent="  ")


def status_lines(terminal: Terminal, status: StatusView, now: float, flags: Sequence[str]) -> Iterator[str]:
    yield paint("✓ Healthy", "good") if status["healthy"] else paint("✗ Not healthy", "bad")
    for complaint in status["complaints"]:
        yield from terminal.wrap(one_line(complaint), "  - ")
    yield ""
    scheduler = status["scheduler"]
    activity = "not running"
    if scheduler and not scheduler["running"]:
        activity = formatting.dotted("tick", f"last run: {formatting.relative(scheduler['heartbeat'], now)}")
    elif scheduler:
        since = formatting.relative(scheduler["since"], now)
        process = f"pid {scheduler['pid']}" + (f" on {one_line(scheduler['host'])}" if status["database"] else "")
        activity = formatting.dotted(one_line(scheduler["command"]), process, f"started {since}")
    yield fact("Project", formatting.dotted(one_line(status["project"]), counted(status["job_count"], "job")))
    yield fact("State", one_line(status["state"]))
    if status["database"]:
        yield fact("Database", one_line(status["database"]))
    yield fact("Scheduler", activity)
    for standby in status["standbys"]:
        yield fact("Standby", f"pid {standby['pid']} on {one_line(standby['host'])}")
    if status["paused"]:
        yield from terminal.wrap(formatting.some(status["paused"], MAX_RUNS), fact("Paused", ""))
    if status["workers"]:
        yield from ("", paint("Workers", "bold"))
        yield from terminal.table((_worker_row(worker, now) for worker in status["workers"]), indent="  ")
    yield from _waits(terminal, status, flags)
    late = set(status["late"])
    for title, runs in (("Unfinished", status["unfinished"]), ("Failing", status["failing"])):
        if runs:
            yield from ("", paint(title, "bold"))
            yield from terminal.table((_run_row(run, now, run["id"] in late) for run in runs[:MAX_RUNS]), indent="  ")
            if len(runs) > MAX_RUNS:
                yield paint(f"  … and {len(runs) - MAX_RUNS:,} more", "dim")
    if status["broken"]:
        yield from ("", f"{paint('Broken files', 'bold')}  {paint('flowrun validate says why', 'dim')}")
        yield from (f"  {formatting.path(file)}" for file in status["broken"])
    if status["upcoming"]:
        yield from ("", paint("Next", "bold"))
        yield from upcoming_lines(terminal, status["upcoming"], now)


def _waits(terminal: Terminal, status: StatusView, flags: Sequence[str]) -> Iterator[str]:
    if approvals := status["approvals"]:
        yield from ("", paint("Waiting for approval", "bold"))
        for each in approvals[:MAX_RUNS]:
            yield from terminal.wrap(one_line(f"{each['job']} #{each['run']} {each['task']}: {each['text']}"), "  ")
            yield f"    {formatting.approval_command(each['run'], each['task'], flags)}"
        if len(approvals) > MAX_RUNS:
            yield paint(f"  … and {len(approvals) - MAX_RUNS:,} more", "dim")
    if status["pools"]:
        yield from ("", paint("Pools in use", "bold"))
        yield from terminal.table(map(_pool_row, status["pools"]), indent="  ")


def _worker_row(worker: WorkerView, now: float) -> tuple[str, ...]:
    state: str = worker["state"]
    if state == "silent":
        state = f"{paint(state, 'bad')}, last heard {formatting.relative(worker['heartbeat'], now)}"
    elif state == "failing":
        state = paint(state, "bad")
    queues = formatting.some(worker["queues"], MAX_HOLDERS) if worker["queues"] else "every queue"
    return one_line(worker["name"]), state, f"{worker['running']:,} of {worker['jobs']:,}", queues


def _pool_row(pool: PoolView) -> tuple[str, ...]:
    holders = [f"{each['job']} #{each['run']} ({formatting.some(each['tasks'], 2)})" for each in pool["holders"]]
    used = sum(each["places"] for each in pool["holders"])
    return one_line(pool["name"]), f"{used:,} of {pool['size']:,}", formatting.some(holders, MAX_HOLDERS)


def fact(label: str, value: str) -> str:
    return paint(label.ljust(11), "dim") + value


def _run_row(run: RunView, now: float, is_late: bool) -> tuple[str, ...]:
    name = f"{one_line(run['job'])} {paint('#' + run['id'], 'dim')}"
    note = formatting.dotted(paint("late", "bad") if is_late else "", one_line(run["reason"]))
    return name, formatting.STATES[run["state"]], _age(run, now), note


def _age(run: RunView, now: float) -> str:
    return formatting.relative(run["started"] or run["created"], now)
