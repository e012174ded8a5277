// What both pages draw with. Text only ever goes in as text.

export const $ = (id) => document.getElementById(id);
const HAND_COLOURS = ["#5eead4", "#f9a8d4", "#fde68a", "#c4b5fd"];
export const colourOf = (id) => HAND_COLOURS[id % HAND_COLOURS.length];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function showNotice(title, text) {
  $("notice").hidden = !title;
  $("notice-title").textContent = title ?? "";
  $("notice-text").textContent = text ?? "";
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
