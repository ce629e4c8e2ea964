// A run's tasks on a time axis, with their earlier attempts and the items of a foreach.
import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { stateIcon } from "../core/ui.js";
import { taskLabel } from "./facts.js";
import { children, patch } from "./patch.js";

const MAX_ROWS = 2000;
const STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];

const seconds = (iso) => Date.parse(iso) / 1000;

export function gantt({ onSelect }) {
  const axis = h("div", { class: "gantt-axis" });
  const body = h("div", {});
  const more = h("p", { class: "muted" });
  const head = h("div", { class: "gantt-head" }, h("span", {}, "Task"), axis, h("span", {}, "Took"));
  const element = h("div", { class: "gantt" }, head, body, more);

  function update(run, selected) {
    const all = run.tasks.flatMap((task) => [task, ...task.items]);
    const tasks = all.slice(0, MAX_ROWS);
    const now = Date.now() / 1000;
    const times = tasks.flatMap(spans).flatMap((span) => [span.start, span.end ?? now]);
    const origin = times.length ? Math.min(...times) : now;
    const length = Math.max(0.01, ...times.map((time) => time - origin));
    const step = STEPS.find((each) => length / each <= 5) ?? Math.ceil(length / 5 / 86400) * 86400;
    const ticks = Math.ceil(length / step);
    // Bars are placed in seconds and scaled by these, so the passing of time redraws no row.
    for (const [name, value] of Object.entries({ length: ticks * step, ticks, now: now - origin })) {
      element.style.setProperty(`--${name}`, value);
    }
    patch(axis, [step, ticks], () => Array.from({ length: ticks }, (_, index) => h("span", {}, index ? duration(index * step) : "0")));
    children(body, tasks.length, () => h("div", {})).forEach((holder, index) => {
      const task = tasks[index];
      const isChosen = task.name === selected;
      patch(holder, [task.name, task.state, task.reason, spans(task), origin, isChosen], () => row(task, origin, isChosen));
    });
    more.textContent = all.length > tasks.length ? `The first ${MAX_ROWS.toLocaleString()} of ${all.length.toLocaleString()} are shown.` : "";
  }

  function row(task, origin, isChosen) {
    const bars = spans(task).map(({ start, end, state }) => {
      const style = { "--from": start - origin, "--to": end === null ? "var(--now)" : end - origin };
      return h("span", { class: `gantt-bar state-${state}`, style });
    });
    return h(
      "button",
      { type: "button", class: "gantt-row", "aria-current": String(isChosen), title: `${taskLabel(task)}: ${task.reason || task.state}`, onclick: () => onSelect(task.name) },
      h("span", { class: task.name.includes("/") ? "gantt-name item" : "gantt-name" }, stateIcon(task.state), h("span", {}, taskLabel(task))),
      h("span", { class: "gantt-track" }, ...(bars.length ? bars : [h("span", { class: "muted" }, task.reason)])),
      h("span", { class: "muted" }, task.seconds === null ? task.state : duration(task.seconds)),
    );
  }

  return { element, update };
}

function spans(task) {
  const earlier = task.earlier_attempts.filter((each) => each.started && each.ended);
  const all = earlier.map((each) => ({ start: seconds(each.started), end: seconds(each.ended), state: "earlier" }));
  if (!task.started || earlier.some((each) => each.attempt === task.attempts)) return all;
  const start = Math.max(seconds(task.started), all.at(-1)?.end ?? 0);
  return [...all, { start, end: task.ended ? Math.max(start, seconds(task.ended)) : null, state: task.state }];
}
