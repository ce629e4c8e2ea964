// A task's output as text nodes and coloured spans. Every other control sequence is dropped.
import Anser from "../vendor/anser.js";

// In order: colours (kept), strings such as titles and links, other CSI sequences, short escapes, control characters.
const CONTROLS =
  /(\x1b\[[\d;]*m)|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b\[[0-?]*[ -/]*[@-~]?|\x1b[ -/]*[0-~]?|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

// The function it returns paints consecutive pieces of one log, carrying the colour from each to the next.
// A `draft`, such as an unfinished line that will be painted again, leaves the colour as it was.
export function painter() {
  const kept = new Anser();
  return (text, { draft = false } = {}) => {
    const anser = draft ? Object.assign(new Anser(), kept, { decorations: [...kept.decorations] }) : kept;
    const clean = text.replace(CONTROLS, (_, colour) => colour ?? "").replace(/\r+(?=\n|$)/g, "").replaceAll("\r", "\n");
    const fragment = document.createDocumentFragment();
    // Code 10 changes nothing; it makes Anser give the text before the first sequence its current colour.
    for (const piece of clean.replace(/^/, "\x1b[10m").split("\x1b[").slice(1)) {
      const chunk = anser.processChunk(piece, { json: true, use_classes: true }, true);
      if (chunk.content) fragment.append(chunk.was_processed ? span(chunk) : chunk.content);
    }
    return fragment;
  };
}

function span({ content, fg, bg, fg_truecolor, bg_truecolor, decorations }) {
  const element = document.createElement("span");
  element.textContent = content;
  element.className = decorations.map((name) => `ansi-${name}`).join(" ");
  if (fg) element.style.color = colour(fg, fg_truecolor);
  if (bg) element.style.backgroundColor = colour(bg, bg_truecolor);
  return element;
}

const palette = new Anser();
palette.setupPalette();

// The sixteen named colours come from the style sheet, which keeps them readable.
function colour(name, exact) {
  const channels = exact ?? palette.PALETTE_COLORS[name.replace("ansi-palette-", "")];
  return channels ? `rgb(${channels})` : `var(--${name})`;
}
