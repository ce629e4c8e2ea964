// What a person can order from the page.
import { post } from "../core/api.js";
import { h, replace } from "../core/dom.js";
import { count, time } from "../core/format.js";
import { go, href } from "../core/router.js";
import { button, dialog, toast } from "../core/ui.js";
import { asText } from "./facts.js";
import { checkbox, choice, field, option, paramField } from "./forms.js";

const runPath = (run, action) => `/api/runs/${run.id}/${action}`;

// The workflow's own job bears the workflow's name, so only its tasks tell it from the whole.
function ownTasks(workflow) {
  const jobs = new Set(workflow.jobs.map((job) => job.name));
  const own = new Set();
  for (const { name, needs, outside_needs: outside } of workflow.tasks) {
    const inside = needs.find((need) => !outside.includes(need));
    if (inside === undefined ? !jobs.has(`${workflow.name}/${name}`) : own.has(inside)) own.add(name);
  }
  return [...own];
}

export const jobTarget = (workflow, job) => (job.name === workflow.name ? `${job.name}/${ownTasks(workflow)[0]}` : job.name);

function runScope(workflow, job) {
  if (job === "/") return { all: true };
  return job === workflow.name ? { tasks: ownTasks(workflow) } : { job };
}

const jobChoices = (jobs, valueOf) => jobs.map((job) => [valueOf(job), `Only the job ${job.name}`]);

// `earlier` is a run whose job and parameters fill the form.
export function askToRun(workflow, earlier = {}) {
  const fields = workflow.params.map((param) => paramField(param, earlier.params?.[param.name]));
  const jobs = jobChoices(workflow.jobs, (job) => job.name);
  const all = ["/", `All ${count(workflow.tasks.length, "task")}`];
  const known = workflow.jobs.find((job) => job.name === earlier.job && job.task_count === earlier.tasks.length);
  const scope = choice([...(workflow.needs_all ? [["", "Choose…"]] : []), all, ...jobs], { required: true, value: known?.name });
  const slot = h("input", { type: "datetime-local", step: 1 });
  const force = checkbox();
  const more = h(
    "details",
    {},
    h("summary", {}, "More options"),
    field("Stand for a slot", slot, `In ${workflow.timezone}. Left empty, the run stands for none.`),
    option("Do not wait for when conditions", force),
  );
  const body = [
    jobs.length > 1 && field("What to run", scope),
    fields.length ? fields.map((each) => each.element) : h("p", { class: "muted" }, "This workflow takes no parameters."),
    more,
  ];
  async function onSubmit() {
    const run = await post(`/api/workflows/${encodeURIComponent(workflow.name)}/runs`, {
      params: Object.fromEntries(fields.map((each) => [each.name, each.given()])),
      ...(jobs.length > 1 && runScope(workflow, scope.value)),
      slot: slot.value || undefined,
      force: force.checked,
    });
    go(href(["runs", run.id]));
  }
  dialog({ title: `Run ${workflow.name}`, body, submit: "Start run", onSubmit });
}

export function askToBackfill(workflow) {
  const scheduled = workflow.jobs.filter((job) => workflow.scheduled.includes(job.name));
  const scope = choice([[workflow.name, "Every job with a schedule"], ...jobChoices(scheduled, (job) => jobTarget(workflow, job))]);
  const day = (daysAgo) => new Date(Date.now() - daysAgo * 86_400_000).toLocaleDateString("sv");
  const [from, to] = [7, 1].map((daysAgo) => h("input", { required: true, value: day(daysAgo) }));
  const rerun = checkbox();
  const preview = h("div", { role: "status" });
  const request = () => ({ name: scope.value, from: from.value, to: to.value, rerun: rerun.checked });
  let shown = null;

  function show(asked, label, ...content) {
    shown = asked;
    replace(preview, content);
    box.querySelector('[type="submit"]').textContent = label;
  }

  // Nothing runs until the slots of exactly this request have been shown.
  async function onSubmit() {
    if (shown) {
      const answer = await post("/api/backfill", shown);
      return toast(answer.started ? `Backfilling ${count(answer.count, "slot")}` : "No slot is left to run");
    }
    const asked = request();
    const { count: total, slots, pruned } = await post("/api/backfill", { ...asked, dry_run: true });
    if (asText(asked) !== asText(request())) return false;
    const rows = slots.map((each) => h("li", {}, h("time", { title: each.slot }, time(each.slot)), h("span", { class: "muted" }, each.job)));
    const rest = total > slots.length && h("li", {}, `and ${count(total - slots.length, "more slot")}`);
    const note = pruned > 0 && h("p", {}, `Left out: ${count(pruned, "slot")} that may have succeeded in runs which have been pruned.`);
    if (total) show(asked, `Run ${count(total, "slot")}`, h("ul", { class: "form-slots", tabindex: 0 }, rows, rest), note);
    else show(null, "Show slots", h("p", {}, "No slot in this range is left to run."), note);
    return false;
  }

  const body = h(
    "div",
    { oninput: () => show(null, "Show slots") },
    workflow.jobs.length > 1 && field("Jobs", scope),
    h("div", { class: "form-pair" }, field("From", from), field("To, inclusive", to)),
    h("p", { class: "muted" }, `A date, or a date and time such as ${day(1)} 14:30, in the rule's zone.`),
    option("Also run the slots that have succeeded", rerun),
    preview,
  );
  const box = dialog({ title: `Backfill ${workflow.name}`, body, submit: "Show slots", onSubmit });
}

export function askToCancel(run) {
  const body = h("p", {}, "Its running tasks are stopped, and the others never start. It can be retried afterwards.");
  dialog({ title: `Cancel run ${run.id}?`, body, submit: "Cancel run", kind: "danger", onSubmit: () => post(runPath(run, "cancel")) });
}

export function askToRetry(run, from) {
  const isComplete = run.state === "success" && run.tasks.every((task) => ["success", "skipped"].includes(task.state));
  const starts = run.tasks.map((task) => [task.name, `${task.name} and all that follows it`]);
  const start = choice([...(isComplete ? [] : [["", "What did not succeed"]]), ...starts], { value: from });
  const latest = checkbox();
  const body = [
    h("p", { class: "muted" }, "The run keeps its id, slot and parameters, and the outputs of what is not run again."),
    field("Run again", start),
    option("Use today's file, not the definition it started with", latest),
  ];
  const onSubmit = () => post(runPath(run, "retry"), { from: start.value || undefined, latest: latest.checked });
  dialog({ title: `Retry run ${run.id}`, body, submit: "Retry", onSubmit });
}

export function approveButton(run, task) {
  async function approve() {
    await post(runPath(run, "approve"), { task: task.name });
    toast(`Approved ${task.name}`);
  }
  return button("Approve", approve, { kind: "primary" });
}

export function pauseButton(name, isPaused, target = name) {
  async function toggle() {
    await post(isPaused ? "/api/resume" : "/api/pause", { name: target });
    toast(`${isPaused ? "Resumed" : "Paused"} ${name}`);
  }
  const verb = isPaused ? "Resume" : "Pause";
  return button(verb, toggle, { title: `${verb} ${name}` });
}
