// Redrawing only what changed, so that a live refresh leaves focus, selection and scrolling alone.
import { replace } from "../core/dom.js";

const drawn = new WeakMap();

// Fills `node` with what `render` gives, unless `data` is as it was last time.
export function patch(node, data, render) {
  const signature = JSON.stringify(data);
  if (drawn.get(node) === signature) return;
  drawn.set(node, signature);
  replace(node, render());
}

// Makes `parent` have `count` children, keeping those that it has.
export function children(parent, count, make) {
  for (let have = parent.childElementCount; have < count; have++) parent.append(make());
  for (let have = parent.childElementCount; have > count; have--) parent.lastElementChild.remove();
  return [...parent.children];
}
