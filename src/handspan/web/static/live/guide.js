// How each gesture is made, as you would see your own hand in a mirror.

import { $, element } from "../page.js";
import { replay } from "./replay.js";

const TABS = { Poses: ["poses"], "Pinch and swipes": ["pinch", "swipes"], "Point, click, throw and zoom": ["ipn"] };
let tiles = [];

export function showGuide(setup) {
  tiles = setup.guide.map(({ name, group, words, frames }) => {
    const item = element("li", {}, replay(frames, setup), element("b", {}, name.replaceAll("_", " ")), element("small", {}, words));
    return { name, group, item };
  });
  const tabs = Object.entries(TABS).filter(([, groups]) => tiles.some((tile) => groups.includes(tile.group)));
  const buttons = tabs.map(([label, groups]) => element("button", {
    onclick({ target }) {
      for (const button of buttons) button.ariaPressed = button === target;
      for (const { item, group } of tiles) item.hidden = !groups.includes(group);
    },
  }, label));
  $("guide").replaceChildren(...tiles.map((tile) => tile.item));
  $("groups").replaceChildren(...buttons);
  $("guide-panel").hidden = !tiles.length;
  buttons[0]?.click();
}

export function lightGuide(names) {
  for (const { item, name } of tiles) item.classList.toggle("made", names.includes(name));
}
