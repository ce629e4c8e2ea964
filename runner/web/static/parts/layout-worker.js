// Runs dagre off the main thread. Nodes go by index, so that no task's name can mean anything to it.
import { Graph, layout } from "../vendor/dagre.js";

self.onmessage = ({ data: { sizes, edges, gap } }) => {
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: gap.y, ranksep: gap.x, edgesep: gap.y / 2 });
  sizes.forEach((size, index) => graph.setNode(String(index), { ...size }));
  for (const [from, to] of edges) graph.setEdge(String(from), String(to), {});
  layout(graph);
  self.postMessage({
    centres: sizes.map((_, index) => graph.node(String(index))).map(({ x, y }) => ({ x, y })),
    bends: edges.map(([from, to]) => graph.edge(String(from), String(to)).points.slice(2, -2)),
  });
};
