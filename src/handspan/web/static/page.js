// What both pages draw with. Text only ever goes in as text.

export const $ = (id) => document.getElementById(id);
const HAND_COLOURS = ["#5eead4", "#f9a8d4", "#fde68a", "#c4b5fd"];
export const colourOf = (id) => HAND_COLOURS[id % HAND_COLOURS.length];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Setting the same text again would cost a layout, and have a screen reader repeat it.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

// Covers the image. `actions` are what its buttons do, by label.
export function showNotice(title, text, actions = {}) {
  const buttons = Object.entries(actions).map(([label, onclick]) => element("button", { onclick }, label));
  $("notice").hidden = !title;
  $("notice").replaceChildren(element("h2", {}, title ?? ""), element("p", {}, text ?? ""), element("div", {}, ...buttons));
}

// The least and greatest x and y of some points.
export function boundsOf(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return { left: Math.min(...xs), right: Math.max(...xs), top: Math.min(...ys), bottom: Math.max(...ys) };
}

// Gives the canvas a pixel for each that it covers.
export function fitToScreen(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  return [width, height];
}

export function drawBones(context, points, bones, colour, width) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width, lineCap: "round", lineJoin: "round" });
  context.beginPath();
  for (const [from, to] of bones) {
    context.moveTo(points[from][0], points[from][1]);
    context.lineTo(points[to][0], points[to][1]);
  }
  context.stroke();
}

export function drawDot(context, [x, y], radius, fill, outline) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fillStyle = fill;
  context.fill();
  if (outline) {
    Object.assign(context, { strokeStyle: outline, lineWidth: radius / 2.5 });
    context.stroke();
  }
}
