// The tabs of a workflow's view. Each gives {element, update(workflow, query)}.
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { go, href, setQuery } from "../core/router.js";
import { button, empty, errorText, prose, stateIcon } from "../core/ui.js";
import { facts, needAddress, notice } from "./facts.js";
import { choice } from "./forms.js";
import { graph } from "./graph.js";
import { grid, trend } from "./grid.js";
import { patch } from "./patch.js";

const RUNS = 36;
const ROWS = 100;
const MARKS = { true: "success", false: "blocked", unknown: "waiting", problem: "failed" };

const pathOf = (name) => `/api/workflows/${encodeURIComponent(name)}`;
const noRuns = () => empty("No runs yet", "Start one with Run, or wait for the next slot.");

export function graphTab(name) {
  const chart = graph({ onSelect: (task) => setQuery({ task }), onOutside: (need) => go(needAddress(name, need)) });
  const about = h("div", { class: "node-about" });
  async function update({ tasks }, query) {
    const node = tasks.find((task) => task.name === query.task);
    patch(about, node ?? null, () => (node ? describe(name, node) : h("p", { class: "muted" }, "Choose a task to see its definition.")));
    await chart.update(tasks.map((task) => ({ name: task.name, needs: task.needs, note: summary(task) })), node?.name ?? null);
  }
  return { element: h("div", {}, chart.element, about), update };
}

function summary(node) {
  if (node.approval) return "needs approval";
  if (node.foreach) return `for each of ${node.foreach}`;
  return node.rule ?? (node.action.split("\n")[0] || "join");
}

const describe = (workflow, node) => [
  h("h3", {}, node.name),
  node.description && h("p", { class: "muted" }, node.description),
  node.action && h("pre", { class: "detail-code", tabindex: 0 }, node.action),
  facts([
    ["Starts", node.rule],
    ["Needs", node.needs.length > 0 && node.needs.map((need, index) => [index ? ", " : "", h("a", { href: needAddress(workflow, need) }, need)])],
    ["Upon", node.upon !== "all_success" && node.upon],
    ["Previous slot", node.needs_previous && "must have succeeded"],
    ...Object.entries(node.statements).map(([key, text]) => [key, h("code", {}, text)]),
    ["For each", node.foreach],
    ["Approval", node.approval],
    ["Pool", node.pool && `${node.pool}, of ${node.pool_size}`],
    ["Usually takes", node.usual_seconds !== null && duration(node.usual_seconds)],
    ["Not running?", h("a", { href: href(["workflows", workflow], { tab: "why", task: node.name }) }, "Ask why")],
  ]),
];

export function gridTab(name) {
  const table = h("div", { class: "grid-scroll" });
  const pager = h("div", { class: "toolbar grid-pager" });
  async function update(_, query) {
    const first = Math.max(0, parseInt(query.row) || 0);
    const view = await get(`${pathOf(name)}/grid`, { limit: RUNS, before: query.before, task_limit: ROWS, task_offset: first });
    const isFirstLook = !table.hasChildNodes();
    patch(table, view, () => (view.runs.length ? grid(view) : noRuns()));
    if (isFirstLook) table.scrollLeft = table.scrollWidth;
    patch(pager, [view.older, view.runs[0]?.id, view.task_total, query], () => [
      view.older && button("Older runs", () => setQuery({ before: view.runs[0].id })),
      query.before && button("Latest runs", () => setQuery({ before: null })),
      view.task_total > ROWS && [
        h("span", { class: "muted push" }, `Tasks ${first + 1} to ${first + view.rows.length} of ${view.task_total.toLocaleString()}`),
        button("Previous", () => setQuery({ row: Math.max(0, first - ROWS) || null }), { disabled: first === 0 }),
        button("Next", () => setQuery({ row: first + ROWS }), { disabled: first + ROWS >= view.task_total }),
      ],
    ]);
  }
  return { element: h("div", {}, table, pager), update };
}

// A choice between the workflow as a whole and each of its tasks, which a refresh leaves alone.
function subject(label, whole) {
  const holder = h("label", {});
  function update({ tasks }, query) {
    const names = tasks.map((task) => task.name);
    const onchange = (event) => setQuery({ task: event.target.value });
    patch(holder, names, () => [`${label} `, choice([["", whole], ...names.map((each) => [each, each])], { onchange })]);
    const select = holder.querySelector("select");
    const index = names.indexOf(query.task);
    if (select.selectedIndex !== index + 1 && select !== document.activeElement) select.selectedIndex = index + 1;
    return index;
  }
  return { element: holder, update };
}

