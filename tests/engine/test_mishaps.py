"""Wrong clocks and dead owners, on the real scheduler and store."""

from simulation.world import START, World, ignore

from runner.engine import RunRequest
from runner.operations.commands.retry import reopening
from runner.operations.commands.run import RunOptions, queue_run

MINUTE, HOUR, YEAR = 60, 3600, 365 * 86400
MIDNIGHT = START // HOUR * HOUR
WORK = {"t": {"run": "work"}}


def every_ten_minutes(**keys):
    return {"w": {"schedule": {"cron": "*/10 * * * *"}, "tasks": WORK, **keys}}


def records(world, job="w"):
    """Each with its slot in minutes, its state and how many slots it stands for."""
    rows = world.oracle.rows("SELECT slot, state, slots FROM runs WHERE job = ? ORDER BY slot", job)
    return [(slot and (slot - MIDNIGHT) // MINUTE, state, count) for slot, state, count in rows]


def by_hand(world, name="w"):
    flow = world.workspace.catalog.workflows[name]
    world.foreground(lambda _: [RunRequest(flow, flow.as_one_job())])


def test_a_clock_that_was_a_year_ahead_silences_nothing_and_repeats_nothing():
    with World(every_ten_minutes() | {"paced": {"when": "every('10m')", "tasks": WORK}}) as world:
        world.up()
        world.wait(11 * MINUTE)
        world.set_clock(YEAR)
        world.wait(MINUTE)
        world.set_clock(-YEAR)
        world.wait(31 * MINUTE)
        assert [each for each in records(world) if each[1] == "success"] == [
            (minutes, "success", 1) for minutes in (10, 20, 30, 40, YEAR // MINUTE + 10)
        ]
        assert [minutes for minutes, _, _ in records(world, "paced")] == [0, 10, 12, 22, 32, 42, YEAR // MINUTE + 11]
        world.set_clock(YEAR - 35 * MINUTE)
        world.wait(15 * MINUTE)
        assert [each for each in records(world) if each[0] == YEAR // MINUTE + 10] == [
            (YEAR // MINUTE + 10, "success", 1)
        ]
        assert records(world)[-1] == (YEAR // MINUTE + 20, "success", 1)


def test_a_suspend_is_downtime():
    with World(every_ten_minutes(catchup="none")) as world:
        world.up()
        world.wait(11 * MINUTE)
        world.set_clock(HOUR + MINUTE)
        world.wait(10 * MINUTE)
        assert records(world) == [(10, "success", 1), (20, "missed", 6), (80, "success", 1)]


def test_a_gap_leaves_out_slots_that_ran_before_the_clock_was_set_back():
    with World(every_ten_minutes(catchup="none")) as world:
        world.set_clock(HOUR)
        world.up()
        world.wait(11 * MINUTE)
        world.set_clock(-HOUR)
        world.wait(2)
        world.kill(world.scheduler)
        world.wait(HOUR + 21 * MINUTE)
        world.up()
        world.wait(1)
        assert records(world) == [(20, "missed", 5), (70, "success", 1), (80, "missed", 2)]


def test_a_job_resumed_while_the_clock_was_ahead_continues():
    with World(every_ten_minutes()) as world:
        world.pause("w", True)
        world.set_clock(YEAR)
        world.pause("w", False)
        world.set_clock(-YEAR)
        world.up()
        world.wait(2)
        world.wait(11 * MINUTE)
        assert records(world) == [(10, "success", 1)]


def retrying():
    fates = iter([(5, 1), (5, 0)])
    return World({"w": {"tasks": {"t": {"run": "work", "retry": {"times": 1}}}}}, behave=lambda: next(fates))


def test_a_manual_run_keeps_its_retry_delay_when_the_clock_is_set_back():
    with retrying() as world:
        by_hand(world)
        world.wait(8)
        world.set_clock(-YEAR)
        world.wait(6)
        assert len(world.oracle.started) == 1
        world.wait(7)
        assert records(world) == [(None, "success", 1)]


def test_an_exit_stamped_by_a_clock_that_was_ahead_delays_no_retry():
    with retrying() as world:
        by_hand(world)
        world.set_clock(YEAR)
        world.machine.advance(6)
        world.set_clock(-YEAR)
        world.wait(MINUTE)
        assert records(world) == [(None, "success", 1)]


def test_an_adopted_run_waits_for_an_abandoned_one_that_began_meanwhile():
    fates = iter([(1, 1), (HOUR, 0), (1, 0)])
    project = every_ten_minutes(tasks={"t": {"run": "work", "retry": {"times": 1, "delay": 5}}})
    with World(project, behave=lambda: next(fates)) as world:
        world.up()
        world.wait(10 * MINUTE - 5)
        world.kill(world.scheduler)
        by_hand(world)
        world.wait(10)
        world.kill(*world.owners.values())
        world.up()
        world.wait(10)
        assert records(world) == [(None, "cancelled", 1), (10, "success", 1)]


def test_a_failed_backfill_does_not_hide_that_its_slot_ran_before_the_clock_was_set_back():
    codes = iter([0, 1])
    with World(every_ten_minutes(), behave=lambda: (1, next(codes, 0))) as world:
        world.set_clock(20 * MINUTE)
        world.up()
        world.wait(11 * MINUTE)
        flow = world.workspace.catalog.workflows["w"]
        world.foreground(lambda _: [RunRequest(flow, flow.jobs[0], slot=MIDNIGHT + 30 * MINUTE, cause="backfill")])
        world.wait(5)
        world.set_clock(-15 * MINUTE)
        world.wait(25 * MINUTE)
        assert records(world) == [(20, "success", 1), (30, "success", 1), (30, "failed", 1), (40, "success", 1)]


def test_a_run_cancelled_in_a_queue_leaves_nothing_behind_to_act_on_its_retry():
    with World({"w": {"tasks": WORK}}, behave=lambda: (MINUTE, 0)) as world:
        by_hand(world)
        world.up()
        queue_run(world.workspace, "w", RunOptions(), observer=ignore)
        world.wait(1)
        world.order(world.oracle.run(2))
        world.wait(1)
        world.foreground(lambda store: reopening(store, 2, None, None))
        first, scheduler, retrier = world.owners.values()
        world.machine.advance(MINUTE + 1)
        first.turn()
        retrier.turn()
        world.kill(retrier)
        scheduler.turn()
        world.wait(MINUTE)
        assert records(world) == [(None, "success", 1), (None, "cancelled", 1)]
        world.oracle.check_results()
