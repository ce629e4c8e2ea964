// What the lists share: filters and pages that live in the address.

import { h, replace } from "./dom.js";
import { current, href, setQuery } from "./router.js";
import { button, empty } from "./ui.js";

const TYPING_MS = 200;

/** A node whose `show(data)` draws only when the data differs, so that tooltips and selections last. */
export function region(draw, props = {}) {
  const node = h("div", props);
  let shown;
  node.show = (data) => {
    const text = JSON.stringify(data);
    if (text !== shown) replace(node, draw(data));
    shown = text;
  };
  return node;
}

/** A field bound to one key of the address; its `sync()` follows the back button. */
export function searchField(key, label, props = {}) {
  let timer;
  const commit = () => {
    timer = undefined;
    if (field.isConnected) setQuery({ [key]: field.value.trim(), page: null, before: null });
  };
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(commit, TYPING_MS);
  };
  const field = h("input", { type: "search", placeholder: label, "aria-label": label, oninput, ...props });
  field.sync = () => {
    const wanted = current().query[key] ?? "";
    if (timer === undefined && field.value.trim() !== wanted) field.value = wanted;
  };
  field.sync();
  return field;
}

export function tagFilter() {
  const chip = (tag, chosen) => {
    const onclick = () => setQuery({ tag: chosen ? null : tag, page: null });
    return h("button", { class: "tag", type: "button", "aria-pressed": chosen, "data-key": tag, onclick }, tag);
  };
  const draw = ({ tags, chosen }) =>
    [...new Set([...tags, chosen])].filter(Boolean).map((tag) => chip(tag, tag === chosen));
  return region(draw, { class: "tag-filter", role: "group", "aria-label": "Tags" });
}

export const pageOf = (query) => Math.max(1, Number.parseInt(query.page, 10) || 1);

/** The part of a request that picks one page of jobs. */
export const jobFilter = (query, size) => ({
  q: query.q,
  tag: query.tag,
  limit: size,
  offset: (pageOf(query) - 1) * size,
});

export function pager(query, size, total) {
  const page = pageOf(query);
  const last = Math.max(1, Math.ceil(total / size));
  if (page === 1 && last === 1) return null;
  const turn = (label, to, disabled) => button(label, () => setQuery({ page: to > 1 && to }), { disabled });
  const range = page <= last && `${(page - 1) * size + 1}–${Math.min(total, page * size)} of ${total}`;
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    h("span", { class: "muted" }, range),
    turn("Previous", Math.min(page - 1, last), page === 1),
    turn("Next", page + 1, page >= last),
  );
}

export const noJobs = (query) =>
  query.q || query.tag || pageOf(query) > 1
    ? empty("No job matches", h("a", { href: href(current().segments) }, "Clear the filters"))
    : empty("No workflows yet", "Put a YAML file in the project's folder, or start with `flowrun init`.");

export const workflowLink = (workflow, label) =>
  h("a", { class: "job-name", href: href(["workflows", workflow]), title: label }, label);

export const pausedBadge = (label) => h("span", { class: "badge state-paused" }, label);

/** `columns` maps each cell's class to its heading. Each row has a `key` and a cell for every column. */
export function table(kind, columns, rows) {
  const names = Object.keys(columns);
  const line = (row) =>
    h("tr", { "data-key": row.key }, names.map((name) => h("td", { class: `cell-${name}` }, row[name])));
  return h(
    "table",
    { class: ["listing", kind] },
    h("thead", {}, h("tr", {}, names.map((name) => h("th", { class: `cell-${name}`, scope: "col" }, columns[name])))),
    h("tbody", {}, rows.map(line)),
  );
}
