// What needs a person first, then every job.

import { get, post } from "../core/api.js";
import { h, replace } from "../core/dom.js";
import { count, duration, time, zone } from "../core/format.js";
import { icon } from "../core/icons.js";
import {
  jobFilter,
  noJobs,
  pager,
  pausedBadge,
  region,
  searchField,
  table,
  tagFilter,
  workflowLink,
} from "../core/listing.js";
import { href, setQuery } from "../core/router.js";
import { badge, button, card, prose, relativeTime, runStrip, toast } from "../core/ui.js";

const PAGE_SIZE = 50;
const FEW = 4; // of each kind of concern, until all are asked for

const runLink = (id, label, props) => h("a", { href: href(["runs", id]), ...props }, label);

function concern({ key, state, shape = state, label, subject, detail, since, action }) {
  return h(
    "li",
    { "data-key": `${label} ${key}` },
    h("span", { class: `badge state-${state}` }, icon(shape), label),
    h("div", { class: "concern-text" }, h("strong", {}, subject), h("span", { class: "muted" }, detail)),
    h("span", { class: "muted" }, since && relativeTime(since)),
    action,
  );
}

const aboutRun = (state, run, since) => ({
  key: run.id,
  state,
  label: state,
  subject: workflowLink(run.workflow, run.job),
  detail: run.reason || `still ${run.state}`,
  since,
  action: runLink(run.id, "View run", { class: "button" }),
});

function aboutApproval({ run, job, task, text }) {
  const approve = async () => {
    await post(`/api/runs/${encodeURIComponent(run)}/approve`, { task });
    toast(`Approved ${task}`);
  };
  return {
    key: `${run} ${task}`,
    state: "waiting",
    label: "approval",
    subject: runLink(run, `${job} › ${task}`, { class: "job-name" }),
    detail: text,
    action: button("Approve", approve, { kind: "primary" }),
  };
}

function aboutFile([file, errors], lastGood) {
  const [{ line, column, message, hint, workflow }] = errors;
  const more = errors.length > 1 && count(errors.length - 1, "more error");
  const kept = lastGood.includes(workflow) && "its last good version is in use";
  return {
    key: file,
    state: "failed",
    shape: "file",
    label: "broken",
    subject: `${file}:${line}:${column}`,
    detail: prose([message, hint, more, kept].filter(Boolean).join(" · ")),
  };
}

const aboutStall = (complaint) => ({ key: complaint, state: "waiting", label: "stalled", subject: complaint });

/** One list for each kind. */
function concernsOf(status, { problems, last_good }) {
  const late = new Set(status.late);
  const errors = problems.filter((problem) => problem.severity === "error");
  return [
    status.failing.map((run) => aboutRun("failed", run, run.ended)),
    status.unfinished.filter((run) => late.has(run.id)).map((run) => aboutRun("late", run, run.slot ?? run.created)),
    status.approvals.map(aboutApproval),
    status.stalls.map(aboutStall),
    [...Map.groupBy(errors, (error) => error.file)].map((entry) => aboutFile(entry, last_good)),
  ];
}

function attention({ status, problems, all }) {
  const kinds = concernsOf(status, problems);
  const total = kinds.flat().length;
  if (!total) return null;
  const shown = kinds.flatMap((kind) => (all ? kind : kind.slice(0, FEW)));
  const toggle = () => setQuery({ attention: !all && "all" });
  return card(
    ["Needs attention", h("span", { class: "tag" }, total)],
    h("ul", { class: "concerns" }, shown.map(concern)),
    (all || shown.length < total) && button(all ? "Show fewer" : `Show all ${total}`, toggle, { kind: "quiet" }),
  );
}

function figures(status) {
  const figure = (label, value, note, state) =>
    h(
      "div",
      { class: ["figure", state && `state-${state}`] },
      h("dt", {}, label),
      h("dd", {}, h("strong", {}, value), h("span", {}, note)),
    );
  const running = status.unfinished.filter((run) => run.state === "running").length;
  const queued = status.unfinished.length - running;
  const failing = status.failing.length;
  const [next] = status.upcoming;
  const runsIn = (state, label) => h("a", { href: href(["runs"], { state }) }, label);
  return h(
    "dl",
    { class: "figures" },
    figure("Jobs", status.job_count, status.paused.length > 0 && `${status.paused.length} paused`),
    figure("Failing", failing, failing > 0 && runsIn("failed", "see failures"), failing > 0 && "failed"),
    figure("Running", running, queued > 0 && runsIn("queued", `${queued} queued`), running > 0 && "running"),
    figure("Next run", next ? relativeTime(next.next) : "–", next && workflowLink(next.workflow, next.name)),
  );
}

