// Moves `layer` inside `frame`: by dragging, pinching, Ctrl and the wheel, or the keys + - 0.
const [SMALLEST, LARGEST] = [0.02, 2.5];
const DRAG_BEGINS = 4;
const MARGIN = 16;

export function panZoom(frame, layer) {
  const view = { x: 0, y: 0, scale: 1 };
  const pointers = new Map();
  let bounds = { x: 0, y: 0, width: 1, height: 1 };
  let dragged = 0;
  let moved = false;

  function apply() {
    layer.setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
    frame.classList.toggle("far", view.scale < 0.3);
  }

  function pan(dx, dy) {
    view.x += dx;
    view.y += dy;
    moved = true;
    apply();
  }

  function zoom(factor, at) {
    const box = frame.getBoundingClientRect();
    const [x, y] = at ? [at.clientX - box.left, at.clientY - box.top] : [box.width / 2, box.height / 2];
    const change = Math.min(LARGEST, Math.max(SMALLEST, view.scale * factor)) / view.scale;
    view.scale *= change;
    pan((x - view.x) * (1 - change), (y - view.y) * (1 - change));
  }

  function centre(point, scale) {
    const { width, height } = frame.getBoundingClientRect();
    Object.assign(view, { scale, x: width / 2 - point.x * scale, y: height / 2 - point.y * scale });
    apply();
  }

  // Shows everything; or, if that would be smaller than `least`, what surrounds `focus`.
  function fit(least = SMALLEST, focus = bounds) {
    const { width, height } = frame.getBoundingClientRect();
    const whole = Math.min(1.1, (width - 2 * MARGIN) / bounds.width, (height - 2 * MARGIN) / bounds.height);
    const scale = Math.max(least, whole);
    const within = (wanted, start, length, available) => {
      const half = Math.min(length, (available - 2 * MARGIN) / scale) / 2;
      return Math.min(start + length - half, Math.max(start + half, wanted));
    };
    const x = within(focus.x, bounds.x, bounds.width, width);
    centre({ x, y: within(focus.y, bounds.y, bounds.height, height) }, scale);
  }

  // The frame's height that shows all of it at the scale that its width allows.
  function wantedHeight(least) {
    const scale = Math.max(least, Math.min(1.1, (frame.getBoundingClientRect().width - 2 * MARGIN) / bounds.width));
    return Math.ceil(bounds.height * scale) + 2 * MARGIN + 2;
  }

  function reveal(point) {
    const { width, height } = frame.getBoundingClientRect();
    const [x, y] = [point.x * view.scale + view.x, point.y * view.scale + view.y];
    if (view.scale >= 0.5 && x > 60 && x < width - 60 && y > MARGIN && y < height - MARGIN) return;
    moved = true;
    centre(point, Math.max(view.scale, 0.8));
  }

  frame.addEventListener("pointerdown", (event) => {
    pointers.set(event.pointerId, event);
    dragged = 0;
  });
  frame.addEventListener("pointermove", (event) => {
    const before = pointers.get(event.pointerId);
    if (!before || !event.buttons) return;
    pointers.set(event.pointerId, event);
    const other = [...pointers.values()].find((each) => each !== event);
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    dragged += apart(event, before);
    if (dragged < DRAG_BEGINS) return;
    frame.setPointerCapture(event.pointerId); // Only now, as it takes the click away from a node.
    if (other) zoom(apart(event, other) / (apart(before, other) || 1), other);
    else pan(event.clientX - before.clientX, event.clientY - before.clientY);
  });
  for (const name of ["pointerup", "pointercancel", "pointerleave"]) {
    frame.addEventListener(name, (event) => pointers.delete(event.pointerId));
  }
  frame.addEventListener("wheel", (event) => {
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(-Math.max(-40, Math.min(40, event.deltaY)) / 150), event);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(-event.deltaX, 0);
    else return; // The page scrolls.
    event.preventDefault();
  });
  frame.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey) return;
    if (event.key === "+" || event.key === "=") zoom(1.3);
    else if (event.key === "-") zoom(1 / 1.3);
    else if (event.key === "0") fit();
  });

  return { zoom, fit, reveal, wantedHeight, wasMoved: () => moved, setBounds: (box) => (bounds = box) };
}
