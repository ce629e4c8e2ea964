"""One seed's life: a random project, random mishaps, and then a calm in which everything must come right."""

from random import Random

from simulation.oracle import require
from simulation.projects import RENAMED, edited, periods, random_project, watches_files
from simulation.world import Crash, World, ignore

from runner.engine import RunRequest
from runner.operations.commands import backfill as backfilling
from runner.operations.commands import run as running
from runner.operations.commands.retry import reopening
from runner.operations.commands.run import RunOptions, request_run
from runner.store.backends.base import StoreError
from runner.timing import iso

HOUR, YEAR = 3600, 365 * 86400
SEEDS_A_PROJECT = 4  # loading costs as much as a life
EVENTS = 10
LONGEST_CALM = 12 * HOUR


class Life:
    def __init__(self, seed):
        self.rng, shape = Random(seed), Random(f"project {seed // SEEDS_A_PROJECT}")
        self.long_gaps = shape.random() < 0.5
        project = random_project(shape, long_gaps=self.long_gaps)
        self.editions = [project, edited(shape, project)]
        self.risk, self.is_calm, self.story = self.rng.choice([0, 0.01, 0.04]), False, []
        # Only its record keeps a slot from running again once the clock is set back, so no life has both.
        self.prunes = self.rng.random() < 0.3
        cron = {"interval": self.rng.choice([60, 120, 300]), "one_at_a_time": self.rng.random() < 0.3}
        ticks = cron if self.rng.random() < 0.2 else None
        self._watching = [name for name, flow in project.items() if watches_files(flow)]
        self.world = World(
            project, jobs=self.rng.choice([1, 2, 4]), behave=self._behave, hazard=self._hazard, ticks=ticks
        )
        self._tell(f"ticks: {ticks}")

    def live(self):
        rng = self.rng
        events = [self.crash, self.stop, self.downtime, self.kill_supervisor, self.edit, self.pause, self.cancel]
        events += [self.approve, self.retry, self.by_hand, self.by_hand, self.backfill, self.detach, self.set_clock]
        events += [self.partial_run, self.rename, self.rename]
        events += [self.prune] * 4 if self.prunes else [self.leap] * 2 * self.long_gaps
        with self.world as world:
            for _ in range(EVENTS):
                if rng.random() < 0.8:
                    world.up()
                self._deliver()
                world.wait(rng.choice([0, 3, 40, 200, 500, 900]))
                world.check_health()
                self._deliver()
                event = rng.choice(events)
                self._tell(event.__name__)
                event()
            self._calm()

    def crash(self):
        if self.world.owners:
            self.world.kill(self.rng.choice(list(self.world.owners.values())))

    def stop(self):
        self.world.stop(keep_tasks=self.rng.random() < 0.4)

    def downtime(self):
        """A power cut."""
        world = self.world
        if world.cron:
            world.cron.turn_off()
        for owner in list(world.owners.values()):
            world.kill(owner)
        for supervisor in world.machine.supervisors.values():
            world.machine.kill(supervisor)
        world.wait(self.rng.choice([HOUR, YEAR] if self.long_gaps else [100, HOUR]))

    def kill_supervisor(self):
        machine = self.world.machine
        if alive := [each for name, each in machine.supervisors.items() if machine.is_alive(name)]:
            machine.kill(self.rng.choice(alive))

    def edit(self):
        self.editions.reverse()
        self.world.edit(self.editions[0])

    def rename(self):
        self.world.rename(self._workflow())

    def prune(self):
        self.world.prune(self.rng.choice([1, 3]))
        if self.rng.random() < 0.5:
            self.backfill()

    def pause(self):
        name = self._workflow()
        self.world.pause(name, all(job.partition("/")[0] != name for job in self.world.paused))

    def cancel(self):
        if runs := self.world.oracle.rows("SELECT * FROM runs WHERE ended IS NULL"):
            self.world.order(self.rng.choice(runs))

    def approve(self):
        sql = "SELECT id, name FROM runs JOIN tasks ON id = run WHERE tasks.reason LIKE 'waiting for approval%'"
        for row in self.world.oracle.rows(sql):
            self.world.order(row, row["name"])

    def retry(self):
        oracle = self.world.oracle
        if runs := oracle.rows(
            "SELECT id FROM main.runs WHERE state IN ('failed', 'cancelled', 'skipped') AND slots = 1"
        ):
            run = self.rng.choice(runs)["id"]
            oracle.retried[run] += 1
            self.world.foreground(lambda store: reopening(store, run, None, None))

    def by_hand(self):
        request = request_run(self.world.workspace, *self._target())
        self.world.foreground(lambda _: [request], workflow=request.workflow)

    def detach(self):
        running.queue_run(self.world.workspace, *self._target(), observer=ignore)

    def backfill(self):
        if found := self._past_slot():
            _, job, slot = found
            span = iso(self.rng.choice([slot, slot - HOUR]), "UTC"), iso(slot, "UTC")
            plan = backfilling.plan_backfill(self.world.workspace, job.name, *span, rerun=False)
            self.rng.shuffle(plan.slots)

            def decide(store):
                requests = backfilling._requests(store, plan, plan.slots[:1])
                self.world.oracle.plain_backfills.update(self.world.oracle.next_run() for _ in requests)
                return requests

            self.world.foreground(decide, workflow=plan.workflow)

    def partial_run(self):
        if (found := self._past_slot()) and len(found[1].tasks) > 1:
            flow, job, slot = found
            self.world.foreground(
                lambda _: [RunRequest(flow, job, [self.rng.choice(job.tasks)], slot=slot)], workflow=flow
            )

    def set_clock(self):
        self.world.set_clock(self.rng.choice([45, HOUR] if self.prunes else [-HOUR, -300, -20, 45, HOUR]))

    def leap(self):
        """A year ahead, and usually back again."""
        world = self.world
        world.set_clock(YEAR)
        world.wait(self.rng.choice([5, 300, 1000]))
        if self.rng.random() < 0.8:
            self.rng.choice([self.crash, self.edit, self.pause, self.by_hand, ignore])()
            world.set_clock(-YEAR)

    def _calm(self):
        world, oracle = self.world, self.world.oracle
        self._tell("calm")
        self.is_calm = True
        for name in sorted({job.partition("/")[0] for job in world.paused}):
            world.pause(name, False)
        world.up()
        world.wait(2)
        first_new = oracle.next_run()
        until = world.time.time() + 900
        for _ in range(LONGEST_CALM // 600):
            self.approve()
            world.wait(600)
            world.check_health()
            if world.time.time() > until and not self._unsettled(first_new, until):
                break
        require(not (found := self._unsettled(first_new, until)), *found or [""])
        oracle.check_results()
        oracle.check_no_file_ran_twice(world.folders)

    def _unsettled(self, first_new, until):
        oracle = self.world.oracle
        if runs := oracle.rows("SELECT * FROM runs WHERE ended IS NULL AND id < ?", first_new):
            return "a run never ends", runs[0], *oracle.rows("SELECT * FROM tasks WHERE run = ?", runs[0]["id"])
        for name, flow in self.world.project.items():
            sql = "SELECT 1 FROM runs WHERE workflow = ? AND cause = 'statement' AND id >= ?"
            if flow.get("when", "").startswith("every") and not oracle.rows(sql, name, first_new):
                return "a condition fell silent", name
        return (slot := next(oracle.unaccounted(until), None)) and ("a slot is not accounted for", slot)

    def _behave(self):
        if self.is_calm:
            return 1, 0
        return self.rng.choice([0.5, 5, 60, 250, 700, 1300]), int(self.rng.random() < 0.25)

    def _hazard(self, owner, point):
        if self.is_calm or self.rng.random() >= self.risk:
            return
        chance, self.world.disturbed = self.rng.random(), max(self.world.disturbed, self.world.time.elapsed)
        if point.startswith("commit") and chance < 0.7:
            self._tell(f"{owner.name} has an error at '{point}'")
            raise StoreError("the disk is full")
        if point == "poll" and chance > 0.8:
            self._tell(f"the clock is set while {owner.name} sleeps")
            self.set_clock()
        elif chance < 0.3:
            self._tell(f"the supervisor of {owner.name} dies at '{point}'")
            self.world.machine.kill(owner.executor.own)
        else:
            self._tell(f"{owner.name} dies at '{point}'")
            raise Crash

    def _workflow(self):
        return self.rng.choice(list(self.world.project))

    def _target(self):
        name = self._workflow()
        force = self.rng.random() < 0.3 if name in self._watching else "when" in self.world.project[name]
        return self.world.present(name), RunOptions(everything=True, force=force)

    def _past_slot(self):
        """A job with a schedule and one of its recent slots, if the workflow has such a job."""
        world = self.world
        flow = world.workspace.catalog.workflows[world.present(self._workflow())]
        job = self.rng.choice(flow.jobs)
        period = periods(world.project).get(job.name.replace(RENAMED, ""))
        return period and (flow, job, (world.time.time() // period - self.rng.randrange(4)) * period)

    def _deliver(self):
        for folder in self._watching:
            for name in self.rng.sample("uvwxy", self.rng.choice([0, 0, 0, 1, 3])):
                self._tell(f"{folder}/{name} is delivered")
                self.world.folders.deliver(folder, name, self.rng.choice([0, 0, 100]), self.world.oracle.next_run())

    def _tell(self, what):
        self.story.append(f"{self.world.time.time():.2f} {what}")


def simulate(seed):
    life = Life(seed)
    try:
        life.live()
    except Exception as error:
        error.add_note("\n".join([f"seed {seed}", *map(str, life.editions), *life.story]))
        raise
