// Where a time axis gets its labels: at round times of the browser's zone.

const MINUTE = 60;
const HOUR = 3600;
const DAY = 86400;
const STEPS = [5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY];
const MAX_STEP = 14 * DAY;

const CLOCK = new Intl.DateTimeFormat("en", { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

/** At most about `maxTicks` of `{at, label, day}` between two epoch seconds. */
export function ticks(start, end, maxTicks) {
  const step = STEPS.find((size) => (end - start) / size <= maxTicks) ?? MAX_STEP;
  // Every zone's offset is a multiple of 15 minutes, so walking in those meets each round time, across clock changes.
  const stride = Math.min(step, 15 * MINUTE);
  const found = [];
  for (let at = Math.ceil(start / stride) * stride; at < end; at += stride) {
    const moment = new Date(at * 1000);
    const wall = at - moment.getTimezoneOffset() * MINUTE;
    const day = wall % DAY === 0;
    if (wall % step === 0) found.push({ at, day, label: (day ? DATE : CLOCK).format(moment) });
  }
  return found;
}
