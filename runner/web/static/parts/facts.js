// Small pieces that the workflow's and the run's views share.
import { h } from "../core/dom.js";
import { href } from "../core/router.js";

// Pairs whose value is empty are left out.
export const facts = (pairs, layout = "rows") =>
  h(
    "dl",
    { class: ["facts", layout] },
    pairs.filter(([, value]) => value || value === 0).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

// An item's name, such as `load/3`, does not say which it is.
export const taskLabel = (task) => (task.name.includes("/") ? `${task.name} · ${asText(task.item).slice(0, 60)}` : task.name);

export const runLink = (id) => h("a", { href: href(["runs", id]) }, `Run ${id}`);

// `need` is `task`, `workflow/task` or `workflow/`.
export function needAddress(workflow, need) {
  const [name, task] = need.includes("/") ? need.split("/") : [workflow, need];
  return href(["workflows", name], { task });
}

export const heading = (trail, title, ...marks) =>
  h(
    "div",
    { class: "detail-title" },
    h("nav", { class: "muted", "aria-label": "Breadcrumb" }, trail.map(([label, address]) => [h("a", { href: address }, label), " / "])),
    h("div", {}, h("h1", {}, title), marks),
  );

export const notice = (state, ...content) => h("div", { class: `detail-notice state-${state}` }, content);
