// Build elements. Text only ever becomes text nodes, so nothing that users wrote is read as markup.

const SVG = "http://www.w3.org/2000/svg";
const LIVE_PROPERTIES = new Set(["value", "checked", "selected"]);

const nodesOf = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child != null && typeof child !== "boolean")
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));

function setProp(node, name, value) {
  if (value == null) return;
  if (name.startsWith("on")) {
    node.addEventListener(name.slice(2).toLowerCase(), value);
  } else if (name === "style") {
    for (const [key, part] of Object.entries(value)) {
      if (key.includes("-")) node.style.setProperty(key, part);
      else node.style[key] = part;
    }
  } else if (name === "class") {
    node.setAttribute(name, [value].flat().filter(Boolean).join(" "));
  } else if (LIVE_PROPERTIES.has(name) && name in node) {
    node[name] = value;
  } else if (typeof value !== "boolean" || name.startsWith("aria-")) {
    node.setAttribute(name, value);
  } else if (value) {
    node.setAttribute(name, "");
  }
}

function fill(node, props, children) {
  // Children first: a select takes a value only once it has the option.
  for (const child of nodesOf(children)) node.append(child);
  for (const [name, value] of Object.entries(props ?? {})) setProp(node, name, value);
  return node;
}

/** Children may be nested in arrays; null and booleans among them are left out. `class` may be an array. */
export const h = (tag, props, ...children) => fill(document.createElement(tag), props, children);

export const svg = (tag, attrs, ...children) => fill(document.createElementNS(SVG, tag), attrs, children);

/** A function that finds `node`, or what stands in its place, once `root` has been drawn anew. */
function bookmark(root, node) {
  const steps = [];
  for (let at = node; at !== root; at = at.parentNode) {
    steps.unshift({ key: at.dataset.key, index: [...at.parentNode.children].indexOf(at) });
  }
  return () => {
    if (root.contains(node)) return node;
    let found = root;
    for (const { key, index } of steps) {
      const children = [...(found?.children ?? [])];
      found = key === undefined ? children[index] : children.find((child) => child.dataset.key === key);
    }
    return found?.tagName === node.tagName ? found : undefined;
  };
}

/** Swap the children, keeping focus and scroll positions. Give `data-key` to siblings that may change places. */
export function replace(node, ...children) {
  const active = document.activeElement;
  const focused = active !== node && node.contains(active) ? bookmark(node, active) : undefined;
  const scrolled = [node, ...node.querySelectorAll("*")]
    .filter((each) => each.scrollTop || each.scrollLeft)
    .map((each) => [bookmark(node, each), each.scrollLeft, each.scrollTop]);

  const wanted = new Set(nodesOf(children));
  for (const child of [...node.childNodes]) if (!wanted.has(child)) child.remove();
  let next = node.firstChild;
  for (const child of wanted) {
    if (child === next) next = next.nextSibling;
    else node.insertBefore(child, next);
  }

  for (const [find, left, top] of scrolled) find()?.scrollTo(left, top);
  focused?.()?.focus({ preventScroll: true });
  return node;
}
