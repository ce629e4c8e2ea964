"""Say what the next clock change does to a rule."""

from runner.timing.compiled import Member
from runner.timing.daylight import next_clock_change, offset_at
from runner.timing.slots import DAY, LATEST
from runner.timing.words import describe_clock, describe_day, describe_length
from runner.timing.zones import find_zone


def clock_change_note(member: Member, now: int) -> str | None:
    zone, slots = find_zone(member.timezone), member.slots
    change = next_clock_change(now, min(now + 366 * DAY, LATEST - DAY), zone)
    if change is None:
        return None
    old, new = offset_at(change - 1, zone), offset_at(change, zone)
    low, high = change + min(old, new), change + max(old, new)  # the wall times that are skipped or repeated
    clocks, size = f"on {describe_day(low // DAY)} the clocks", high - low
    wall, fixed, step, lag = member.clockwork
    running = slots.first(change) is not None and slots.last(change) is not None
    if wall is None:
        if not (step and size % step and running):
            return None
        way, effect = ("forward", "later") if new > old else ("back", "earlier")
        return f"{clocks} go {way} {describe_length(size)}; it keeps its interval, so its times read that much {effect}"
    first, last = wall.first(low), wall.last(high - 1)
    if first is None or last is None or first >= high:
        return None
    if not fixed and all(wall.first(time) == time for time in (first - size, first + size)):
        return None  # it keeps its pace through the change
    times = describe_clock(first) + f" to {describe_clock(last)}" * (last > first)
    if new > old and not fixed:
        return f"{clocks} skip {times}, so it does not run then" if running else None
    slot = (change if new > old else first - old) + lag
    if slots.first(slot) != slot:
        return None
    if new > old:
        runs_at = describe_clock(slot + offset_at(slot, zone))
        return f"{clocks} skip {times}, so it runs {'once ' * (last > first)}at {runs_at}"
    return f"{clocks} repeat {times}, and it runs {'only the first time' if fixed else 'both times'}"
