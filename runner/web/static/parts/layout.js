// Where a graph's nodes go: {centres, bends}, from their sizes and the edges between their indexes.
const GAP = { x: 56, y: 18 };
const MAX_DAGRE_SIZE = 600; // nodes and edges together; dagre takes ten seconds for 3,000
const TIMEOUT_MS = 3000;
const FEWEST_ROWS = 6;

export async function layOut(sizes, edges) {
  const suitsDagre = edges.length > 0 && sizes.length + edges.length <= MAX_DAGRE_SIZE;
  return (suitsDagre && (await withDagre(sizes, edges))) || inColumns(sizes, edges);
}

function withDagre(sizes, edges) {
  const worker = new Worker(new URL("./layout-worker.js", import.meta.url), { type: "module" });
  return new Promise((resolve) => {
    worker.onmessage = (event) => resolve(event.data);
    worker.onerror = () => resolve(null);
    setTimeout(resolve, TIMEOUT_MS, null);
    worker.postMessage({ sizes, edges, gap: GAP });
  }).finally(() => worker.terminate());
}

// A column for each stage, folded where it is very tall. The edges come in dependency order.
function inColumns(sizes, edges) {
  const stageOf = sizes.map(() => 0);
  for (const [from, to] of edges) stageOf[to] = Math.max(stageOf[to], stageOf[from] + 1);
  const stages = [];
  stageOf.forEach((stage, index) => (stages[stage] ??= []).push(index));
  const rows = Math.max(FEWEST_ROWS, Math.ceil(Math.sqrt(sizes.length * 2)));
  const centres = [];
  let left = 0;
  for (const stage of stages.filter(Boolean)) {
    for (let first = 0; first < stage.length; first += rows) {
      const column = stage.slice(first, first + rows);
      const width = Math.max(...column.map((index) => sizes[index].width));
      const middle = (Math.min(rows, stage.length) - 1) / 2;
      column.forEach((index, row) => {
        centres[index] = { x: left + width / 2, y: (row - middle) * (sizes[index].height + GAP.y) };
      });
      left += width + GAP.x;
    }
  }
  return { centres, bends: edges.map(() => []) };
}
