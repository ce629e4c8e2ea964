// One run: its tasks as a graph or a Gantt chart, and the chosen task with its log.
import { get } from "../core/api.js";
import { h, replace } from "../core/dom.js";
import { count, duration, time, zone } from "../core/format.js";
import { go, href } from "../core/router.js";
import { badge, button, card, empty, prose, stateIcon, tabs } from "../core/ui.js";
import { approveButton, askToCancel, askToRetry, askToRun } from "../parts/actions.js";
import { asText, facts, heading, needAddress, notice, runLink, taskLabel } from "../parts/facts.js";
import { gantt } from "../parts/gantt.js";
import { graph } from "../parts/graph.js";
import { patch } from "../parts/patch.js";
import { selectTask, taskPanel } from "../parts/task-panel.js";

const CAUSES = {
  schedule: "its schedule",
  catchup: "catch-up",
  immediately: "being first seen",
  boot: "a boot",
  statement: "its condition",
  needs: "its needs",
};
const MAX_FAILURES = 5;
const WORTH_A_LOOK = [
  (task) => task.state === "failed",
  (task) => task.approval !== null,
  (task) => task.state === "running",
  (task) => task.attempts > 0,
  () => true,
];

export function mount(root, { id, query }) {
  const path = `/api/runs/${encodeURIComponent(id)}`;
  const caps = { items: 200, output: 20_000 };
  const head = h("header", { class: "page-head" });
  const [notices, summary, tabBar, chartHolder, lower] = Array.from({ length: 5 }, () => h("div", {}));
  const took = h("span", {});
  const charts = {
    graph: graph({ onSelect: selectTask, onOutside: (need) => go(needAddress(run.workflow, need)) }),
    gantt: gantt({ onSelect: selectTask }),
  };
  const panel = taskPanel({ onMore });
  const upper = h("section", { class: "card tabbed" }, tabBar, chartHolder);
  const page = h("div", { class: "detail" }, head, notices, card(null, summary), lower);
  let [run, nodes, nodesFor, byDefault] = [null, new Map(), "", null];
  let isMounted = true;

  async function showLog(name) {
    selectTask(name);
    query = { ...query, task: name, attempt: null };
    await draw();
    await panel.reveal();
  }

  function onMore(cap) {
    caps[cap] *= 5;
    return refresh();
  }

  async function refresh() {
    const latest = await get(path, caps);
    // A retry with today's file may change the definition.
    const edition = JSON.stringify([latest.tasks.length, latest.ended]);
    if (latest.tasks.length && edition !== nodesFor) {
      nodes = new Map((await get(`${path}/graph`)).tasks.map((node) => [node.name, node]));
      nodesFor = edition;
    }
    if (!isMounted) return;
    run = latest;
    if (!root.contains(page)) replace(root, page);
    patch(head, [run.state, run.tasks.map((task) => task.state === "success")], () => header(() => run));
    const held = run.tasks.filter((task) => task.approval !== null);
    patch(notices, [run.state, run.reason, held.map((task) => task.name), failures(run).map((task) => task.name)], () => explain(run, held, showLog));
    patch(summary, [{ ...run, tasks: tally(run), item_counts: null }], () => summarise(run, took));
    patch(lower, run.tasks.length > 0 || run.state, () => (run.tasks.length ? [upper, panel.element] : withoutTasks(run)));
    await draw();
  }

  // The default stays once it has started, so that nobody loses the log they are reading.
  function chosen() {
    const all = run.tasks.flatMap((parent) => [parent, ...parent.items].map((task) => ({ task, parent })));
    const named = (name) => all.find(({ task }) => task.name === name);
    if (!named(byDefault)?.task.started) {
      const leaves = all.map(({ task }) => task).filter((task) => !task.items.length);
      byDefault = WORTH_A_LOOK.map((test) => leaves.find(test)).find(Boolean).name;
    }
    return named(query.task) ?? named(byDefault);
  }

  function draw() {
    tick();
    if (!run.tasks.length) return;
    const { task, parent } = chosen();
    const current = query.tab === "gantt" ? "gantt" : "graph";
    const link = ([tab, label]) => ({ label, href: href(["runs", id], { ...query, tab }), current: tab === current });
    patch(tabBar, query, () => tabs(Object.entries({ graph: "Graph", gantt: "Gantt" }).map(link)));
    patch(chartHolder, current, () => charts[current].element);
    panel.update({ run, task, parent, node: nodes.get(parent.name), attempt: Number(query.attempt) });
    if (current === "gantt") return charts.gantt.update(run, task.name);
    const node = (each) => ({ name: each.name, needs: nodes.get(each.name)?.needs ?? [], state: each.state, note: note(run, each) });
    return charts.graph.update(run.tasks.map(node), parent.name);
  }

  function tick() {
    const isRunning = run.state === "running" && run.started;
    const text = duration(isRunning ? Math.max(0, Math.round((Date.now() - Date.parse(run.started)) / 1000)) : run.seconds);
    patch(took, text, () => text);
  }

  const timer = setInterval(() => run?.state === "running" && !document.hidden && draw(), 1000);

  function unmount() {
    isMounted = false;
    clearInterval(timer);
    panel.close();
  }

  return { refresh, unmount, navigate: (next) => void (query = next) };
}

