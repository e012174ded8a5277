// The annotation page. The server fits, saves and remembers; this draws and passes on what the user does.

import { Disconnected, connect } from "./link.js";
import { $, colourOf, drawBones, drawDot, element, fitToScreen, showNotice } from "./page.js";

const GRAB_PIXELS = 10, DRAG_PIXELS = 3;
const canvases = [$("color"), $("depth")];
const ask = connect((reason) => {
  showNotice("Disconnected", `${reason} Your changes are saved.`);
  document.body.classList.add("offline");
});
let state = null, pictures = [], hand = 0, joint = 0;
// The middle of the view and its height, in the picture's pixels.
let view = null;
let queue = Promise.resolve(), pending = 0;

// In turn, and built when its turn comes, so that quick keys act on the frame that the last one led to.
function send(build) {
  pending += 1;
  queue = queue.then(async () => {
    try {
      await show(await ask(build()));
    } catch (error) {
      if (!(error instanceof Disconnected)) Object.assign($("state"), { className: "problem", textContent: error.message });
    }
    pending -= 1;
  });
}

async function show(reply) {
  if (reply.pictures) {
    const [color] = reply.pictures, parts = [reply.payload.slice(0, color), reply.payload.slice(color)];
    pictures = await Promise.all(parts.map((part) => (part.byteLength ? createImageBitmap(new Blob([part])) : null)));
    canvases.forEach((canvas, index) => (canvas.parentElement.hidden = !pictures[index]));
    showNotice(reply.problem && "This frame cannot be opened", reply.problem);
  }
  const added = state && !reply.pictures && reply.hands.length > state.hands.length;
  state = reply;
  hand = Math.max(0, added ? state.hands.length - 1 : Math.min(hand, state.hands.length - 1));
  if (reply.pictures || added) frameView(!added);
  $("name").textContent = state.name;
  [$("index").value, $("frames").textContent, $("done").textContent] = [state.index + 1, state.frames, state.done];
  const saved = state.hands.length ? "Saved" : "Saved: no hand";
  Object.assign($("state"), { className: state.saved ? "saved" : "", textContent: state.saved ? saved : "Our estimate, not saved yet" });
  render();
}

function frameView(onHands) {
  if (!state.size) return;
  const points = onHands ? state.hands.flatMap((each) => each.pixels) : [];
  const corners = points.length ? points : [[0, 0], state.size];
  const [xs, ys] = [0, 1].map((axis) => corners.map((point) => point[axis]));
  const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
  const shown = canvases.find((canvas) => canvas.clientWidth), shape = shown.clientHeight / shown.clientWidth;
  const height = Math.max(bottom - top, (right - left) * shape, 20) * (points.length ? 1.7 : 1);
  view = { x: (left + right) / 2, y: (top + bottom) / 2, height, onHands };
}

function render() {
  const current = state.hands[hand];
  $("hands").replaceChildren(...state.hands.map((each, index) => {
    const onclick = () => select(index, joint);
    return element("button", { className: index === hand ? "primary" : "", onclick }, `${each.side} hand`);
  }));
  $("joints").replaceChildren(...(current ? state.joints : []).map((name, index) => {
    const marks = [name in current.clicks && "clicked", !current.visible[index] && "hidden"].filter(Boolean).join(", ");
    const properties = { className: index === joint ? "chosen" : "", onclick: () => select(hand, index) };
    return element("li", properties, name.replace("_", " "), element("small", {}, marks));
  }));
  canvases.forEach((canvas, index) => pictures[index] && draw(canvas, pictures[index]));
}

function draw(canvas, picture) {
  const [width, height] = fitToScreen(canvas), context = canvas.getContext("2d"), zoom = height / view.height;
  const unit = devicePixelRatio / zoom;
  context.reset();
  context.setTransform(zoom, 0, 0, zoom, width / 2 - zoom * view.x, height / 2 - zoom * view.y);
  // Pixel centres are at whole coordinates.
  context.drawImage(picture, -0.5, -0.5, ...state.size);
  state.hands.forEach(({ pixels, visible, clicks }, index) => {
    context.globalAlpha = index === hand ? 1 : 0.55;
    drawBones(context, pixels, state.bones, "#0008", 4.5 * unit);
    drawBones(context, pixels, state.bones, colourOf(index), 2 * unit);
    pixels.forEach((point, number) => {
      const clicked = clicks[state.joints[number]], colour = clicked ? "#fff" : colourOf(index);
      if (index === hand && number === joint) drawDot(context, clicked ?? point, 10 * unit, "#0000", "#fff");
      drawDot(context, clicked ?? point, 4.5 * unit, visible[number] ? colour : "#111", visible[number] ? "#111" : colour);
    });
  });
}

function select(nextHand, nextJoint) {
  [hand, joint] = [nextHand % Math.max(1, state.hands.length), (nextJoint + state.joints.length) % state.joints.length];
  render();
}

