// A workflow's history: a bar for each run's duration, above a grid of its tasks' states.
import { h } from "../core/dom.js";
import { duration, time } from "../core/format.js";
import { href } from "../core/router.js";
import { runSummary, stateIcon } from "../core/ui.js";

const momentOf = (run) => run.slot ?? run.started ?? run.created;

export function grid({ runs, rows }) {
  const longest = Math.max(0.001, ...runs.map((run) => run.seconds ?? 0));
  const top = (run) => {
    const bar = h("span", { class: "grid-bar", style: { height: `${(56 * (run.seconds ?? 0)) / longest}px` } });
    const label = `Run ${run.id} of ${run.job}: ${runSummary(run)}`;
    const link = h("a", { class: `state-${run.state}`, href: href(["runs", run.id]), title: label, "aria-label": label }, bar, stateIcon(run.state));
    return h("th", { scope: "col" }, link);
  };
  const cell = (task) => (each, index) => {
    if (!each) return h("td", {});
    const label = `${task} in run ${runs[index].id}: ${each.state}${each.seconds === null ? "" : `, ${duration(each.seconds)}`}`;
    const props = { class: `state-${each.state}`, href: href(["runs", runs[index].id], { task }), title: label, "aria-label": label };
    return h("td", {}, h("a", { ...props, tabindex: index === runs.length - 1 ? null : -1 }, stateIcon(each.state)));
  };
  const dates = runs.map((run, index) => index % 6 === 0 && h("td", { colspan: Math.min(6, runs.length - index) }, h("time", {}, time(momentOf(run)))));
  return h(
    "table",
    { class: "grid-table", onkeydown: moveFocus },
    h("thead", {}, h("tr", {}, h("th", { scope: "row" }, "Runs", h("br"), `up to ${duration(longest)}`), runs.map(top))),
    h("tbody", {}, rows.map((row) => h("tr", {}, h("th", { scope: "row", title: row.task }, row.task), row.cells.map(cell(row.task))))),
    h("tfoot", {}, h("tr", {}, h("th", {}), dates)),
  );
}

function moveFocus(event) {
  const [across, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
  const cell = event.target.closest("td, th");
  if (across === undefined || !cell) return;
  event.preventDefault();
  const linkAt = (steps) => event.currentTarget.rows[cell.parentNode.rowIndex + down * steps]?.cells[cell.cellIndex + across * steps];
  let steps = 1;
  while (linkAt(steps) && !linkAt(steps).querySelector("a")) steps += 1;
  linkAt(steps)?.querySelector("a").focus();
}

// `points` are {run, state, seconds, address}, oldest first.
export function trend(points) {
  const sorted = points.map((point) => point.seconds).sort((a, b) => a - b);
  const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  const top = Math.max(0.001, sorted.at(-1));
  const height = (seconds) => `${(100 * seconds) / top}%`;
  const bar = ({ run, state, seconds, address }) => {
    const label = `Run ${run.id}, ${time(momentOf(run))}: ${state}, ${duration(seconds)}`;
    const props = { class: `state-${state}`, href: address, title: label, "aria-label": label, style: { height: height(seconds) } };
    return h("a", props, state !== "success" && stateIcon(state));
  };
  const level = (seconds, kind, label) => h("div", { class: ["trend-level", kind], style: { bottom: height(seconds) } }, h("span", {}, label));
  return h(
    "figure",
    { class: "trend" },
    h("div", { class: "trend-plot" }, [0, top / 2, top].map((each) => level(each, null, duration(each))), points.map(bar), level(median, "median", `median ${duration(median)}`)),
    h("figcaption", { class: "muted" }, [points[0], points.at(-1)].map((point) => h("time", {}, time(momentOf(point.run))))),
  );
}
