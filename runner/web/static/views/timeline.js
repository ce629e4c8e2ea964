// Every job's past runs and simulated future on one time axis.

import { get } from "../core/api.js";
import { ticks } from "../core/axis.js";
import { h, replace } from "../core/dom.js";
import { count, duration, time, zone } from "../core/format.js";
import { icon } from "../core/icons.js";
import { jobFilter, noJobs, pager, region, searchField, tagFilter, workflowLink } from "../core/listing.js";
import { href, setQuery } from "../core/router.js";
import { button, prose, roam } from "../core/ui.js";

const PAGE_SIZE = 30;
const RANGES = new Map([["1h", 3600], ["6h", 21_600], ["24h", 86_400], ["7d", 604_800], ["30d", 2_592_000]]);
const USUAL_RANGE = "24h";
const LEGEND = ["success", "failed", "running", "waiting", "queued", "cancelled", "skipped", "missed"];
const LABEL_WIDTH = 80;
const MARK_WIDTH = 5; // of a run that took no time
const SIGN_WIDTH = 22;
const DRAG_THRESHOLD = 5;

const iso = (seconds) => new Date(seconds * 1000).toISOString().replace(/\.\d+/, "");
const percent = (share) => `${(share * 100).toFixed(2)}%`;

/** What the address asks to see. Without `at`, the middle follows the present. */
function windowOf(query) {
  const range = RANGES.has(query.range) ? query.range : USUAL_RANGE;
  const span = RANGES.get(range);
  const at = Date.parse(query.at);
  return { range, span, middle: Math.round((Number.isNaN(at) ? Date.now() : at) / 1000) };
}

function pan(query, share) {
  const { span, middle } = windowOf(query);
  setQuery({ at: iso(middle + share * span) });
}

function describe(mark, planned) {
  const state = planned && mark.state === "success" ? "planned" : `${planned ? "will be " : ""}${mark.state}`;
  const size = mark.count > 1 ? count(mark.count, "slot") : mark.end > mark.start && duration(mark.end - mark.start);
  return [state, time(iso(mark.start)), size, mark.reason].filter(Boolean).join(" · ");
}

function track(lane, scale) {
  const signed = new Map(); // by state, where the last sign went: a dense row of them would hide the bars
  const draw = (mark, planned) => {
    const [left, right] = [scale.place(mark.start), scale.place(mark.end)];
    const middle = ((left + right) / 2) * scale.width;
    const hasSign = mark.state !== "success" && middle - (signed.get(mark.state) ?? -Infinity) >= SIGN_WIDTH;
    if (hasSign) signed.set(mark.state, middle);
    const props = {
      class: ["mark", `state-${mark.state}`, planned && "planned"],
      style: { left: percent(left), width: `calc(${percent(right - left)} + ${MARK_WIDTH}px)` },
      title: describe(mark, planned),
      tabindex: mark === (lane.past.at(-1) ?? lane.future[0]) ? 0 : -1,
      "data-key": mark.run ?? mark.start,
    };
    const sign = hasSign && icon(mark.state);
    return mark.run
      ? h("a", { ...props, href: href(["runs", mark.run]), draggable: "false" }, sign)
      : h("span", { ...props, role: "img" }, sign);
  };
  const marks = [lane.past.map((mark) => draw(mark, false)), lane.future.map((mark) => draw(mark, true))];
  return h("div", { class: "lane-track" }, h("div", { class: "sliding", onkeydown: roam }, marks));
}

function laneRow(lane, scale) {
  const note = (!lane.enabled && "disabled") || (lane.paused && "paused");
  const words = [note, lane.rule].filter(Boolean).join(" · ");
  return h(
    "div",
    { class: "lane", role: "group", "aria-label": lane.job, "data-key": lane.job },
    h("div", { class: "lane-name" }, workflowLink(lane.workflow, lane.job), h("small", { title: words }, words)),
    track(lane, scale),
  );
}

/** The labels, grid lines, shaded future and now line, behind all the lanes. */
function backdrop({ start, end, now }, scale) {
  const at = (moment) => ({ left: percent(scale.place(moment)) });
  const tick = ({ at: moment, label, day }) =>
    h("div", { class: ["axis-tick", day && "day"], style: at(moment) }, h("span", {}, label));
  return h(
    "div",
    { class: "axis", "aria-hidden": true },
    h(
      "div",
      { class: "sliding" },
      h("div", { class: "axis-future", style: at(now) }),
      ticks(start, end, scale.width / LABEL_WIDTH).map(tick),
      start <= now && now <= end && h("div", { class: "axis-now", style: at(now) }, h("span", {}, "now")),
    ),
  );
}

