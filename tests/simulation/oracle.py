"""What must hold, judged from the definitions, the machine's processes and plain SQL. Nothing here asks the engine."""

import sqlite3
from collections import Counter, defaultdict
from contextlib import contextmanager
from math import inf

from simulation.projects import POLL, POOLS, RENAMED, SETTLE, batch, periods, watches_files

OPEN = ("pending", "waiting", "running")
BY_SCHEDULER = ("schedule", "catchup")
WAITED_OUT = 600  # a clock set back by less than this is left to catch up
LONGEST_JITTER, LONGEST_BACKOFF = 180, 300


class Violation(AssertionError):
    pass


def require(holds, promise, *details):
    if not holds:
        raise Violation(f"{promise}: {[dict(d) if isinstance(d, sqlite3.Row) else d for d in details]}")


class Debts:
    """The spans of time in which each job certainly owed its slots, and those in which it certainly owed none."""

    def __init__(self):
        self.spans = defaultdict(list)  # by job: [after, until, period or None, the next run's id at the time]
        self._not_before = 0.0

    def confirm(self, job, period, now, next_run):
        if not self.spans[job] or self.spans[job][-1][1] < inf:
            self.spans[job].append([max(now, min(self._not_before, now + WAITED_OUT)), inf, period, next_run()])

    def doubt(self, job, now):
        for span in self.spans[job]:
            span[1] = min(span[1], now - 1)

    def set_back(self, before, now):
        self._not_before = max(self._not_before, before)
        for job, spans in self.spans.items():
            self.doubt(job, now)
            spans[:] = [span for span in spans if span[2] and span[0] < span[1]]


