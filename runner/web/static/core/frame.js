// What surrounds every view: the top bar, the banner, the theme and signing in.

import { keepToken } from "./api.js";
import { h, replace } from "./dom.js";
import { icon } from "./icons.js";
import { button, card, errorText, prose } from "./ui.js";

const THEME_KEY = "flowrun.theme";

const root = document.documentElement;
const banner = document.getElementById("banner");
const health = h("span");
let shownHealth;

root.dataset.theme = localStorage.getItem(THEME_KEY) ?? "system";

/** Switching back to what the system prefers follows the system again. */
function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = system === "dark" ? "light" : "dark";
  root.dataset.theme = root.dataset.theme === other ? "system" : other;
  localStorage.setItem(THEME_KEY, root.dataset.theme);
}

const tool = (name, label, action) => button(icon(name), action, { kind: "quiet", title: label, "aria-label": label });

export function showTools(signOut) {
  replace(
    document.getElementById("tools"),
    health,
    tool("theme", "Switch between light and dark", switchTheme),
    signOut && tool("leave", "Sign out", signOut),
  );
}

export function showSection(route) {
  document.title = `${route?.title ?? "Not found"} · flowrun`;
  for (const link of document.querySelectorAll("#sections a")) {
    link.ariaCurrent = link.getAttribute("href") === route?.section ? "page" : null;
  }
}

/** Drawn only on a change, since screen readers announce the banner each time. */
function setHealth(label, trouble) {
  if (label === shownHealth) return;
  shownHealth = label;
  const state = trouble ? "failed" : "success";
  replace(health, label && h("span", { class: `badge state-${state}` }, icon(state), label));
  replace(banner, trouble && [icon("missed"), errorText(trouble)]);
}

export function showHealth(schedulerAtWork) {
  if (schedulerAtWork) return setHealth("Scheduler running");
  const hint = "Nothing starts until `flowrun up` does.";
  return setHealth("Scheduler down", { message: "The scheduler is not running", hint });
}

export const showTrouble = (error) => setHealth("Not live", error);

export function showSignIn(main, { refused, onToken }) {
  const field = h("input", { type: "password", required: true, "aria-label": "Token", placeholder: "Token" });
  field.pattern = "[ -~]+"; // what a header can carry
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(field.value.trim());
    onToken();
  };
  const where =
    "Open the link that `flowrun up --web` printed, or paste the token: " +
    "`$FLOWRUN_TOKEN`, else the `token` file in the state folder.";
  const form = h(
    "form",
    { onsubmit },
    h("h1", {}, "Sign in"),
    h("p", { class: "muted" }, prose(where)),
    refused && h("div", { class: "problem", role: "alert" }, "That token was not accepted."),
    field,
    h("button", { class: "button primary" }, "Sign in"),
  );
  setHealth(undefined);
  showSection({ title: "Sign in" });
  replace(main, h("div", { class: "sign-in" }, card(null, form)));
  field.focus();
}
