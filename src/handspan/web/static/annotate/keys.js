// The keyboard, and a button for each key.

import { $, element } from "../page.js";

const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// Holding any other key acts once: it would change frames that were never seen.
const REPEATING = /^(arrow|z$|y$)/;

// Each command is its key as browsers name it, its label, its words and its function.
export function bindKeys(commands, nudge) {
  const onmousedown = (event) => event.preventDefault();
  $("commands").append(
    ...commands.map(([, label, words, onclick]) => element("button", { onclick, onmousedown }, element("kbd", {}, label), words)),
    element("span", {}, element("kbd", {}, "Shift + arrows"), "move the joint"),
    element("span", {}, element("kbd", {}, "Shift + click"), "place it over another"),
  );
  onkeydown = (event) => {
    const key = event.key.toLowerCase(), modified = event.ctrlKey || event.metaKey || event.altKey;
    if ($("commands").inert || event.target.matches("input") || (modified && !"zy".includes(key))) return;
    if (key === "enter" && event.target.matches("button") && !event.repeat) return;
    const direction = event.shiftKey && NUDGES[event.key];
    const command = commands.find(([name]) => name === (key === "z" && event.shiftKey ? "y" : key));
    if (direction || command) event.preventDefault();
    if (direction) nudge(direction);
    else if (!event.repeat || (REPEATING.test(key) && document.body.ariaBusy !== "true")) command?.[3]();
  };
}