function legend() {
  const entry = (kind, label, sign) => h("li", {}, h("span", { class: `mark ${kind}` }, sign), label);
  return h(
    "ul",
    { class: "lane-legend", "aria-label": "Legend" },
    LEGEND.map((state) => entry(`state-${state}`, state, state !== "success" && icon(state))),
    entry("state-success planned", "planned"),
  );
}

function controls({ query }) {
  const { range } = windowOf(query);
  const choice = (name) =>
    button(name, () => setQuery({ range: name !== USUAL_RANGE && name }), { "aria-pressed": name === range });
  return [
    h("div", { class: "joined", role: "group", "aria-label": "Range" }, [...RANGES.keys()].map(choice)),
    h(
      "div",
      { class: "joined" },
      button("‹", () => pan(query, -0.5), { "aria-label": "Earlier", title: "Earlier" }),
      button("Now", () => setQuery({ at: null }), { "aria-pressed": !query.at }),
      button("›", () => pan(query, 0.5), { "aria-label": "Later", title: "Later" }),
    ),
  ];
}

/** Slide `chart` with the pointer, then report how many pixels it went. */
function draggable(chart, onDrop) {
  let origin;
  const moved = (event) => event.clientX - origin;
  const dragging = (event) => chart.hasPointerCapture(event.pointerId) && event.target === chart;
  chart.addEventListener("pointerdown", (event) => {
    origin = event.button === 0 && event.target.closest(".lane-track, .axis") ? event.clientX : undefined;
  });
  chart.addEventListener("pointermove", (event) => {
    if (origin === undefined || !event.buttons) return;
    // Capturing only now leaves a plain click to the run's link.
    if (Math.abs(moved(event)) > DRAG_THRESHOLD) chart.setPointerCapture(event.pointerId);
    if (dragging(event)) chart.style.setProperty("--slid", `${moved(event)}px`);
  });
  chart.addEventListener("pointerup", (event) => {
    if (origin !== undefined && dragging(event)) onDrop(moved(event));
    origin = undefined;
  });
  chart.addEventListener("pointercancel", () => chart.style.removeProperty("--slid"));
}

export function mount(root, { query }) {
  const search = searchField("q", "Search jobs");
  const [tags, buttons] = [tagFilter(), region(controls, { class: "axis-controls push" })];
  const period = h("span", { class: "muted push" });
  const ruler = h("div", { class: "axis-ruler" }); // as wide as a track
  const chart = h("div", { class: "card flush lanes" }, ruler);
  const foot = region(({ notes, total, asked }) => [
    notes.map((note) => h("p", { class: "muted" }, prose(note))),
    pager(asked, PAGE_SIZE, total),
  ]);
  replace(
    root,
    h("div", { class: "page-head" }, h("h1", {}, "Timeline"), period),
    h("div", { class: "toolbar" }, search, tags, buttons),
    chart,
    legend(),
    foot,
  );
  draggable(chart, (pixels) => pan(query, -pixels / ruler.clientWidth));
  buttons.show({ query });

  function draw(found, asked) {
    const { start, end, lanes } = found;
    const place = (moment) => Math.min(1, Math.max(0, (moment - start) / (end - start)));
    const scale = { place, width: ruler.clientWidth };
    const rows = lanes.map((lane) => laneRow(lane, scale));
    replace(chart, ruler, rows.length ? [backdrop(found, scale), rows] : noJobs(asked));
    chart.style.removeProperty("--slid");
    period.textContent = `${time(iso(start))} – ${time(iso(end))} ${zone}`;
    tags.show({ tags: found.tags, chosen: asked.tag });
    foot.show({ notes: found.notes, total: found.total, asked });
  }

  return {
    navigate(changed) {
      query = changed;
      search.sync();
      buttons.show({ query });
    },
    async refresh() {
      const asked = query;
      const { span, middle } = windowOf(asked);
      const range = { from: middle - span / 2, to: middle + span / 2 };
      const found = await get("/api/timeline", { ...range, ...jobFilter(asked, PAGE_SIZE) });
      if (asked === query) draw(found, asked);
    },
  };
}
