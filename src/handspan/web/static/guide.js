// A moving picture of each gesture, as you would see your own hand in a mirror.

import { $, drawBones, element } from "./page.js";

const [WIDTH, HEIGHT] = [176, 150];
const PALM = [0, 1, 5, 9, 13, 17];
const FRAME_MILLISECONDS = 66;

function framed(frames) {
  const [xs, ys] = [0, 1].map((axis) => frames.flat().map((joint) => joint[axis]));
  const [x, y] = [xs, ys].map((values) => (Math.min(...values) + Math.max(...values)) / 2);
  const zoom = Math.min(0.72, (0.86 * WIDTH) / (2 * (Math.max(...xs) - x)), (0.86 * HEIGHT) / (2 * (Math.max(...ys) - y)));
  // Turned a little, so that a press towards the camera shows.
  const place = (joint, wrist) => [WIDTH / 2 - zoom * (joint[0] - x + 0.35 * (joint[2] - wrist[2])), HEIGHT / 2 + zoom * (joint[1] - y), joint[2]];
  return { zoom, frames: frames.map((joints) => joints.map((joint) => place(joint, joints[0]))) };
}

function drawHand(context, joints, bones, zoom) {
  context.clearRect(0, 0, WIDTH, HEIGHT);
  context.beginPath();
  for (const index of PALM) context.lineTo(joints[index][0], joints[index][1]);
  context.closePath();
  Object.assign(context, { fillStyle: "#7386a5", strokeStyle: "#7386a5", lineWidth: 19 * zoom, lineJoin: "round" });
  context.fill();
  context.stroke();
  const fingers = [0, 1, 2, 3, 4].map((finger) => bones.slice(4 * finger + 1, 4 * finger + 4));
  for (const finger of fingers.sort((one, other) => joints[other[1][1]][2] - joints[one[1][1]][2])) {
    drawBones(context, joints, finger, "#46546d", 20 * zoom);
    drawBones(context, joints, finger, "#c3d0e6", 15 * zoom);
  }
}

// Gives a function that lights up the gestures being made.
export function showGuide(gestures, bones) {
  const tiles = gestures.map(({ name, words, fps, joints }) => {
    const canvas = element("canvas", { width: WIDTH, height: HEIGHT });
    const item = element("li", {}, canvas, element("b", {}, name.replaceAll("_", " ")), element("small", {}, words));
    return { name, fps, item, context: canvas.getContext("2d"), ...framed(joints) };
  });
  $("guide").replaceChildren(...tiles.map((tile) => tile.item));
  const draw = () => {
    for (const { context, frames, fps, zoom } of $("guide-panel").open ? tiles : []) {
      drawHand(context, frames[Math.floor((performance.now() / 1000) * fps) % frames.length], bones, zoom);
    }
  };
  setInterval(draw, FRAME_MILLISECONDS);
  return (names) => tiles.forEach((tile) => tile.item.classList.toggle("made", names.includes(tile.name)));
}
