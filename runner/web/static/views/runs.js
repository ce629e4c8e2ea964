// Every run, newest first.

import { get } from "../core/api.js";
import { h, replace } from "../core/dom.js";
import { count, duration, time, zone } from "../core/format.js";
import { region, searchField, table, workflowLink } from "../core/listing.js";
import { go, href, setQuery } from "../core/router.js";
import { badge, button, empty, relativeTime, stateIcon } from "../core/ui.js";

const PAGE_SIZE = 50;
const SUGGESTIONS = 20;
const STATES = ["running", "queued", "success", "failed", "cancelled", "skipped", "missed"];
const COLUMNS = {
  run: "Run",
  state: "State",
  job: "Job",
  slot: "Slot",
  started: "Started",
  took: "Duration",
  reason: "Reason",
};

const CAUSES = { hand: "manual", child: "called by a run", statement: "by its condition", boot: "at boot" };

const causeOf = (run) => CAUSES[run.cause] ?? run.cause;

const runRow = (run) => ({
  key: run.id,
  run: h("a", { href: href(["runs", run.id]) }, `#${run.id}`),
  state: h("a", { href: href(["runs", run.id]), tabindex: -1 }, badge(run.state)),
  job: workflowLink(run.workflow, run.job),
  slot: [
    run.slot ? h("time", { datetime: run.slot, title: run.slot }, time(run.slot)) : h("span", {}, causeOf(run)),
    run.slots > 1 && h("small", {}, `${count(run.slots, "slot")} until ${time(run.last_slot)}`),
  ],
  started: run.started && relativeTime(run.started),
  took: run.seconds != null && duration(run.seconds),
  reason: run.reason,
});

const noRuns = ({ name, state, before }) =>
  name || state || before
    ? empty("No run matches", h("a", { href: href(["runs"]) }, "Clear the filters"))
    : empty("No runs yet", "They appear here when a rule fires, or after `flowrun run NAME`.");

function runList({ runs, older, query }) {
  const turn = (label, before, possible) => {
    const show = () => {
      go(href(["runs"], { ...query, before }));
      scrollTo(0, 0);
    };
    return button(label, show, { disabled: !possible });
  };
  return [
    h("div", { class: "card flush" }, runs.length ? table("runs", COLUMNS, runs.map(runRow)) : noRuns(query)),
    (older || Boolean(query.before)) &&
      h(
        "nav",
        { class: "pager", "aria-label": "Pages" },
        turn("Newest", null, query.before),
        turn("Older", runs.at(-1)?.id, older),
      ),
  ];
}

const stateChips = ({ chosen }) =>
  STATES.map((state) => {
    const onclick = () => setQuery({ state: state !== chosen && state, before: null });
    return h("button", { class: "tag", "aria-pressed": state === chosen, onclick }, stateIcon(state), " ", state);
  });

export function mount(root, { query }) {
  const search = searchField("name", "Workflow or job", { list: "job-names" });
  const names = region((jobs) => h("datalist", { id: "job-names" }, jobs.map((value) => h("option", { value }))));
  const states = region(stateChips, { class: "tag-filter", role: "group", "aria-label": "States" });
  const list = region(runList);
  replace(
    root,
    h("div", { class: "page-head" }, h("h1", {}, "Runs"), h("span", { class: "muted push" }, `Times in ${zone}`)),
    h("div", { class: "toolbar" }, search, states),
    list,
    names,
  );
  let suggestedFor = null;

  async function suggest(name) {
    if (name === suggestedFor) return;
    const { jobs } = await get("/api/jobs", { q: name, limit: SUGGESTIONS });
    names.show([...new Set(jobs.flatMap((job) => [job.workflow, job.name]))]);
    suggestedFor = name;
  }

  return {
    navigate(changed) {
      query = changed;
      search.sync();
    },
    async refresh() {
      const { name, state, before } = query;
      states.show({ chosen: state });
      // One more than a page tells whether there are older ones.
      const finding = get("/api/runs", { name, state, before, limit: PAGE_SIZE + 1, tasks: false }).catch((error) => {
        if (error.status === 404) return []; // a name that is still being typed
        throw error;
      });
      const [runs] = await Promise.all([finding, suggest(name)]);
      list.show({ runs: runs.slice(0, PAGE_SIZE), older: runs.length > PAGE_SIZE, query: { name, state, before } });
    },
  };
}
