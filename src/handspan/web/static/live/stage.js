// The image, with each hand's skeleton, pose and pinch.

import { $, boundsOf, colourOf, drawBones, drawDot, fitToScreen, setText } from "../page.js";

const [THUMB_TIP, INDEX_TIP] = [4, 8];
// Below this, a hand's pinch is not drawn.
const LEAST_PINCH = 0.5;
const HINTS = {
  dark: "The room is too dark. Turn on a light, or face a window.",
  far: "The hand is too far away. Come closer to the camera.",
  no_hand: "No hand in view. Hold one up, within two metres of the camera.",
};

// A ring between thumb and index that closes with the pinch, and fills on contact.
function drawPinch(context, points, { pinch, gestures }, unit) {
  const middle = [0, 1].map((axis) => (points[THUMB_TIP][axis] + points[INDEX_TIP][axis]) / 2);
  if (gestures.includes("pinch")) return drawDot(context, middle, 13 * unit, "#fde68acc");
  if (pinch < LEAST_PINCH) return;
  Object.assign(context, { strokeStyle: "#fde68a", lineWidth: 3 * unit });
  context.beginPath();
  context.arc(...middle, 13 * unit, 0, 2 * Math.PI * pinch);
  context.stroke();
}

function drawLabel(context, points, text, colour, unit) {
  const { left, right, top } = boundsOf(points);
  Object.assign(context, { font: `600 ${15 * unit}px Inter, system-ui, sans-serif`, textAlign: "center", textBaseline: "middle", fillStyle: "#0b1018d9" });
  const half = context.measureText(text).width / 2 + 10 * unit;
  const x = Math.min(Math.max((left + right) / 2, half), context.canvas.width - half), y = Math.max(top - 26 * unit, 13 * unit);
  context.beginPath();
  context.roundRect(x - half, y - 13 * unit, 2 * half, 26 * unit, 13 * unit);
  context.fill();
  context.fillStyle = colour;
  context.fillText(text, x, y);
}

export function drawStage({ image, size, hands, hint }, flipped, bones) {
  const [width, height] = fitToScreen($("picture")), context = $("picture").getContext("2d");
  const zoom = Math.min(width / size[0], height / size[1]), across = flipped ? -zoom : zoom;
  const [left, top] = [(width - across * size[0]) / 2, (height - zoom * size[1]) / 2];
  context.reset();
  context.setTransform(across, 0, 0, zoom, left, top);
  if (image) context.drawImage(image, 0, 0, ...size);
  context.resetTransform();
  for (const hand of hands) {
    const points = hand.pixels.map(([x, y]) => [left + across * x, top + zoom * y]), unit = (zoom * Math.max(...size)) / 640;
    // A hand that is lost for a moment is carried on, which is a guess.
    context.globalAlpha = hand.carried ? 0.4 : 1;
    drawBones(context, points, bones, colourOf(hand.id), 3 * unit);
    for (const point of points) drawDot(context, point, 3.2 * unit, "#fff");
    drawPinch(context, points, hand, devicePixelRatio);
    if (hand.pose) drawLabel(context, points, hand.pose, colourOf(hand.id), devicePixelRatio);
  }
  $("picture").ariaLabel = ["The image, with each hand's skeleton", ...hands.map((hand) => hand.pose).filter(Boolean)].join(": ");
  setText($("hint"), HINTS[hint] ?? "");
}
