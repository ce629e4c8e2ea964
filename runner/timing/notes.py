"""Say what the next clock change does to a rule, and what else about its coming dates may surprise."""

from collections.abc import Iterator
from datetime import tzinfo

from runner.timing.calendar.describe import describe_clock, describe_day, describe_length, describe_moment
from runner.timing.calendar.dst import next_clock_change, offset_at
from runner.timing.calendar.timeset import DAY, LATEST, year_of
from runner.timing.rules.compiled import Member
from runner.timing.zones import find_zone


def ended_note(last: int, zone: tzinfo) -> str:
    return f"the rule has ended: its last time was {describe_moment(last + offset_at(last, zone))}"


def date_notes(member: Member, now: int) -> Iterator[str]:
    if (slot := member.slots.first(now + 1)) is None:
        return
    yield from member.notes
    year = year_of(slot + offset_at(slot, find_zone(member.timezone)))
    for known in member.holiday_years:
        if year not in known:
            yield f"its calendar's holidays are not known for {year}, only for {known[0]} to {known[-1]}"


def clock_change_note(member: Member, now: int) -> str | None:
    zone, slots = find_zone(member.timezone), member.slots
    change = next_clock_change(now, min(now + 366 * DAY, LATEST - DAY), zone)
    if change is None:
        return None
    old, new = offset_at(change - 1, zone), offset_at(change, zone)
    low, high = change + min(old, new), change + max(old, new)  # the wall times that are skipped or repeated
    clocks, size = f"on {describe_day(low // DAY)} the clocks", high - low
    wall, fixed, step, lag, lands = member.clockwork
    before, after = slots.last(change - 1), slots.first(change)
    running = before is not None and after is not None
    if wall is None:
        way, effect = ("forward", "later") if new > old else ("back", "earlier")
        keeps = f"{clocks} go {way} {describe_length(size)}; it keeps its interval"
        if lands and after is not None and lands(old) != lands(new):
            if lands(new):
                return f"{keeps}, which misses its times of day until then, so it does not run before that"
            since = "" if before is None else f" after {describe_day((before + old) // DAY)}"
            until = describe_day((after + offset_at(after, zone)) // DAY)
            return f"{keeps}, which then misses its times of day, so it does not run{since} until {until}"
        return f"{keeps}, so its times read that much {effect}" if step and size % step and running else None
    first, last = wall.first(low), wall.last(high - 1)
    if first is None or last is None or first >= high:
        return None
    if not fixed and all(wall.first(time) == time for time in (first - size, first + size)):
        return None  # it keeps its interval through the change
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
