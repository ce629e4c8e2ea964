// The parts that every view is made of.

import { h, replace } from "./dom.js";
import { ago, duration, time } from "./format.js";
import { icon } from "./icons.js";
import { href } from "./router.js";

const TOAST_MS = 6000;

/** A 16 by 16 `svg` in the state's colour; it may be nested in another one. */
export const stateIcon = (state) => icon(state, { class: `icon state-icon state-${state}` });

export const badge = (state) => h("span", { class: `badge state-${state}` }, stateIcon(state), state);

/** Text in which the server marks commands with backticks. */
export const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

export function toast(text, { kind } = {}) {
  const note = h("div", { class: ["toast", kind], onclick: () => note.remove() }, text);
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), TOAST_MS);
}

export const errorText = (error) => [
  h("strong", {}, error.message),
  error.hint && h("div", { class: "hint" }, prose(error.hint)),
];

/** Not `disabled`, which would drop the keyboard's focus. */
async function whileBusy(control, action, onError) {
  if (control.hasAttribute("aria-busy")) return;
  control.setAttribute("aria-busy", true);
  try {
    await action();
  } catch (error) {
    onError(error);
    if (error.status === undefined) throw error; // our own mistake belongs in the console too
  } finally {
    control.removeAttribute("aria-busy");
  }
}

/** `kind` is "primary", "danger" or "quiet"; other options become attributes. */
export function button(label, action, { kind, ...props } = {}) {
  const complain = (error) => toast(errorText(error), { kind: "error" });
  const onclick = (event) => whileBusy(control, () => action(event), complain);
  const control = h("button", { type: "button", class: ["button", kind], onclick, ...props }, label);
  return control;
}

/** Open a form. `onSubmit(form)` closes it by returning anything but false; what it throws is shown inside. */
export function dialog({ title, body, submit = "OK", kind = "primary", onSubmit }) {
  const problem = h("div", { class: "problem", role: "alert" });
  const confirm = h("button", { class: ["button", kind], type: "submit" }, submit);
  const send = async () => {
    replace(problem);
    if ((await onSubmit(form)) !== false) box.close();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    whileBusy(confirm, send, (error) => replace(problem, errorText(error)));
  };
  const form = h(
    "form",
    { onsubmit },
    h("h2", { id: "dialog-title" }, title),
    h("div", { class: "dialog-body" }, body),
    problem,
    h("footer", {}, button("Close", () => box.close()), onSubmit && confirm),
  );
  const box = h("dialog", { "aria-labelledby": "dialog-title", onclose: () => box.remove() }, form);
  document.body.append(box);
  box.showModal();
  return box;
}

export const empty = (title, hint) =>
  h("div", { class: "empty" }, h("strong", {}, title), hint && h("p", {}, typeof hint === "string" ? prose(hint) : hint));

export const card = (title, ...children) =>
  h("section", { class: "card" }, title && h("h2", { class: "card-title" }, title), children);

export const tabs = (items) =>
  h(
    "nav",
    { class: "tabs" },
    items.map((item) => h("a", { href: item.href, "aria-current": item.current ? "page" : null }, item.label)),
  );

/** "5m ago", kept up to date by the frame. */
export const relativeTime = (iso) => h("time", { class: "relative", datetime: iso, title: time(iso) }, ago(iso));

/** A key handler for a row of links that is one tab stop: the arrow keys move within it. */
export function roam(event) {
  const side = { ArrowLeft: "previousElementSibling", ArrowRight: "nextElementSibling" }[event.key];
  if (!side || event.altKey || event.metaKey) return;
  event.preventDefault();
  event.target[side]?.focus();
}

export const runSummary = (run) =>
  [run.state, time(run.slot ?? run.created), run.seconds != null && duration(run.seconds), run.reason]
    .filter(Boolean)
    .join(" · ");

/** The newest is on the right, whatever order they are given in. */
export function runStrip(given) {
  const runs = given.toSorted((one, other) => one.id.localeCompare(other.id, "en", { numeric: true }));
  const cell = (run) =>
    h(
      "a",
      {
        class: `state-${run.state}`,
        href: href(["runs", run.id]),
        title: runSummary(run),
        tabindex: run === runs.at(-1) ? null : -1,
        "data-key": run.id,
      },
      icon(run.state),
    );
  return h("span", { class: "run-strip", role: "group", "aria-label": "Recent runs", onkeydown: roam }, runs.map(cell));
}
