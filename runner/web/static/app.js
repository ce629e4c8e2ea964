// Show the view that the address names, and keep it up to date.

import { forgetToken, get, hasToken, takeTokenFromLink } from "./core/api.js";
import { h, replace } from "./core/dom.js";
import { ago } from "./core/format.js";
import { showHealth, showSection, showSignIn, showTools, showTrouble } from "./core/frame.js";
import { current } from "./core/router.js";
import { card, empty, errorText } from "./core/ui.js";

const POLL_MS = 1000;
const STALE_MS = 10_000;

const main = document.getElementById("main");
let screen; // undefined while signed out
let revision;
let polling = false;
let pressed = false;

function resolve([section, key, ...rest]) {
  if (rest.length) return undefined;
  if (!section) return { file: "overview", section: "#/", title: "Overview" };
  if (section === "timeline" && !key) return { file: "timeline", section: "#/timeline", title: "Timeline" };
  if (section === "runs" && !key) return { file: "runs", section: "#/runs", title: "Runs" };
  if (section === "runs") return { file: "run", section: "#/runs", title: `Run ${key}`, args: { id: key } };
  if (section === "workflows" && key) return { file: "workflow", section: "#/", title: key, args: { name: key } };
  return undefined;
}

const notFound = (title, hint) =>
  card(null, empty(title, hint), h("p", { class: "way-back" }, h("a", { href: "#/" }, "Back to the overview")));

/** One mounted view, with the place for its errors. */
class Screen {
  notice = h("div", { class: "notice" }, h("p", { class: "loading" }, "Loading…"));
  root = h("div");
  refreshed = 0;

  constructor(path, route) {
    this.path = path;
    replace(main, this.notice, this.root);
    if (route) this.mount(route);
    else replace(this.notice, notFound("There is no such page"));
  }

  async mount({ file, args }) {
    const module = await import(`./views/${file}.js`).catch((error) => {
      replace(this.notice, notFound("This view could not be loaded", "Reload the page once the server is running."));
      throw error;
    });
    if (screen !== this) return;
    this.view = module.mount(this.root, { ...args, query: current().query });
    this.refresh();
  }

  /** Asked for while one is under way, it happens once more afterwards. */
  async refresh() {
    this.wanted = true;
    if (this.busy || !this.view) return;
    this.busy = true;
    while (this.wanted && screen === this) {
      this.wanted = false;
      try {
        await this.view.refresh();
        this.root.hidden = false;
        replace(this.notice);
      } catch (error) {
        this.complain(error);
      }
      this.refreshed = Date.now();
    }
    this.busy = false;
  }

  complain(error) {
    if (error.status === undefined) reportError(error);
    if (error.status === 0) return; // the banner says so, and what is shown stays
    // A list keeps its filters in view, since one of them may be what was not found.
    this.root.hidden = error.status === 404 && current().segments.length > 1;
    const problem = h("div", { class: "problem", role: "alert" }, errorText(error));
    replace(this.notice, this.root.hidden ? notFound(error.message, error.hint) : problem);
  }
}

function leave() {
  screen?.view?.unmount?.();
  screen = undefined;
  for (const open of document.querySelectorAll("dialog")) open.close();
}

function signOut({ refused }) {
  if (!screen && refused) return;
  leave();
  forgetToken();
  showTools();
  showSignIn(main, { refused, onToken: show });
}

function show() {
  takeTokenFromLink();
  if (!hasToken()) return signOut({ refused: false });
  const { segments, query } = current();
  const path = JSON.stringify(segments);
  if (screen?.path === path && (!screen.view || screen.view.navigate)) {
    screen.view?.navigate(query);
    return screen.refresh();
  }
  const route = resolve(segments);
  if (screen) main.focus({ preventScroll: true });
  else showTools(() => signOut({ refused: false }));
  leave();
  showSection(route);
  scrollTo(0, 0);
  screen = new Screen(path, route);
  return poll();
}

function followQuery() {
  screen?.view?.navigate?.(current().query);
  screen?.refresh();
}

async function poll() {
  if (polling || document.hidden || !screen) return;
  for (const node of main.querySelectorAll("time.relative")) node.textContent = ago(node.dateTime);
  polling = true;
  try {
    const answer = await get("/api/revision");
    if (!screen) return;
    showHealth(answer.scheduler);
    // Drawing anew between a press and its release would swallow the click.
    if (pressed) return;
    if (answer.revision !== revision || (!screen.busy && Date.now() - screen.refreshed > STALE_MS)) screen.refresh();
    revision = answer.revision;
  } catch (error) {
    revision = undefined;
    if (screen) showTrouble(error);
  } finally {
    polling = false;
  }
}

function focusSearch(event) {
  const search = main.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  search.focus();
}

addEventListener("hashchange", show);
addEventListener("querychange", followQuery);
addEventListener("refreshwanted", () => screen?.refresh());
addEventListener("tokenrefused", () => signOut({ refused: true }));
addEventListener("keydown", focusSearch);
// Any pointer event tells, because a menu that opens on a press keeps the release to itself.
for (const type of ["pointerdown", "pointermove", "pointerup", "pointercancel", "change"]) {
  addEventListener(type, (event) => (pressed = event.buttons === 1), { capture: true });
}
document.addEventListener("visibilitychange", poll);
setInterval(poll, POLL_MS);
show();
