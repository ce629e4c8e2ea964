// A dependency graph. It is laid out again only when its shape changes; states are painted in place.
import { h, replace, svg } from "../core/dom.js";
import { button } from "../core/ui.js";
import { layOut } from "./layout.js";
import { panZoom } from "./pan-zoom.js";

const HEIGHT = 48;
const MAX_NAME_LENGTH = 28;
const READABLE = 0.85;
const [PHONE, MAX_TURNED] = [600, 60]; // pixels; tasks
const DOWNWARD_SQUEEZE = 0.75;
const GLYPHS = {
  success: "M-3.5 0l2.5 2.8 4.5-5.3",
  failed: "M-3-3l6 6m0-6l-6 6",
  running: "M0-4.5a4.5 4.5 0 1 1-4.5 4.5",
  waiting: "M0-4v4l3 2",
  pending: "M-4 0h.1M0 0h.1M4 0h.1",
  skipped: "M-4-3l3 3-3 3M1-3l3 3-3 3",
  blocked: "M-4 0h8",
  cancelled: "M-2.5-2.5h5v5h-5z",
  task: "M-2-3l3.5 3-3.5 3",
  outside: "M-3 3l6-6m-4.5 0h4.5v4.5",
};

const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const widthOf = (name) => Math.max(160, 56 + 7.6 * Math.min(name.length, MAX_NAME_LENGTH));

// `onSelect` gets a task's name; `onOutside` a need that lies in another workflow.
export function graph({ onSelect, onOutside }) {
  const layer = svg("g", {});
  const frame = svg("svg", { class: "dag-frame", role: "group", "aria-label": "Tasks and what they need" }, layer);
  const camera = panZoom(frame, layer);
  const found = h("span", { class: "muted", role: "status" });
  const search = h("input", { type: "search", placeholder: "Find a task", "aria-label": "Find a task" });
  const tool = (text, label, onclick) => button(text, onclick, { title: label, "aria-label": label });
  const tools = [
    tool("−", "Zoom out", () => camera.zoom(1 / 1.3)),
    tool("+", "Zoom in", () => camera.zoom(1.3)),
    tool("Fit", "Show the whole graph", () => camera.fit()),
  ];
  const element = h("div", { class: "dag" }, h("div", { class: "toolbar" }, search, found, h("span", { class: "push" }), ...tools), frame);
  let nodes = new Map();
  let [shape, latest, selected, matches] = ["", [], null, []];

  const settle = () => camera.wasMoved() || !nodes.size || camera.fit(READABLE, (nodes.get(selected) ?? [...nodes.values()][0]).centre);
  new ResizeObserver(settle).observe(frame);

  async function build(tasks, wanted) {
    const own = new Set(tasks.map((task) => task.name));
    const outside = [...new Set(tasks.flatMap((task) => task.needs))].filter((name) => !own.has(name));
    const names = [...outside, ...own];
    const indexes = new Map(names.map((name, index) => [name, index]));
    const edges = tasks.flatMap((task) => task.needs.map((need) => [indexes.get(need), indexes.get(task.name)]));
    const sizes = names.map((name) => ({ width: widthOf(name), height: HEIGHT }));
    const { centres, bends, isDownward } = await arrange(sizes, edges);
    if (shape !== wanted) return;
    const all = names.map((name, index) => drawNode(name, centres[index], sizes[index].width, !own.has(name)));
    const lines = svg("g", { class: edges.length > 500 ? "dag-edges dense" : "dag-edges" });
    edges.forEach(([from, to], index) => lines.append(drawEdge(all[from], all[to], bends[index], isDownward)));
    const boxes = svg("g", {});
    for (const node of all) boxes.append(node.element);
    replace(layer, lines, boxes);
    nodes = new Map(all.map((node) => [node.name, node]));
    camera.setBounds(boundsOf(all));
    frame.style.setProperty("--wanted", `${camera.wantedHeight(READABLE)}px`);
    paint();
    select(selected);
    settle();
  }

  function drawNode(name, centre, width, isOutside) {
    const glyph = svg("path", { class: "dag-glyph", transform: "translate(21 24)", d: GLYPHS.outside });
    const note = svg("text", { class: "dag-note", x: 38, y: 37 }, isOutside ? "outside need" : "");
    const element = svg(
      "g",
      { class: isOutside ? "dag-node outside" : "dag-node", role: "button", tabindex: -1, "aria-label": name, "data-task": name },
      svg("title", {}, name),
      svg("rect", { width, height: HEIGHT, rx: 8 }),
      svg("circle", { cx: 21, cy: 24, r: 9 }),
      glyph,
      svg("text", { class: "dag-name", x: 38, y: 21 }, clipped(name, MAX_NAME_LENGTH)),
      note,
    );
    element.setAttribute("transform", `translate(${centre.x - width / 2} ${centre.y - HEIGHT / 2})`);
    const node = { name, centre, width, element, glyph, note, edges: [], before: [], after: [], painted: "" };
    const choose = () => (isOutside ? onOutside(name) : onSelect(name));
    element.addEventListener("click", choose);
    element.addEventListener("keydown", (event) => {
      if (event.key === "Enter" || event.key === " ") choose();
      else if (event.key.startsWith("Arrow")) focus(neighbour(node, event.key));
      else return;
      event.preventDefault();
    });
    return node;
  }

  function neighbour(node, key) {
    if (key === "ArrowLeft") return node.before[0] ?? node;
    if (key === "ArrowRight") return node.after[0] ?? node;
    const all = [...nodes.values()].sort((a, b) => a.centre.x - b.centre.x || a.centre.y - b.centre.y);
    return all[all.indexOf(node) + (key === "ArrowDown" ? 1 : -1)] ?? node;
  }

  function focus(node) {
    camera.reveal(node.centre);
    node.element.focus({ preventScroll: true });
  }

  function paint() {
    for (const { name, state = "task", note } of latest) {
      const node = nodes.get(name);
      if (!node || node.painted === state + note) continue;
      node.painted = state + note;
      node.element.classList.remove(`state-${node.state}`);
      node.element.classList.add(`state-${(node.state = state)}`);
      node.element.setAttribute("aria-label", `${name}: ${note}`);
      node.glyph.setAttribute("d", GLYPHS[state]);
      node.note.textContent = clipped(note, Math.floor((node.width - 44) / 5.7));
    }
  }

  function select(name) {
    for (const each of layer.querySelectorAll(".chosen")) each.classList.remove("chosen");
    layer.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
    selected = name;
    const node = nodes.get(name);
    for (const each of node ? [node.element, ...node.edges] : []) each.classList.add("chosen");
    (node ?? nodes.values().next().value)?.element.setAttribute("tabindex", 0);
  }

  search.addEventListener("input", () => {
    const text = search.value.trim().toLowerCase();
    matches = text ? [...nodes.values()].filter((node) => node.name.toLowerCase().includes(text)) : [];
    for (const each of layer.querySelectorAll(".found")) each.classList.remove("found");
    for (const node of matches) node.element.classList.add("found");
    found.textContent = text && `${matches.length.toLocaleString()} found`;
    if (matches.length) camera.reveal(matches[0].centre);
  });
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !matches.length) return;
    const node = matches[(matches.indexOf(nodes.get(selected)) + 1) % matches.length];
    camera.reveal(node.centre);
    onSelect(node.name);
  });

  // `tasks` are {name, needs, note, state}, in dependency order.
  async function update(tasks, chosen) {
    latest = tasks;
    if (chosen !== selected) select(chosen);
    const wanted = JSON.stringify(tasks.map((task) => [task.name, task.needs]));
    if (wanted === shape) return paint();
    shape = wanted;
    await build(tasks, wanted);
  }

  return { element, update };
}

