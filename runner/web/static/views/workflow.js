// One workflow: its jobs and rules, and tabs for its graph, history, source and `why`.
import { get } from "../core/api.js";
import { h, replace } from "../core/dom.js";
import { ago, count, time, zone } from "../core/format.js";
import { href } from "../core/router.js";
import { badge, button, errorText, runStrip, tabs } from "../core/ui.js";
import { askToBackfill, askToRun, jobTarget, pauseButton } from "../parts/actions.js";
import { heading, notice } from "../parts/facts.js";
import { children, patch } from "../parts/patch.js";
import { graphTab, gridTab, sourceTab, trendTab, whyTab } from "../parts/workflow-tabs.js";

const MAX_PROBLEMS = 5;
const TABS = new Map([
  ["graph", ["Graph", graphTab]],
  ["grid", ["Grid", gridTab]],
  ["durations", ["Durations", trendTab]],
  ["source", ["Source", sourceTab]],
  ["why", ["Why", whyTab]],
]);

export function mount(root, { name, query }) {
  const head = h("header", { class: "page-head" });
  const notices = h("div", {});
  const jobs = h("section", { class: "card detail-jobs", "aria-label": "Jobs" });
  const [tabBar, body] = [h("div", {}), h("div", {})];
  const page = h("div", { class: "detail" }, head, notices, jobs, h("section", { class: "card tabbed" }, tabBar, body));
  const opened = new Map();
  let workflow;
  const isValid = () => workflow.jobs.length > 0;

  async function refresh() {
    workflow = await get(`/api/workflows/${encodeURIComponent(name)}`);
    if (!root.contains(page)) replace(root, page);
    jobs.hidden = !isValid();
    const isPaused = isValid() && workflow.jobs.every((job) => job.paused);
    patch(head, [workflow.description, workflow.tags, workflow.enabled, workflow.scheduled, isValid(), isPaused], () => header(isPaused));
    patch(notices, [workflow.problems, workflow.last_good, isValid()], () => problems(workflow));
    children(jobs, workflow.jobs.length, () => h("div", { class: "detail-job" })).forEach((row, index) => {
      const job = workflow.jobs[index];
      patch(row, [job, ago(job.next), workflow.jobs.length], () => jobRow(workflow, job));
    });
    await showTab();
  }

  function showTab() {
    const offered = [...TABS].filter(([tab]) => isValid() || tab === "source");
    const [current] = offered.find(([tab]) => tab === query.tab) ?? offered[0];
    const link = ([tab, [label]]) => ({ label, href: href(["workflows", name], { tab, task: query.task }), current: tab === current });
    patch(tabBar, [current, query.task, offered.length], () => tabs(offered.map(link)));
    if (!opened.has(current)) opened.set(current, TABS.get(current)[1](name));
    patch(body, current, () => opened.get(current).element);
    return opened.get(current).update(workflow, query);
  }

  const header = (isPaused) => [
    heading(
      [["Overview", href([])]],
      name,
      isPaused && badge("paused"),
      !workflow.enabled && h("span", { class: "tag" }, "disabled"),
      workflow.tags.map((tag) => h("a", { class: "tag", href: href([], { tag }) }, tag)),
    ),
    isValid() && h(
      "div",
      { class: "detail-actions push" },
      h("a", { class: "button", href: href(["runs"], { name }) }, "All runs"),
      pauseButton(name, isPaused),
      workflow.scheduled.length > 0 && button("Backfill", () => askToBackfill(workflow)),
      button("Run", () => askToRun(workflow), { kind: "primary" }),
    ),
    workflow.description && h("p", { class: "detail-description muted" }, workflow.description),
  ];

  return { refresh, navigate: (next) => void (query = next) };
}

const problems = (workflow) => [
  !workflow.jobs.length && notice("failed", "The file has errors, so it cannot run until they are fixed."),
  workflow.last_good && notice("failed", "The file has errors, so its last good version is in use."),
  workflow.problems.slice(0, MAX_PROBLEMS).map((problem) =>
    notice(problem.severity === "error" ? "failed" : "waiting", h("code", {}, `${problem.file}:${problem.line}`), h("div", {}, errorText(problem))),
  ),
  workflow.problems.length > MAX_PROBLEMS && notice("waiting", `${count(workflow.problems.length - MAX_PROBLEMS, "more problem")}: see Source.`),
];

const cell = (label, ...content) => h("div", {}, h("small", { class: "muted" }, label), h("div", {}, content));

function jobRow(workflow, job) {
  const isOneOfMany = workflow.jobs.length > 1;
  const next = job.next && [time(job.next), h("span", { class: "muted" }, ` · ${ago(job.next)}`)];
  return [
    cell(
      `${isOneOfMany ? job.name : "Rule"} · ${count(job.task_count, "task")}`,
      h("strong", {}, job.rule),
      job.next && h("span", { class: "muted" }, ` · ${job.timezone}`),
      job.notes.map((note) => h("div", { class: "muted" }, note)),
    ),
    cell(`Next run · ${zone}`, job.paused ? badge("paused") : next || h("span", { class: "muted" }, "none planned")),
    cell("Recent runs", job.recent.length ? runStrip(job.recent.toReversed()) : h("span", { class: "muted" }, "none yet")),
    h("div", {}, isOneOfMany && pauseButton(job.name, job.paused, jobTarget(workflow, job))),
  ];
}
