// A small looping drawing of hands, for the guide and for recorded examples.

import { boundsOf, drawBones, element } from "../page.js";

const [WIDTH, HEIGHT] = [176, 150];
const ROOM = [0.86 * WIDTH, 0.86 * HEIGHT];
// The least share of that room which a hand fills.
const LEAST_SHARE = 0.7;
const PALM = [0, 1, 5, 9, 13, 17];
// In lengths from the wrist to the middle knuckle: a finger's width, and the least height of the view.
const [FINGER, LEAST_VIEW] = [0.2, 2.4];

function boxOf(points) {
  const { left, right, top, bottom } = boundsOf(points);
  return { middle: [(left + right) / 2, (top + bottom) / 2], sides: [right - left, bottom - top] };
}

// The frames in the canvas's pixels, and a finger's width. A long path is shortened, so that the fingers stay legible.
function framed(frames) {
  // Sheared a little, so that a press towards the camera shows.
  const sheared = frames.map((hands) => hands.map((joints) => joints.map(([x, y, z]) => [x + 0.35 * (z - joints[0][2]), y, z])));
  const palms = frames.flat().map((joints) => Math.hypot(...joints[9].map((at, axis) => at - joints[0][axis]))).sort((a, b) => a - b);
  const palm = palms[palms.length >> 1], whole = boxOf(sheared.flat(2)), boxes = sheared.map((hands) => boxOf(hands.flat()));
  const largest = [0, 1].map((axis) => Math.max(...boxes.map((box) => box.sides[axis])));
  const fitting = (sides) => Math.min(ROOM[0] / sides[0], ROOM[1] / sides[1]);
  const zoom = Math.min(HEIGHT / (LEAST_VIEW * palm), Math.max(fitting(whole.sides), LEAST_SHARE * fitting(largest)));
  const travel = Math.min(1, ...[0, 1].map((axis) => (ROOM[axis] / zoom - largest[axis] + 1) / (whole.sides[axis] - largest[axis] + 1)));
  const placed = sheared.map((hands, index) => hands.map((joints) => joints.map((joint) => {
    const along = (axis) => zoom * (joint[axis] - whole.middle[axis] - (1 - travel) * (boxes[index].middle[axis] - whole.middle[axis]));
    return [WIDTH / 2 + along(0), HEIGHT / 2 + along(1), joint[2]];
  })));
  return [placed, FINGER * palm * zoom];
}

function drawHand(context, joints, bones, width) {
  context.beginPath();
  for (const index of PALM) context.lineTo(joints[index][0], joints[index][1]);
  context.closePath();
  Object.assign(context, { fillStyle: "#7386a5", strokeStyle: "#7386a5", lineWidth: width, lineJoin: "round" });
  context.fill();
  context.stroke();
  const fingers = [0, 1, 2, 3, 4].map((finger) => bones.slice(4 * finger + 1, 4 * finger + 4));
  for (const finger of fingers.sort((one, other) => joints[other[1][1]][2] - joints[one[1][1]][2])) {
    drawBones(context, joints, finger, "#46546d", 1.05 * width);
    drawBones(context, joints, finger, "#c3d0e6", 0.8 * width);
  }
}

// A canvas that plays `frames`, each a list of hands (21, 3), for as long as it is on the page.
export function replay(frames, { bones, replayFps }) {
  const canvas = element("canvas", { width: WIDTH, height: HEIGHT }), context = canvas.getContext("2d");
  const [placed, width] = framed(frames);
  const draw = () => {
    context.clearRect(0, 0, WIDTH, HEIGHT);
    for (const joints of placed[Math.floor((performance.now() / 1000) * replayFps) % placed.length]) drawHand(context, joints, bones, width);
  };
  draw();
  const timer = placed.length > 1 && setInterval(() => {
    if (!canvas.isConnected) clearInterval(timer);
    else if (!canvas.parentElement.hidden) draw();
  }, 1000 / replayFps);
  return canvas;
}