function header(latest) {
  const run = latest();
  const again = async () => askToRun(await get(`/api/workflows/${encodeURIComponent(run.workflow)}`), latest());
  const isOver = !["queued", "running"].includes(run.state);
  const trail = [["Overview", href([])], [run.workflow, href(["workflows", run.workflow])], ["Runs", href(["runs"], { name: run.workflow })]];
  return [
    heading(trail, [run.job, h("span", { class: "muted" }, ` #${run.id}`)], badge(run.state)),
    h(
      "div",
      { class: "detail-actions push" },
      button("New run", again),
      !isOver && button("Cancel", () => askToCancel(run), { kind: "danger" }),
      isOver && run.slots === 1 && button("Retry", () => askToRetry(latest()), { kind: run.state === "success" ? null : "primary" }),
    ),
  ];
}

function failures(run) {
  const failed = (tasks) => tasks.filter((task) => task.state === "failed");
  if (run.state !== "failed") return [];
  return failed(run.tasks).flatMap((task) => (failed(task.items).length ? failed(task.items) : [task]));
}

// Whether the run's reason already gives the task's. That of a run with one failed task quotes it, or its first item.
const isQuoted = (run, task) => task.reason === run.reason || (run.reason_code === "task_failed" && task === failures(run)[0]);

function failureList(run, showLog) {
  const all = failures(run);
  const row = (task) =>
    h(
      "div",
      { class: "detail-failure" },
      h("button", { type: "button", class: "as-link", onclick: () => showLog(task.name) }, `Log of ${taskLabel(task)}`),
      !isQuoted(run, task) && [": ", prose(task.reason)],
    );
  return [all.slice(0, MAX_FAILURES).map(row), all.length > MAX_FAILURES && h("div", { class: "muted" }, `and ${all.length - MAX_FAILURES} more`)];
}

// The summary already says who started it.
const isNews = (run) => run.reason && run.state !== "success" && run.reason_code !== "manual";

const explain = (run, held, showLog) => [
  isNews(run) && notice(run.state, stateIcon(run.state), h("div", {}, prose(run.reason), failureList(run, showLog))),
  held.map((task) => notice("waiting", stateIcon("waiting"), h("div", {}, h("strong", {}, task.name), " needs approval: ", task.approval), approveButton(run, task))),
];

const tally = (run) => [...Map.groupBy(run.tasks, (task) => task.state)].map(([state, tasks]) => [state, tasks.length]);

function summarise(run, took) {
  const params = Object.entries(run.params).map(([name, value]) => h("code", { class: "detail-param" }, `${name}=${asText(value)}`));
  const states = tally(run).map(([state, number]) => h("span", { class: "detail-tally" }, stateIcon(state), ` ${number.toLocaleString()} ${state}`));
  const slot = run.slot && h("span", { title: run.slot }, time(run.slot), run.slots > 1 && ` to ${time(run.last_slot)}, ${count(run.slots, "slot")}`);
  return facts(
    [
      ["Started by", run.parent ? runLink(run.parent) : (CAUSES[run.cause] ?? run.cause)],
      ["Slot", slot],
      run.started ? ["Started", time(run.started)] : ["Created", time(run.created)],
      ["Ended", run.started && run.ended && time(run.ended)],
      ["Time zone", zone],
      ["Duration", run.started && took],
      ["Tasks", states.length > 0 && states],
      ["Parameters", params.length > 0 && params],
    ],
    "across",
  );
}

function note(run, task) {
  const counts = run.item_counts?.[task.name];
  if (task.approval !== null) return "needs approval";
  if (counts) {
    const total = Object.values(counts).reduce((sum, each) => sum + each, 0);
    if (counts.failed) return `${counts.failed} of ${total} failed`;
    return task.state === "success" ? `success · ${count(total, "item")}` : `${counts.success ?? 0} of ${total} done`;
  }
  return [task.state, task.started && task.seconds !== null && duration(task.seconds), task.attempts > 1 && `×${task.attempts}`].filter(Boolean).join(" · ");
}

const withoutTasks = (run) =>
  card(null, run.state === "queued" ? empty("This run has not begun", "Its tasks appear here when it does.") : empty("No task ran", "A backfill on the workflow's page runs past slots."));
