import json
import statistics
import time
from functools import partial

from benchmarks.measuring import (
    FLOWRUN,
    benchmark,
    compare,
    print_idle_cost,
    project,
    short,
    time_process,
)

TRIGGER_SECONDS = 20
ORDINARY_RULES = ["{} 2 * * *", "{} 6 * * 1-5", "{} */6 * * *", "{} 8 * * 1", "{} * * * *"]
ORDINARY_TASKS = "tasks: {extract: 'true', load: {needs: extract, run: 'true'}, check: {needs: load, run: 'true'}}"


@benchmark
def idle() -> None:
    """1,000 workflows that wait on clock and pipeline conditions, under `up`"""
    hour = (time.gmtime().tm_hour + 3) % 24
    conditions = [
        f"daily('{hour:02}:00', '{hour:02}:30')",
        "after_success('source/')",
        f"time_between('{hour:02}:00', '{hour:02}:30') and not running('source/')",
        "every('10m') and after_done('source/t')",
    ]
    files = {f"w{n}": f'when: "{conditions[n % 4]}"\ntasks: {{t: "true"}}' for n in range(1000)}
    with project({**files, "source": "tasks: {t: 'true'}"}) as folder:
        print_idle_cost(folder)


@benchmark
def trigger() -> None:
    """from the end of a run's last process to the start of the first in a run that it triggers, as they tell it"""
    files = {
        "first": 'schedule: "* * * * * *"\ntasks: {t: "echo $EPOCHREALTIME >> ended"}',
        "second": "when: after_success('first/')\ntasks: {t: 'echo $EPOCHREALTIME >> started'}",
    }
    with project(files) as folder:
        time_process([FLOWRUN, "up", "--for", f"{TRIGGER_SECONDS}s"], folder)
        ended, started = (
            [float(line.replace(",", ".")) for line in (folder / "workflows" / name).read_text().split()]
            for name in ("ended", "started")
        )
    gaps = [start - max(end for end in ended if end < start) for start in started]
    print(f"  {short(statistics.median(gaps))} ({short(min(gaps))} to {short(max(gaps))}) over {len(gaps)} runs")


@benchmark
def week() -> None:
    """a week's plan of 100 workflows of three tasks: hourly to weekly, and one in ten started by another"""
    files = {f"w{n}": f'schedule: "{ORDINARY_RULES[n % 5].format(n % 60)}"\n{ORDINARY_TASKS}' for n in range(90)}
    files |= {f"w{n + 90}": f"when: after_success('w{n}/')\n{ORDINARY_TASKS}" for n in range(10)}
    command = [FLOWRUN, "plan", "--from", "2027-01-04", "--for", "7d"]

    def first_time() -> float:
        with project(files) as fresh:
            return time_process(command, fresh)

    with project(files) as folder:
        time_process([*command, "--json"], folder)
        print(f"  {len(json.loads((folder / '.output').read_text())['runs']):,} runs")
        as_json = partial(time_process, [*command, "--json"], folder)
        compare({"plan": partial(time_process, command, folder), "nothing cached": first_time, "--json": as_json})
