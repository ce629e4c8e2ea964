// Small line drawings on a 16 by 16 grid. Each state has a shape of its own, so colour is never the only sign.

import { svg } from "./dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5Z";

const PATHS = {
  success: "M3 8.5l3.4 3.4L13 4.6",
  failed: "M4 4l8 8M12 4l-8 8",
  running: "M8 2.25A5.75 5.75 0 1 1 2.25 8",
  waiting: "M4 2h8M4 14h8M5 2v2.5l6 7V14M11 2v2.5l-6 7V14",
  queued: "M3 4.5h10M3 8h10M3 11.5h6",
  pending: "M8 3.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 1 0 0-9Z",
  skipped: "M3.5 4l4 4-4 4M8.5 4l4 4-4 4",
  blocked: `${RING}M3.7 3.7l8.6 8.6`,
  cancelled: "M4 4h8v8H4Z",
  missed: "M8 2l6.5 11.5h-13ZM8 6.6v2.6M8 11.4v.01",
  late: `${RING}M8 4.75V8l2.25 1.5`,
  paused: "M5.5 3.5v9M10.5 3.5v9",
  file: "M3.5 1.75h5.5l3.5 3.5v9h-9ZM8 6.5v2.6M8 11.4v.01",
  theme: "M13.8 9.6A6 6 0 1 1 6.4 2.2a4.9 4.9 0 0 0 7.4 7.4Z",
  leave: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
};

export const icon = (name, attrs = {}) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 16 16", width: 16, height: 16, "aria-hidden": true, ...attrs },
    svg("path", { d: PATHS[name] ?? PATHS.pending }),
  );
