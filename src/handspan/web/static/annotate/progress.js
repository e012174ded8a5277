// The strip that shows which frames are labelled.

import { $, element, fitToScreen } from "../page.js";

// In the order of drawing, so that one missing frame shows among thousands.
const COLOURS = { done: "#1f7a6d", skipped: "#a78bfa", open: "#fde68a" };
const LEAST_PIXELS = 3;

// Gives a function that shows the server's state. `onPick` gets the frame that is clicked.
export function progressStrip(onPick) {
  const canvas = $("strip"), context = canvas.getContext("2d");
  let spans = [];
  canvas.onclick = ({ offsetX }) => {
    const x = offsetX * devicePixelRatio, span = spans.findLast(({ left, right }) => left <= x && x <= right);
    if (span) onPick(span.first + Math.min(span.count - 1, Math.floor((span.count * (x - span.left)) / (span.right - span.left))));
  };

  return function show({ runs, frames, index, done, skipped }) {
    const [width, height] = fitToScreen(canvas), least = LEAST_PIXELS * devicePixelRatio;
    const spanOf = (first, count) => {
      const left = Math.min((width * first) / frames, width - least);
      return { first, count, left, right: left + Math.max(least, (width * count) / frames) };
    };
    let next = 0;
    const all = runs.map(([state, count]) => ({ state, ...spanOf((next += count) - count, count) }));
    spans = Object.keys(COLOURS).flatMap((state) => all.filter((span) => span.state === state));
    context.reset();
    for (const { state, left, right } of spans) {
      context.fillStyle = COLOURS[state];
      context.fillRect(left, 0.3 * height, right - left, 0.4 * height);
    }
    const { left, right } = spanOf(index, 1);
    Object.assign(context, { strokeStyle: "#fff", lineWidth: 2 * devicePixelRatio });
    context.strokeRect(left, devicePixelRatio, right - left, height - 2 * devicePixelRatio);
    const counts = { done: `${done} labelled`, open: `${frames - done - skipped} to do`, skipped: `${skipped} skipped` };
    $("key").replaceChildren(...Object.entries(counts).map(([state, text]) => element("span", { style: `--colour: ${COLOURS[state]}` }, text)));
  };
}
