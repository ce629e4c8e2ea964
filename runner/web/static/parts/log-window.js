// A bounded stretch of a log on the screen. Pieces are added and dropped without moving what is being read.
import { h, replace } from "../core/dom.js";
import { painter } from "./ansi.js";

const MAX_BYTES = 384 * 1024;
const MAX_HELD = 8192; // of an unfinished line

export function logWindow(scroller) {
  const blocks = h("div", {});
  const lastLine = h("div", {});
  const element = h("div", { class: "log-text" }, blocks, lastLine);
  let pieces = []; // answers of the server, each with its `block`
  let [paint, held] = [painter(), ""];

  function draw(piece) {
    let text = held + piece.text;
    if (piece === pieces[0] && piece.offset > 0) text = text.slice(text.slice(0, MAX_HELD).indexOf("\n") + 1);
    const whole = text.lastIndexOf("\n") + 1;
    const cut = text.length - whole > MAX_HELD ? text.length : whole;
    const marked = piece.isMatch ? text.indexOf("\n") + 1 || text.length : 0;
    const end = Math.max(cut, marked);
    piece.block = h("div", {}, marked ? h("mark", {}, paint(text.slice(0, marked))) : "", paint(text.slice(marked, end)));
    blocks.append(piece.block);
    held = text.slice(end);
    replace(lastLine, paint(held, { draft: true }));
  }

  function show(all) {
    [pieces, paint, held] = [all, painter(), ""];
    replace(blocks);
    replace(lastLine);
    pieces.forEach(draw);
  }

  const bytes = () => (pieces.length ? pieces.at(-1).next - pieces[0].offset : 0);

  function keepingInPlace(piece, change) {
    const before = piece.block.getBoundingClientRect().bottom;
    change();
    scroller.scrollTop += piece.block.getBoundingClientRect().bottom - before;
  }

  function append(piece) {
    pieces.push(piece);
    draw(piece);
    keepingInPlace(piece, () => {
      while (bytes() > MAX_BYTES) pieces.shift().block.remove();
    });
  }

  function prepend(piece) {
    keepingInPlace(pieces[0], () => show([piece, ...pieces.filter((each) => each.next - piece.offset <= MAX_BYTES)]));
  }

  return {
    element,
    show,
    append,
    prepend,
    canFit: (more) => bytes() + more <= MAX_BYTES,
    start: () => pieces[0]?.offset ?? 0,
    end: () => pieces.at(-1)?.next ?? 0,
  };
}
