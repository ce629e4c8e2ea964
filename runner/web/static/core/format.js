// Times and lengths in words. Times are shown in the browser's zone.

const NOTHING = "–";
const UNITS = [["d", 86400], ["h", 3600], ["m", 60], ["s", 1]];
const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const THIS_YEAR = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", ...CLOCK });
const OTHER_YEAR = new Intl.DateTimeFormat("en", { year: "numeric", month: "short", day: "numeric", ...CLOCK });

export const zone = THIS_YEAR.resolvedOptions().timeZone;

export function time(iso) {
  if (!iso) return NOTHING;
  const moment = new Date(iso);
  return (moment.getFullYear() === new Date().getFullYear() ? THIS_YEAR : OTHER_YEAR).format(moment);
}

/** "5m ago" or "in 2h 10m". */
export function ago(iso) {
  if (!iso) return NOTHING;
  const seconds = Math.round((Date.now() - new Date(iso)) / 1000);
  const size = Math.abs(seconds);
  if (size === 0) return "now";
  const length = duration(size < 60 ? size : size - (size % 60));
  return seconds > 0 ? `${length} ago` : `in ${length}`;
}

export function duration(seconds) {
  if (seconds == null) return NOTHING;
  if (seconds === 0) return "0s";
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 10) return `${Number(seconds.toFixed(1))}s`;
  const whole = Math.round(seconds);
  const first = UNITS.findIndex(([, size]) => whole >= size);
  const [[unit, size], [finerUnit, finerSize] = []] = UNITS.slice(first);
  const finer = Math.floor((whole % size) / finerSize);
  return `${Math.floor(whole / size)}${unit}${finer ? ` ${finer}${finerUnit}` : ""}`;
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
