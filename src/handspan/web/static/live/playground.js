// Things to try gestures on: a target to point at, a card to pinch and drag, and a row to swipe.

import { $, colourOf, element, setText } from "../page.js";

// The share of the image that reaches across the panel, so that the hand stays in view at its edges.
const REACH = 0.7;
const [DWELL_SECONDS, GRAB_PIXELS, SLIDES] = [0.3, 16, 9];
// Places are fractions of the panel.
const TARGETS = [[0.25, 0.38], [0.5, 0.2], [0.2, 0.55], [0.82, 0.18], [0.45, 0.55]];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
let hits = 0, aimedSince = null, card = [0.75, 0.48], grip = null, slide = SLIDES >> 1;

function put(item, [x, y]) {
  item.style.setProperty("--x", x);
  item.style.setProperty("--y", y);
}

function isOver(item, centre, place, margin) {
  const { clientWidth, clientHeight } = $("playground");
  return Math.abs(place[0] - centre[0]) * clientWidth < item.offsetWidth / 2 + margin
    && Math.abs(place[1] - centre[1]) * clientHeight < item.offsetHeight / 2 + margin;
}

function point(cursors, time) {
  const aimed = cursors.some(({ place, pinching }) => !pinching && isOver($("target"), TARGETS[hits % TARGETS.length], place, 0));
  aimedSince = aimed ? Math.min(aimedSince ?? time, time) : null;
  if (aimed && time - aimedSince >= DWELL_SECONDS) [hits, aimedSince] = [hits + 1, null];
  $("target").style.setProperty("--dwell", (time - (aimedSince ?? time)) / DWELL_SECONDS);
  put($("target"), TARGETS[hits % TARGETS.length]);
  setText($("hits"), `${hits}`);
}

function drag(cursors) {
  const near = cursors.filter(({ place }) => isOver($("card"), card, place, GRAB_PIXELS));
  const holder = cursors.find(({ id, pinching }) => pinching && id === grip?.id) ?? near.find(({ pinching }) => pinching);
  if (grip?.id !== holder?.id) grip = holder && { id: holder.id, offset: card.map((at, axis) => at - holder.place[axis]) };
  if (grip) card = holder.place.map((at, axis) => clamp(at + grip.offset[axis], 0.12, 0.88));
  $("card").className = grip ? "held" : near.length ? "near" : "";
  put($("card"), card);
}

// A throw goes the same way as a swipe, and is easily made in its place.
function swipe(gestures) {
  for (const direction of gestures.map((name) => name.match(/^(?:swipe|throw)_(left|right|up|down)$/)?.[1])) {
    if (direction === "left" || direction === "right") slide = clamp(slide + (direction === "left" ? 1 : -1), 0, SLIDES - 1);
    else if (direction) $("row").children[slide].classList.toggle("raised", direction === "up");
  }
  $("row").style.setProperty("--slide", slide);
  [...$("row").children].forEach((item, index) => item.classList.toggle("current", index === slide));
}

export function play({ hands, events, time }, flipped) {
  const cursors = hands.filter((hand) => hand.pointer).map(({ id, pointer: [x, y], gestures }) => {
    const place = [flipped ? 1 - x : x, y].map((at) => clamp(0.5 + (at - 0.5) / REACH, 0, 1));
    return { id, place, pinching: gestures.includes("pinch") };
  });
  point(cursors, time);
  drag(cursors);
  swipe(events.filter((event) => event.phase === "begin").map((event) => event.gesture));
  $("cursors").replaceChildren(...cursors.map(({ id, place, pinching }) => {
    const cursor = element("div", { className: pinching ? "pinching" : "", style: `color: ${colourOf(id)}` });
    put(cursor, place);
    return cursor;
  }));
}

$("row").append(...Array.from({ length: SLIDES }, (_, index) => element("li", {}, `${index + 1}`)));
play({ hands: [], events: [], time: 0 }, false);