function pixelAt(event, canvas) {
  const box = canvas.getBoundingClientRect(), size = view.height / box.height;
  return [view.x + (event.clientX - box.left - box.width / 2) * size, view.y + (event.clientY - box.top - box.height / 2) * size];
}

function place(pixel, final = true) {
  const request = { type: "place", hand, joint: state.joints[joint], pixel, final };
  send(() => request);
}

for (const canvas of canvases) {
  let press = null;
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    const [x, y] = pixelAt(event, canvas);
    const near = state.hands.flatMap(({ pixels, clicks }, owner) => pixels.map((point, number) => {
      const [u, v] = clicks[state.joints[number]] ?? point;
      return { owner, number, apart: (Math.hypot(u - x, v - y) * canvas.clientHeight) / view.height };
    }));
    press = { event, moved: false, grabbed: near.filter((each) => each.apart < GRAB_PIXELS).sort((a, b) => a.apart - b.apart)[0] };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!press || !(press.moved ||= Math.hypot(event.clientX - press.event.clientX, event.clientY - press.event.clientY) > DRAG_PIXELS)) return;
    if (press.grabbed) {
      [hand, joint] = [press.grabbed.owner, press.grabbed.number];
      if (!pending) place(pixelAt(event, canvas), false);
    } else {
      view.x -= (event.movementX * view.height) / canvas.clientHeight;
      view.y -= (event.movementY * view.height) / canvas.clientHeight;
      render();
    }
  };
  canvas.onpointerup = (event) => {
    if (press && (press.grabbed || !press.moved)) place(pixelAt(event, canvas));
    if (press && !press.moved) select(hand, joint + 1);
    press = null;
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const [x, y] = pixelAt(event, canvas), factor = event.deltaY > 0 ? 1.15 : 1 / 1.15;
    view = { ...view, x: x + (view.x - x) * factor, y: y + (view.y - y) * factor, height: view.height * factor };
    render();
  };
}

const go = (step) => () => send(() => ({ type: "open", index: state.index + step }));
const run = (what) => () => send(() => ({ type: "do", what }));
const change = (what) => () => send(() => ({ type: "change", what, hand }));
const accept = () => {
  run("accept")();
  // A frame that could not be saved stays in view, with the reason.
  send(() => (state.saved ? { type: "open", index: state.index + 1 } : { type: "do", what: "accept" }));
};
// The key as browsers name it, its label, and what it does.
const COMMANDS = [
  ["arrowleft", "←", "previous frame", go(-1)],
  ["arrowright", "→", "next frame", go(1)],
  ["enter", "Enter", "accept", accept],
  ["arrowup", "↑", "previous joint", () => select(hand, joint - 1)],
  ["arrowdown", "↓", "next joint", () => select(hand, joint + 1)],
  ["v", "V", "visible or hidden", () => send(() => ({ type: "flag", hand, joint: state.joints[joint] }))],
  ["backspace", "⌫", "unclick", () => place(null)],
  ["h", "H", "other hand", () => select(hand + 1, joint)],
  ["s", "S", "left or right", change("switch_side")],
  ["n", "N", "add a hand", run("add_hand")],
  ["x", "X", "remove the hand", change("remove_hand")],
  ["0", "0", "no hand", run("clear")],
  ["f", "F", "hand or whole", () => (frameView(!view.onHands), render())],
  ["z", "Z", "undo", run("undo")],
  ["y", "Y", "redo", run("redo")],
];
const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

$("commands").append(
  ...COMMANDS.map(([, label, words, onclick]) => element("button", { onclick, onmousedown: (event) => event.preventDefault() }, element("kbd", {}, label), words)),
  element("span", {}, element("kbd", {}, "Shift + arrows"), "move the joint"),
);
$("index").onchange = ({ target }) => {
  const index = Math.round(target.valueAsNumber - 1) || 0;
  send(() => ({ type: "open", index }));
  target.blur();
};
onresize = () => state && render();
onkeydown = (event) => {
  const key = event.key.toLowerCase(), modified = event.ctrlKey || event.metaKey || event.altKey;
  if (!state || event.target.matches("input") || (modified && !"zy".includes(key))) return;
  const nudge = event.shiftKey && state.hands[hand] && NUDGES[event.key];
  const command = COMMANDS.find(([name]) => name === (key === "z" && event.shiftKey ? "y" : key));
  if (nudge) {
    send(() => {
      const name = state.joints[joint], from = state.hands[hand].clicks[name] ?? state.hands[hand].pixels[joint];
      return { type: "place", hand, joint: name, pixel: from.map((at, axis) => at + (nudge[axis] * view.height) / 150) };
    });
  } else command?.[3]();
  if (nudge || command) event.preventDefault();
};
send(() => ({ type: "open" }));
