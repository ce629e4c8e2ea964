// One attempt's log: it opens at its end, follows what is added, and loads more as it is scrolled.
import { download, get } from "../core/api.js";
import { h, replace } from "../core/dom.js";
import { count } from "../core/format.js";
import { button } from "../core/ui.js";
import { logWindow } from "./log-window.js";

const PIECE = 64 * 1024;
const FOLLOW_MS = 600;
const NEAR = 200; // pixels from an edge at which more is loaded

function size(bytes) {
  const power = Math.min(2, Math.floor(Math.log2(bytes || 1) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["bytes", "KiB", "MiB"][power]}`;
}

export function logViewer(run, task, attempt) {
  const path = `/api/runs/${encodeURIComponent(run)}/log`;
  const scroller = h("div", { class: "log-scroll", tabindex: 0, role: "region", "aria-label": "Log" });
  const text = logWindow(scroller);
  const hint = h("p", { class: "log-hint" }, "Loading…");
  const status = h("span", { class: "log-status muted" });
  const results = h("div", { class: "log-results" });
  const words = h("input", { type: "search", placeholder: "Search the log", "aria-label": "Search the log" });
  let known = { size: 0, growing: false };
  let [following, closed, waiting, queue] = [true, false, 0, Promise.resolve()];
  let found = { words: "", matches: [], at: -1 };

  const toggleWrap = () => wrap.setAttribute("aria-pressed", scroller.classList.toggle("wrapped"));
  const wrap = button("Wrap", toggleWrap, { "aria-pressed": false });
  const save = button("Download", () => download(`${path}/download`, { task, attempt }, `${run}-${task.replaceAll("/", "-")}-${attempt}.log`));
  const form = h("form", { role: "search" }, words);
  const tools = [button("Start", () => inTurn(toStart)), button("End", () => inTurn(toEnd)), wrap, save];
  const element = h("div", { class: "log" }, h("div", { class: "toolbar" }, form, status, h("span", { class: "push" }), ...tools), results, scroller);
  scroller.append(text.element, hint);

  // One step at a time, so that pieces always join up.
  function inTurn(step) {
    waiting += 1;
    queue = queue
      .then(() => closed || step())
      .then(describe, (error) => (status.textContent = error.message))
      .finally(() => (waiting -= 1));
    return queue;
  }

  async function read(offset, limit = PIECE) {
    known = await get(path, { task, attempt, offset, limit });
    return known;
  }

  function describe() {
    const isWhole = text.start() === 0 && text.end() >= known.size;
    const part = isWhole ? "" : `${size(text.start())} to ${size(text.end())} of `;
    status.textContent = `${part}${size(known.size)}${known.growing ? (following ? " · following" : " · End follows it") : ""}`;
    hint.hidden = known.size > 0;
    const ended = known.pruned ? "The logs of this run were pruned to stay within retention.size." : "This attempt printed nothing.";
    hint.textContent = known.growing ? "Nothing printed yet." : ended;
  }

  async function toStart() {
    text.show([await read(0)]);
    following = false;
    scroller.scrollTop = 0;
  }

  async function toEnd() {
    text.show([await read(-PIECE)]);
    following = true;
    scroller.scrollTop = scroller.scrollHeight;
  }

  async function earlier() {
    const from = Math.max(0, text.start() - PIECE);
    if (text.start() > 0) text.prepend(await read(from, text.start() - from));
  }

  const isSelecting = () => !getSelection().isCollapsed && scroller.contains(getSelection().anchorNode);

  async function later({ asked = false } = {}) {
    const piece = await read(text.end());
    const follows = following && !isSelecting();
    if (piece.size < text.end() || (follows && piece.size - piece.next > PIECE)) return toEnd();
    if (!piece.text || !(asked || follows || text.canFit(piece.next - piece.offset))) return;
    text.append(piece);
    if (follows) scroller.scrollTop = scroller.scrollHeight;
  }

  async function jump(index) {
    const { offset } = found.matches[(found.at = index)];
    const from = Math.max(0, offset - PIECE / 4);
    const before = offset > 0 ? [await read(from, offset - from)] : [];
    text.show([...before, { ...(await read(offset)), isMatch: true }]);
    following = false;
    const top = text.element.querySelector("mark")?.getBoundingClientRect().top ?? 0;
    scroller.scrollTop += top - scroller.getBoundingClientRect().top - scroller.clientHeight / 3;
    results.querySelectorAll("button").forEach((each, place) => each.setAttribute("aria-current", place === index));
    const current = results.querySelector('[aria-current="true"]');
    if (current) results.scrollTop = current.offsetTop - results.clientHeight / 2;
  }

  // Enter again goes to the next match.
  async function search() {
    const q = words.value;
    if (q !== found.words || !found.matches.length) {
      replace(results, h("p", {}, "Searching…"));
      const { matches, more } = await get(`${path}/search`, { task, attempt, q }).finally(() => replace(results));
      found = { words: q, matches, at: -1 };
      const summary = `${more ? "The first " : ""}${count(matches.length, "matching line")}`;
      const row = (match, index) =>
        h("button", { type: "button", onclick: () => inTurn(() => jump(index)) }, h("b", {}, match.line.toLocaleString()), match.text);
      replace(results, h("p", { role: "status" }, matches.length ? summary : "No line matches."), ...matches.map(row));
    }
    if (found.matches.length) await jump((found.at + 1) % found.matches.length);
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (words.value) inTurn(search);
  });
  words.addEventListener("input", () => {
    found.words = "";
    if (!words.value) replace(results);
  });
  const below = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

  function loadAtEdge() {
    if (waiting || scroller.scrollHeight <= scroller.clientHeight) return;
    if (scroller.scrollTop < NEAR && text.start() > 0) inTurn(earlier);
    else if (below() < NEAR && text.end() < known.size) inTurn(() => later({ asked: true }));
  }

  scroller.addEventListener("scroll", () => {
    following = below() < 8 && (following || text.end() >= known.size);
    loadAtEdge();
  });

  const timer = setInterval(() => {
    if (document.hidden) return;
    loadAtEdge(); // An edge may have been reached while a piece was on its way.
    if (!waiting && (known.growing || (following && text.end() < known.size))) inTurn(later);
  }, FOLLOW_MS);
  const loaded = inTurn(toEnd);

  function close() {
    closed = true;
    clearInterval(timer);
  }

  return { element, loaded, close };
}