const turned = ({ x, y }) => ({ x: y, y: x });

// Left to right; on a phone, top to bottom if that is narrower.
async function arrange(sizes, edges) {
  const across = await layOut(sizes, edges);
  if (innerWidth > PHONE || sizes.length > MAX_TURNED || !edges.length) return across;
  const { centres, bends } = await layOut(sizes.map(({ width, height }) => ({ width: height, height: width })), edges);
  const place = ({ x, y }) => turned({ x: x * DOWNWARD_SQUEEZE, y });
  const down = { centres: centres.map(place), bends: bends.map((each) => each.map(place)), isDownward: true };
  const breadth = (layout) => boundsOf(layout.centres.map((centre, index) => ({ centre, ...sizes[index] }))).width;
  return breadth(down) < breadth(across) ? down : across;
}

// A downward edge is drawn left to right, and then mirrored in the diagonal.
function drawEdge(from, to, corners, isDownward) {
  const [start, goal, ...bends] = [from.centre, to.centre, ...corners].map((point) => (isDownward ? turned(point) : point));
  const half = (node) => (isDownward ? HEIGHT : node.width) / 2;
  const end = { x: goal.x - half(to) - 2, y: goal.y };
  let at = { x: start.x + half(from), y: start.y };
  let path = `M${at.x} ${at.y}`;
  for (const next of [...bends, { x: end.x - 6, y: end.y }]) {
    const middle = (at.x + next.x) / 2;
    path += `C${middle} ${at.y} ${middle} ${next.y} ${next.x} ${next.y}`;
    at = next;
  }
  const edge = svg("path", { d: `${path}H${end.x}m-5-4l5 4-5 4` });
  if (isDownward) edge.setAttribute("transform", "matrix(0 1 1 0 0 0)");
  from.after.push(to);
  to.before.push(from);
  for (const node of [from, to]) node.edges.push(edge);
  return edge;
}

function boundsOf(nodes) {
  const least = (measure) => nodes.reduce((best, node) => Math.min(best, measure(node)), Infinity);
  const [x, y] = [least((node) => node.centre.x - node.width / 2), least((node) => node.centre.y - HEIGHT / 2)];
  const right = -least((node) => -node.centre.x - node.width / 2);
  return { x, y, width: right - x, height: -least((node) => -node.centre.y - HEIGHT / 2) - y };
}