class Oracle:
    def __init__(self, path, project, jobs):
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.row_factory = sqlite3.Row
        self._see_through_renames_and_pruning()
        self.project, self.jobs, self.debts = project, jobs, Debts()
        self.first_periods, self.edited = periods(project), set()
        self.started, self.claims, self.retried = {}, {}, Counter()
        self.plain_backfills = set()  # the ids of runs that were asked for without --rerun
        self._by_task, self._stand_ins = defaultdict(list), set()

    def _see_through_renames_and_pruning(self):
        """`runs` and `tasks` hold pruned records too, and workflows keep their first names."""
        columns = [row["name"] for row in self.rows("PRAGMA table_info(runs)")]
        named = (f"replace({c}, '{RENAMED}', '') AS {c}" if c in ("workflow", "job") else f'"{c}"' for c in columns)
        self.db.executescript(f"""
            CREATE TEMP TABLE pruned_runs AS SELECT * FROM runs;
            CREATE TEMP TABLE pruned_tasks AS SELECT * FROM tasks;
            CREATE TEMP VIEW tasks AS SELECT * FROM main.tasks UNION ALL SELECT * FROM pruned_tasks;
            CREATE TEMP VIEW runs AS
                SELECT {", ".join(named)} FROM (SELECT * FROM main.runs UNION ALL SELECT * FROM pruned_runs)""")

    @contextmanager
    def pruning(self):
        self.db.executescript(
            "INSERT INTO pruned_runs SELECT * FROM main.runs; INSERT INTO pruned_tasks SELECT * FROM main.tasks"
        )
        yield
        self.db.executescript("""
            DELETE FROM pruned_runs WHERE id IN (SELECT id FROM main.runs);
            DELETE FROM pruned_tasks WHERE run IN (SELECT id FROM main.runs)""")

    def rows(self, sql, *values):
        return self.db.execute(sql, values).fetchall()

    def run(self, run_id):
        return next(iter(self.rows("SELECT * FROM runs WHERE id = ?", run_id)), None)

    def next_run(self):
        return self.rows("SELECT next_run FROM counters")[0][0]

    def note_stand_ins(self):
        """The records that name them may go when the clock is set back."""
        self._stand_ins.update(row[0] for row in self.rows("SELECT stand_in FROM runs"))

    def check_start(self, process, live):
        require(process.attempt not in self.started, "an attempt started twice", process)
        run, tasks = self.run(process.run), self.rows("SELECT * FROM tasks WHERE run = ?", process.run)
        row = next((task for task in tasks if _attempt(task) == process.attempt), None)
        require(row and row["state"] == "running", "an attempt started that was not committed", process)
        flow = self.project[process.workflow]
        task = flow["tasks"][process.task]
        if run["cause"] in BY_SCHEDULER:
            require(self.claims.setdefault((run["job"], run["slot"]), run["id"]) == run["id"], "a slot ran twice", run)
        if run["id"] in self.plain_backfills and run["reopened"] is None:
            sql = "SELECT * FROM runs WHERE job = ? AND slot = ? AND state = 'success' AND reopened IS NULL AND id < ?"
            done = [each for each in self.rows(sql, run["job"], run["slot"], run["id"]) if not _is_partial(each)]
            require(not done, "a backfill repeats a slot that succeeded", run, *done)
        earlier, lives = self._by_task[process.run, row["name"]], 1 + self._retries(process.run)
        require(all(each.fate for each in earlier), "two attempts of one task at once", process)
        require(sum(each.fate.code == 0 for each in earlier) < lives, "a task ran again after success", process)
        require(len(earlier) < lives * (1 + task.get("retry", {}).get("times", 0)), "too many attempts", process)
        require("approval" not in task or any(t["approved"] for t in tasks), "started without approval", process)
        self._check_needs(process, run, task, {each["name"]: each for each in tasks})
        self._check_limits(process, run, flow, task, live)
        earlier.append(process)
        self.started[process.attempt] = process

    def check_results(self):
        for task in self.rows("SELECT tasks.*, runs.ended AS over FROM tasks JOIN runs ON id = run"):
            require(task["over"] is None or task["state"] not in OPEN, "a task outlived its run", task)
            if (process := self.started.get(_attempt(task))) and task["state"] not in OPEN:
                require(process.fate, "a process outlived its task", task)
                if task["state"] == "success" or (process.fate.code == 0 and not self._retries(task["run"])):
                    require(task["state"] == "success" and process.fate.code == 0, "a wrong result", task, process)

    def unaccounted(self, until):
        """The first owed slots without a record. Raises if one has two, or if one that was not owed has any."""
        for job, spans in self.debts.spans.items():
            runs = self.rows("SELECT * FROM runs WHERE job = ? AND slot IS NOT NULL ORDER BY slot", job)
            runs, covered = [run for run in runs if not _is_partial(run)], -inf
            for run in (run for run in runs if run["cause"] in BY_SCHEDULER):
                require(run["slot"] > covered, "a slot is accounted for twice", run)
                covered = run["last_slot"] or run["slot"]
                for after, end, period, first_run in spans:
                    if after < run["slot"] and covered <= end and run["id"] >= first_run:
                        require(period and run["slot"] % period == 0, "a slot that was not owed", run)
                        require(run["slots"] == 1 + (covered - run["slot"]) / period, "a gap is miscounted", run)
            for after, end, period, _ in (span for span in spans if span[2]):
                owed = (after // period + 1) * period
                for run in runs:
                    if run["slot"] <= owed <= (last := run["last_slot"] or run["slot"]):
                        owed = (last // period + 1) * period
                if owed <= min(end, until):
                    yield job, owed

    def check_nothing_waits(self, folders, paused, now, slack):
        """For a time at which `status` is healthy. `slack` is how long the scheduler may take to notice anything."""
        busy = {run["workflow"] for run in self.rows("SELECT workflow FROM runs WHERE ended IS NULL")}
        for job, slot in self.unaccounted(now - LONGEST_JITTER - slack):
            require(job in paused or job.partition("/")[0] in busy, "a slot waits while all is healthy", job, slot)
        for name, flow in self.project.items():
            if watches_files(flow) and name not in busy and name not in paused:
                runs = self.rows("SELECT * FROM runs WHERE job = ? ORDER BY ended", name)
                last = runs[-1] if runs else {"ended": -inf, "state": ""}
                has_failed = any(run["state"] in ("failed", "cancelled") for run in runs[-3:])
                if last["ended"] < now - slack - POLL - LONGEST_BACKOFF * has_failed:
                    waiting = [file for file in folders.files[name].values() if self._is_due(file, flow, runs)]
                    waiting = [
                        file for file in waiting if file.complete_at < folders.time.elapsed - slack - POLL - SETTLE
                    ]
                    require(not waiting, "a file waits while all is healthy", name, *waiting)

    def check_no_file_ran_twice(self, folders):
        """A run may find a file that a batch left, but only if the one before it took another."""
        sql = "SELECT * FROM runs WHERE job = ? AND cause = 'statement' AND state = 'success' AND reopened IS NULL"
        for name, flow in self.project.items():
            if watches_files(flow):
                most = folders.deliveries[name] * (2 if batch(flow, "p") else 1)
                require(len(runs := self.rows(sql, name)) <= most, "a file started too many runs", name, *runs)

    def _is_due(self, file, flow, runs):
        if "file_changed" in flow["when"] and not file.is_noticeable:
            return False
        for run in runs:
            was_given_up = run["cause"] == "statement" and (run["state"] == "cancelled" or run["reopened"])
            if was_given_up and run["id"] >= file.next_run:
                return False
            if run["state"] == "success" and run["id"] in file.seen_by and not batch(flow, "p"):
                return False
        return True

    def _retries(self, run_id):
        """A child run is retried with its parent."""
        parent = self.run(run_id)["parent_run"]
        return self.retried[run_id] + (self._retries(parent) if parent else 0)

    def _check_needs(self, process, run, task, records):
        upon, outcomes = task.get("upon", "all_success"), []
        for need in task.get("needs", ()):
            if need in records:
                outcomes.append(self._outcome(process, records[need]))
            elif _is_partial(run) and "/" not in need:
                outcomes.append("success" if upon.endswith(("success", "done", "failed")) else "failure")
            elif upon == "all_success" and run["cause"] != "needs" and not run["forced"]:
                self._check_outside_need(process, run, need if "/" in need else f"{process.workflow}/{need}")
        if len(outcomes) < len(task.get("needs", ())) and upon.startswith("any"):
            return
        quantity, _, wanted = upon.partition("_")
        allowed = {"done": ("success", "failure", "neither"), "failed": ("success", "neither")}.get(wanted, (wanted,))
        holds = (any if quantity == "any" else all)(outcome in allowed for outcome in outcomes)
        require(holds, "a task started before its needs", process, upon, outcomes)

    def _outcome(self, process, record):
        state, last = record["state"], self.started.get(_attempt(record))
        if state in OPEN or (last and not last.fate):
            return None
        if state == "failed" and self.project[process.workflow]["tasks"][record["name"]].get("allow_failure"):
            return "success"
        return {"success": "success", "skipped": "neither"}.get(state, "failure")

    def _check_outside_need(self, process, run, need):
        home, _, name = need.partition("/")
        tasks = self.project[home]["tasks"]
        for each in [name] if name else tasks:
            if not tasks[each].get("allow_failure"):
                self._check_outside_task(process, run, home, each, "success" if name else "skipped")

    def _check_outside_task(self, process, run, home, name, other_good_state):
        sql = "SELECT runs.* FROM runs JOIN tasks ON id = run WHERE workflow = ? AND name = ?"
        sql += " AND (tasks.state IN ('success', ?) OR reopened IS NOT NULL)"
        found = self.rows(sql, home, name, other_good_state)
        period = found and home not in self.edited and self.first_periods.get(found[-1]["job"])
        if period and run["slot"] is not None and len({each["job"] for each in found}) == 1:
            self.note_stand_ins()
            due = run["slot"] // period * period
            found = [each for each in found if (each["slot"] or inf) >= due or each["id"] in self._stand_ins]
        require(found, "a task started before its outside need", process, home, name, run)

    def _check_limits(self, process, run, flow, task, live):
        def room(limit, holders, name):
            require(limit is None or len(holders) < limit, f"over the limit of {name}", process, holders)

        room(self.jobs, [each for each in live if each.owner == process.owner], "jobs")
        pool = task.get("pool")
        holders = [each for each in live if self.project[each.workflow]["tasks"][each.task].get("pool") == pool]
        room(POOLS.get(pool), holders, "a pool")
        ours = [each for each in live if each.run == process.run]
        room(flow.get("max_parallel"), ours, "max_parallel")
        room(task.get("max_parallel"), [each for each in ours if each.task == process.task], "a foreach")
        if flow.get("overlap") != "allow" and run["cause"] != "child":
            others = [self.run(each.run) for each in live if each.workflow == process.workflow and each not in ours]
            room(1, [each["id"] for each in others if each["cause"] != "child" and self._share(each, run)], "overlap")

    def _share(self, one, other):
        sql = "SELECT name FROM tasks WHERE run = ? INTERSECT SELECT name FROM tasks WHERE run = ?"
        return bool(self.rows(sql, one["id"], other["id"]))


def _attempt(task):
    return f"{task['run']}.{task['number']}.{task['attempts']}"


def _is_partial(run):
    """Of the runs by hand, only partial ones are given a slot here."""
    return run["cause"] == "hand" and run["slot"] is not None