function pauseButton(job) {
  const [verb, label, done] = job.paused ? ["resume", "Resume", "Resumed"] : ["pause", "Pause", "Paused"];
  const send = async () => {
    const { changed } = await post(`/api/${verb}`, { name: job.name });
    toast(`${done} ${changed.join(", ") || job.name}`);
  };
  return button(label, send, { "aria-label": `${label} ${job.name}` });
}

function nextRun(job) {
  if (!job.enabled) return pausedBadge("disabled");
  if (job.paused) return pausedBadge([icon("paused"), "paused"]);
  if (!job.next) return h("span", { class: "muted" }, "–");
  return [relativeTime(job.next), h("small", {}, time(job.next))];
}

const lastRun = (run) => [
  runLink(run.id, badge(run.state)),
  h("small", {}, relativeTime(run.started ?? run.created), run.ended && ` · ${duration(run.seconds)}`),
];

const jobRow = (job) => ({
  key: job.name,
  job: [
    h("div", {}, workflowLink(job.workflow, job.name), job.tags.map((tag) => h("span", { class: "tag" }, tag))),
    h("small", { title: job.description }, job.description),
  ],
  rule: [job.rule, (job.next || job.paused) && job.timezone !== zone && h("small", {}, job.timezone)],
  recent: job.recent.length ? runStrip(job.recent) : h("span", { class: "muted" }, "No runs yet"),
  last: job.last && lastRun(job.last),
  next: nextRun(job),
  action: job.enabled && pauseButton(job),
});

const COLUMNS = { job: "Job", rule: "Rule", recent: "Recent runs", last: "Last run", next: "Next run", action: "" };

const jobList = ({ jobs, total, query }) => [
  h("div", { class: "card flush" }, jobs.length ? table("jobs", COLUMNS, jobs.map(jobRow)) : noJobs(query)),
  pager(query, PAGE_SIZE, total),
];

const WORKER_COLUMNS = { worker: "Worker", state: "State", tasks: "Tasks", queues: "Queues" };
const WORKER_STATES = { serving: "success", draining: "waiting", silent: "failed", failing: "failed" };

const workerRow = ({ name, state, running, jobs, queues }) => ({
  key: name,
  worker: h("strong", {}, name),
  state: h("span", { class: `badge state-${WORKER_STATES[state]}` }, icon(WORKER_STATES[state]), state),
  tasks: `${running} of ${jobs} running`,
  queues: queues.join(", ") || "every queue",
});

const workerList = (workers) =>
  workers.length ? h("div", { class: "card flush" }, table("workers", WORKER_COLUMNS, workers.map(workerRow))) : null;

export function mount(root, { query }) {
  const search = searchField("q", "Search jobs");
  const [summary, concerns, tags, list] = [region(figures), region(attention), tagFilter(), region(jobList)];
  const workers = region(workerList);
  replace(
    root,
    h("div", { class: "page-head" }, h("h1", {}, "Overview"), h("span", { class: "muted push" }, `Times in ${zone}`)),
    summary,
    concerns,
    workers,
    h("div", { class: "toolbar" }, search, tags),
    list,
  );
  return {
    navigate(changed) {
      query = changed;
      search.sync();
    },
    async refresh() {
      const asked = query;
      const [status, problems, found] = await Promise.all([
        get("/api/status"),
        get("/api/problems"),
        get("/api/jobs", jobFilter(asked, PAGE_SIZE)),
      ]);
      delete status.scheduler; // its heartbeat would redraw everything each time
      for (const worker of status.workers) delete worker.heartbeat;
      summary.show(status);
      workers.show(status.workers);
      concerns.show({ status, problems, all: asked.attention === "all" });
      tags.show({ tags: found.tags, chosen: asked.tag });
      list.show({ ...found, query: asked });
    },
  };
}
