"""The lead, and a cron that starts ticks."""

from math import inf

from runner.scheduler.liveness.base import SchedulerInfo


class Lead:
    """Who leads, as a lock file would tell."""

    def __init__(self, time):
        self.time, self.holder, self.is_wanted, self._last = time, None, False, None

    def take(self, owner, command):
        if self.holder is None:
            self.holder, self._last = owner, SchedulerInfo(command, "here", 1, self.time.time(), self.time.time(), True)
        return self.holder is owner

    def give_up(self, owner):
        if self.holder is owner:
            self._last, self.holder = self.last_scheduler()._replace(alive=False), None

    def last_scheduler(self):
        return self._last._replace(heartbeat=self.time.time()) if self.holder else self._last


class TickLock:
    """One tick's handle on the lead."""

    def __init__(self, lead, owner):
        self._lead, self._owner = lead, owner

    def beat(self):
        pass

    def is_wanted(self, _store):
        return self._lead.is_wanted

    def give_up(self, _store):
        self._lead.give_up(self._owner)

    def take_again(self, _store):
        return self._lead.take(self._owner, "tick")


class Cron:
    """With `one_at_a_time` it is a systemd timer, which starts no tick while the last one lives."""

    def __init__(self, time, interval, *, one_at_a_time):
        self.time, self.interval, self.one_at_a_time = time, interval, one_at_a_time
        self.due = inf  # in elapsed time

    def turn_on(self):
        self.due = min(self.due, self.time.elapsed)

    def turn_off(self):
        self.due = inf

    def fired(self):
        self.due = self.time.elapsed + self.interval - self.time.time() % self.interval + 0.25
