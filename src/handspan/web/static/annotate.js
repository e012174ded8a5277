// The annotation page. The server fits, saves and remembers; this passes on what the user does.

import { bindKeys } from "./annotate/keys.js";
import { showFrame, showJoints, showStatus } from "./annotate/panels.js";
import { progressStrip } from "./annotate/progress.js";
import { Viewport } from "./annotate/viewport.js";
import { Disconnected, connect } from "./link.js";
import { $, showNotice } from "./page.js";

const NUDGES_PER_VIEW = 150;
const ask = connect(() => navigate(() => ({ type: "open" })));
const showProgress = progressStrip((index) => navigate(() => ({ type: "open", index })));
export const viewport = new Viewport(click, drag);
// The keys act on `joint`, and the next click places `target`: after a click, these are that joint and the next.
const selection = { hand: 0, joint: 0, target: 0 };
export let state = null;
let queue = Promise.resolve(), pending = 0, navigating = 0;

// In turn, and built when its turn comes, so that quick keys act on the frame that the last one led to.
function send(build) {
  document.body.ariaBusy = ++pending > 0;
  return (queue = queue.then(async () => {
    try {
      const request = build();
      if (request) await show(await ask(request));
    } catch (error) {
      if (!(error instanceof Disconnected)) showStatus(error.message, "problem");
    }
    document.body.ariaBusy = --pending > 0;
  }));
}

async function navigate(build) {
  navigating += 1;
  await send(build);
  navigating -= 1;
}

async function show(reply) {
  await viewport.load(reply.images, reply.payload);
  const added = !reply.opened && reply.hands.length > state.hands.length;
  state = reply;
  selection.hand = Math.max(0, added ? state.hands.length - 1 : Math.min(selection.hand, state.hands.length - 1));
  if (state.opened) showNotice(state.problem && "This frame cannot be opened", state.problem);
  if (state.opened || added) selection.target = selection.joint = 0;
  showFrame(state);
  showProgress(state);
  showJoints(state, selection, select);
  if (state.opened || added) viewport.frame(state, true);
  viewport.draw(state, selection);
}

function select(hand, joint, advance = false) {
  const count = state.joints.length;
  selection.hand = hand % Math.max(1, state.hands.length);
  selection.joint = (joint + count) % count;
  selection.target = !advance ? selection.joint : selection.joint + 1 < count ? selection.joint + 1 : null;
  showJoints(state, selection, select);
  viewport.draw(state, selection);
}

// For the joint that is selected now, whatever is selected by the time it is sent.
function sendForJoint(type, fields = () => ({})) {
  const { hand, joint } = selection;
  send(() => ({ type, hand, joint: state.joints[joint], ...fields(state.hands[hand], joint) }));
}

function click(pixel, dots) {
  if (navigating) return;
  const { hand, target } = selection;
  if (dots.length && !(dots[0].hand === hand && dots[0].joint === target)) return select(dots[0].hand, dots[0].joint);
  if (target === null) return;
  select(hand, target, state.hands.length > 0);
  sendForJoint("place", () => ({ pixel }));
}

function drag({ hand, joint }, pixel, final) {
  if (navigating) return;
  select(hand, joint);
  if (final || !pending) sendForJoint("place", () => ({ pixel, final }));
}

function unclick() {
  select(selection.hand, selection.joint);
  sendForJoint("place", () => ({ pixel: null }));
}

function nudge(direction) {
  if (!state.hands.length) return;
  sendForJoint("place", ({ clicks, pixels }, joint) => {
    const from = clicks[state.joints[joint]] ?? pixels[joint];
    return { pixel: from.map((at, axis) => at + (direction[axis] * viewport.view.height) / NUDGES_PER_VIEW) };
  });
}

function accept() {
  if (navigating) return;
  run("accept")();
  // A frame that could not be saved stays in view, with the reason.
  const onwards = () => (state.index + 1 < state.frames ? { type: "open", index: state.index + 1 } : state.done < state.frames && { type: "seek" });
  navigate(() => state.saved && onwards());
}

const go = (step) => () => navigate(() => ({ type: "open", index: state.index + step }));
const seek = (skip) => () => navigate(() => ({ type: "seek", skip }));
const run = (what) => () => send(() => ({ type: "do", what }));
const change = (what) => () => send(() => ({ type: "change", what, hand: selection.hand }));
const reframe = (onHands) => {
  viewport.frame(state, onHands);
  viewport.draw(state, selection);
};
const whenShown = (action) => (...values) => state && action(...values);

bindKeys([
  ["arrowleft", "←", "previous frame", go(-1)],
  ["arrowright", "→", "next frame", go(1)],
  ["enter", "Enter", "accept", accept],
  ["u", "U", "next unlabelled", seek(false)],
  ["k", "K", "skip", seek(true)],
  ["arrowup", "↑", "previous joint", () => select(selection.hand, selection.joint - 1)],
  ["arrowdown", "↓", "next joint", () => select(selection.hand, selection.joint + 1)],
  ["v", "V", "visible or hidden", () => sendForJoint("flag")],
  ["backspace", "⌫", "unclick", unclick],
  ["r", "R", "back to the estimate", run("reset")],
  ["h", "H", "other hand", () => select(selection.hand + 1, selection.joint)],
  ["s", "S", "left or right", change("switch_side")],
  ["n", "N", "add a hand", run("add_hand")],
  ["x", "X", "remove the hand", change("remove_hand")],
  ["0", "0", "no hand", run("clear")],
  ["f", "F", "hand or whole", () => reframe(!viewport.view?.onHands)],
  ["z", "Z", "undo", run("undo")],
  ["y", "Y", "redo", run("redo")],
].map(([key, label, words, action]) => [key, label, words, whenShown(action)]), whenShown(nudge));

$("index").onchange = ({ target }) => {
  const index = Math.round(target.valueAsNumber - 1) || 0;
  navigate(() => ({ type: "open", index }));
  target.blur();
};
onresize = whenShown(() => {
  showProgress(state);
  viewport.draw(state, selection);
});
