// Everything about one task of a run: its facts, attempts, items, output and log.
import { h, replace } from "../core/dom.js";
import { count, duration, time } from "../core/format.js";
import { setQuery } from "../core/router.js";
import { badge, button, empty, prose, stateIcon } from "../core/ui.js";
import { askToRetry } from "./actions.js";
import { asText, facts, runLink } from "./facts.js";
import { logViewer } from "./log.js";
import { patch } from "./patch.js";

export const selectTask = (task) => setQuery({ task, attempt: null });

const section = (title, ...content) => [h("h3", {}, title), content];

const pick = (isCurrent, onclick, state, label, note) =>
  h("button", { type: "button", "aria-current": isCurrent, onclick }, stateIcon(state), h("span", {}, label), h("small", { class: "muted" }, note));

// `onMore` asks for the run again with higher caps on items and outputs.
export function taskPanel({ onMore }) {
  const [head, about, attempts, items, output, main] = Array.from({ length: 6 }, () => h("div", {}));
  head.className = "card-title";
  const side = h("div", { class: "task-side" }, about, attempts, items, output);
  const element = h("section", { class: "card task-panel", "aria-label": "Task" }, head, h("div", { class: "task-body" }, side, main));
  let log = null;

  // `parent` is the task itself, unless that is an item of a foreach.
  function update({ run, task, parent, node, attempt: wanted }) {
    const attempt = Number.isInteger(wanted) && wanted >= 1 && wanted <= task.attempts ? wanted : task.attempts;
    patch(head, [task.name, task.state, run.ended], () => [
      h("h2", {}, task.name),
      badge(task.state),
      run.ended && button("Retry from here", () => askToRetry(run, parent.name), { class: "button push" }),
    ]);
    patch(about, [{ ...task, items: null, output: null }, node], () => describe(task, parent, node));
    patch(attempts, [task.name, task.state, task.attempts, task.earlier_attempts, attempt], () => listAttempts(task, attempt));
    const counts = run.item_counts?.[parent.name];
    patch(items, [task.name, parent.items, counts], () => parent.items.length > 0 && listItems(parent, task, counts));
    const isCut = run.cut_outputs?.includes(task.name);
    patch(output, [task.output, isCut], () => task.output !== null && showOutput(task.output, isCut));
    const hasLog = attempt > 0 && !task.child && !task.items.length;
    patch(main, [task.name, hasLog ? attempt : [task.child, task.state, task.items.length]], () => {
      log?.close();
      log = hasLog ? logViewer(run.id, task.name, attempt) : null;
      return log?.element ?? withoutLog(task);
    });
  }

  function listItems(parent, chosen, counts = {}) {
    const total = Math.max(parent.items.length, Object.values(counts).reduce((sum, each) => sum + each, 0));
    const row = (item) =>
      pick(item === chosen, () => selectTask(item.name), item.state, asText(item.item).slice(0, 200), item.seconds === null ? item.state : duration(item.seconds));
    return section(
      [count(total, "item"), Object.entries(counts).map(([state, number]) => ` · ${number.toLocaleString()} ${state}`)],
      h("div", { class: "picks task-items" }, parent.items.map(row)),
      total > parent.items.length && button("Show more items", () => onMore("items")),
    );
  }

  function showOutput(value, isCut) {
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    return section("Output", h("pre", { class: "detail-code task-output", tabindex: 0 }, text), isCut && button("Show more output", () => onMore("output")));
  }

  function close() {
    log?.close();
    replace(main);
  }

  // The page is only as long as it will be once the log has loaded.
  async function reveal() {
    await log?.loaded;
    element.scrollIntoView();
  }

  return { element, update, reveal, close };
}

const describe = (task, parent, node) => [
  node?.description && h("p", { class: "muted" }, node.description),
  task.reason && h("p", { class: `task-reason state-${task.state}` }, prose(task.reason)),
  facts([
    ["Item of", task !== parent && h("button", { type: "button", class: "as-link", onclick: () => selectTask(parent.name) }, parent.name)],
    ["Item", task !== parent && h("code", {}, asText(task.item))],
    ["Started", task.started && time(task.started)],
    ["Took", task.seconds !== null && duration(task.seconds)],
    ["Exit code", task.exit_code],
    ["Child run", task.child && runLink(task.child)],
    ["Pool", node?.pool],
  ]),
  node?.action && h("pre", { class: "detail-code", tabindex: 0 }, node.action),
];

function listAttempts(task, shown) {
  if (task.attempts < 2) return null;
  const rows = Array.from({ length: task.attempts }, (_, index) => {
    const number = index + 1;
    const earlier = task.earlier_attempts.find((each) => each.attempt === number);
    const state = earlier ? (earlier.exit_code === 0 ? "success" : "failed") : number === task.attempts ? task.state : "pending";
    const choose = () => setQuery({ task: task.name, attempt: number === task.attempts ? null : number });
    return pick(number === shown, choose, state, `Attempt ${number}`, earlier ? earlier.reason || time(earlier.started) : state);
  });
  return section("Attempts", h("div", { class: "picks" }, rows.reverse()));
}

function withoutLog(task) {
  if (task.child) return empty("This task runs another workflow", ["Its tasks and logs are in ", runLink(task.child), "."]);
  if (task.items.length) return empty("Each item has its own log", "Choose an item to read it.");
  if (["pending", "waiting"].includes(task.state)) return empty("Not started yet", "Its log will appear here when it starts.");
  return empty("No log", "This task started no process.");
}