export function trendTab(name) {
  const of = subject("Duration of", "whole runs");
  const charts = h("div", {});
  async function update(workflow, query) {
    const index = of.update(workflow, query);
    const { runs, rows } = await get(`${pathOf(name)}/grid`, { limit: 60, task_limit: 1, task_offset: Math.max(0, index) });
    const task = index < 0 ? null : query.task;
    const points = runs
      .map((run, place) => ({ run, address: href(["runs", run.id], { task }), ...(task ? rows[0]?.cells[place] : run) }))
      .filter((point) => point.seconds != null);
    const byJob = task ? new Map([[task, points]]) : Map.groupBy(points, (point) => point.run.job);
    patch(charts, points, () =>
      points.length ? [...byJob].map(([title, each]) => [byJob.size > 1 && h("h3", {}, title), trend(each)]) : empty("Nothing has finished yet", "Durations appear here as runs end."),
    );
  }
  return { element: h("div", {}, h("div", { class: "toolbar" }, of.element), charts), update };
}

export function sourceTab(name) {
  const element = h("div", {});
  async function update({ problems, file }) {
    const source = await get(`${pathOf(name)}/source`);
    const byLine = Map.groupBy(problems.filter((problem) => problem.file === file), (problem) => problem.line);
    const line = (text, index) => [
      h("div", { class: "source-line" }, colouredYaml(text)),
      byLine.get(index + 1)?.map((problem) => notice(problem.severity === "error" ? "failed" : "waiting", h("div", {}, errorText(problem)))),
    ];
    patch(element, [source, problems], () => [
      h("p", { class: "muted" }, h("code", {}, source.file), source.truncated && " (only its start is shown)"),
      h("div", { class: "source", tabindex: 0, role: "region", "aria-label": "Source" }, source.text.replace(/\n$/, "").split("\n").map(line)),
    ]);
  }
  return { element, update };
}

// Only keys and comments that fill a line, which need no parser to tell.
function colouredYaml(line) {
  if (/^\s*#/.test(line)) return h("span", { class: "muted" }, line);
  const key = /^(\s*(?:- )?)([\w.-]+)(:(?:\s.*)?)$/s.exec(line);
  return key ? [key[1], h("span", { class: "source-key" }, key[2]), key[3]] : line;
}

export function whyTab(name) {
  const about = subject("About", "the whole workflow");
  const at = h("input", { placeholder: "now, or 2027-01-31 02:00", size: 24 });
  const onsubmit = (event) => {
    event.preventDefault();
    setQuery({ at: at.value.trim() });
  };
  const form = h("form", { class: "toolbar", onsubmit }, about.element, h("label", {}, "at ", at), h("button", { class: "button" }, "Ask"));
  const answer = h("div", { class: "why" });
  let asked;
  async function update(workflow, query) {
    if (asked !== query.at) at.value = (asked = query.at) ?? "";
    const target = about.update(workflow, query) < 0 ? name : `${name}/${query.task}`;
    try {
      const view = await get("/api/why", { target, at: query.at });
      patch(answer, view, () => [h("h3", {}, view.headline), reasons(view.reasons)]);
    } catch (error) {
      if (!(error.status >= 400 && error.status < 500)) throw error;
      patch(answer, error.message, () => h("div", { class: "problem", role: "alert" }, errorText(error)));
    }
  }
  return { element: h("div", {}, form, answer), update };
}

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function reasons(list) {
  const item = ({ state, text, note, command, parts, kind }) =>
    h(
      "li",
      {},
      h(
        "div",
        {},
        state ? h("span", { role: "img", "aria-label": state, title: state }, stateIcon(MARKS[state] ?? state)) : h("span", { class: "why-dot" }),
        h(
          "span",
          {},
          kind === "term" ? [h("code", {}, text), state && ` is ${state}`] : prose(text),
          note && h("span", { class: "muted" }, " ", prose(note)),
          command.length > 0 && h("pre", { class: "detail-code" }, ["flowrun", ...command.map(quoted)].join(" ")),
        ),
      ),
      reasons(parts),
    );
  return list.length > 0 && h("ul", {}, list.map(item));
}
